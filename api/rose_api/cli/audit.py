"""``rose audit``."""

from argparse import Namespace
from collections import Counter

from rose.audit.report import AuditReport, run_audit
from rose.formats.folders import read_submissions
from rose.formats.submission import read_dataset
from rose.phrases import shorten
from rose.runs.blocking import run_blocking
from rose.runs.runner import Progress, Runner
from rose_api.cli.exits import Exit
from rose_api.cli.options import settings_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.score_view import print_estimate, print_next_steps, print_unscored, print_usage
from rose_api.cli.terminal import print_json, print_table, progress_bar, say, warn
from rose_api.reports.audit import CAVEAT, audit_csv, audit_headline, audit_markdown


def run(arguments: Namespace) -> Exit:
    settings = settings_from(arguments)
    check_outputs(arguments)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold)
    systems = read_submissions(arguments.submissions, dataset.cases, subset=True) if arguments.submissions else {}
    predictions = {name: [case.prediction for case in submission.cases] for name, submission in systems.items()}

    async def audit(progress: Progress) -> AuditReport:
        async with Runner(arguments.databases, settings, progress) as runner:
            runner.warnings += dataset.warnings
            return await run_audit(runner, dataset.cases, predictions, arguments.threshold)

    with progress_bar("Auditing") as progress:
        report = run_blocking(audit(progress))
    warn(report.warnings)
    if arguments.json:
        print_json(report.to_dict())
    elif report.estimate:
        print_estimate(report.estimate, report.judge)
    else:
        _print(report, arguments.show)
    if report.estimate:
        return Exit.DONE
    write_outputs(
        arguments,
        html=lambda: pages().audit_html(report),
        csv=lambda: audit_csv(report),
        markdown=lambda: audit_markdown(report),
    )
    unfinished = Counter[str](finding.status for finding, _ in report.results if finding.status != "ok")
    print_next_steps(unfinished, report.exported, settings)
    return Exit.UNSCORED if unfinished else Exit.DONE


def _print(report: AuditReport, most: int) -> None:
    rows = [
        (
            finding.question_id,
            finding.p_gold_wrong,
            " ".join(finding.tags),
            shorten(finding.question, 140),
            shorten(finding.reason, 300),
            made[-1].action if made else "fix proposed" if finding.fix else "",
        )
        for finding, made in report.flagged
    ]
    print_table(f"Findings ({len(rows):,})", ["id", ">p(wrong)", "tags", "question", "why", "state"], rows, most)
    print_unscored([(f.status, f.reason) for f, _ in report.results if f.status != "ok"], most)
    say()
    say(audit_headline(report), "bold")
    say(CAVEAT)
    if report.judge != "offline":
        print_usage(report.usage)
    else:
        more = "--judge openai/MODEL" + ("" if report.submissions else " or --submissions DIR")
        say(f"No model was used. Add {more} to find more.", "yellow")
    if rows:
        say("See one finding's proof, and decide on it, with `rose review`; --markdown FILE writes them all.", "dim")
