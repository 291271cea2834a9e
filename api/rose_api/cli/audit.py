"""``rose audit``."""

from argparse import Namespace
from collections import Counter

from rose.audit.auditor import plan_audit
from rose.audit.report import AuditReport, run_audit
from rose.formats.submission import read_dataset, read_submission
from rose.runs.run import Run
from rose_api.cli.audit_view import print_findings
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.running import present, reading_from, run_command, systems_named
from rose_api.cli.score_view import print_next_steps, print_unscored, print_usage
from rose_api.cli.terminal import say
from rose_api.reports.audit import CAVEAT, audit_csv, audit_headline, audit_markdown


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    reading = reading_from(arguments)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading)
    files = systems_named(arguments, dataset) if arguments.submissions else {}
    predictions = {
        name: [case.prediction for case in read_submission(path, dataset.cases, subset=True, reading=reading).cases]
        for name, path in files.items()
    }

    async def audit(run: Run) -> AuditReport:
        planned = plan_audit(run, arguments.threshold, {name: str(path) for name, path in files.items()})
        return await run_audit(planned, arguments.dataset, dataset.cases, predictions)

    report = run_command("Auditing", arguments, options, dataset, audit, "audit")
    if not present(arguments, report, report.to_dict, lambda: _print(report, arguments.show)):
        return Exit.DONE
    write_outputs(
        arguments,
        html=lambda: pages().audit_html(report, arguments),
        csv=lambda: audit_csv(report),
        markdown=lambda: audit_markdown(report),
    )
    unfinished = Counter[str](finding.status for finding in report.unfinished)
    print_next_steps(unfinished, report.exported, options)
    return Exit.UNSCORED if unfinished else Exit.DONE


def _print(report: AuditReport, most: int) -> None:
    print_findings(report.flagged, most)
    print_unscored([(f.question_id, f.status, f.reason) for f in report.unfinished], most)
    say()
    say(audit_headline(report), "bold")
    say(CAVEAT)
    if report.judge != "offline":
        print_usage(report.usage)
    else:
        more = "--judge PROVIDER/MODEL" + ("" if report.submissions else " or --submissions DIR")
        say(f"No model was used. Add {more} to find more.", "yellow")
    if report.flagged:
        say("See one finding's proof, and decide on it, with `rose review`; --markdown FILE writes them all.", "dim")
