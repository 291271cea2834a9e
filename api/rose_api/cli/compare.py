"""``rose compare``."""

from argparse import Namespace
from dataclasses import replace

from rose.boards.baseline import Comparison, Saved, compare, is_recorded, read_pair
from rose.boards.rescoring import Rescoring
from rose.formats.submission import Submission, read_dataset
from rose.phrases import figure, shorten
from rose.runs.options import RunOptions
from rose.runs.report import Report
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, write_outputs
from rose_api.cli.running import present, reading_from, run_command
from rose_api.cli.score_view import print_next_steps, print_usage, run_fields
from rose_api.cli.terminal import print_table, say, warn
from rose_api.reports.ci import comparison_junit, comparison_markdown, comparison_sentences


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    saved, baseline, notes = read_pair(arguments.run, arguments.baseline)
    warn(notes)
    report: Report | None = None
    if arguments.databases:
        comparison, report = _rescored(arguments, options, saved, baseline)
    else:
        comparison = compare(saved, baseline, common=arguments.common)
        warn(comparison.warnings)
        if (options != RunOptions() or arguments.dataset) and not is_recorded(saved["signature"]):
            warn(["Nothing is scored without --databases, so the options for scoring have no effect."])
    comparison = replace(
        comparison,
        max_regressions=arguments.max_regressions,
        allowed_unscored=arguments.allow_unscored,
        warnings=[*notes, *comparison.warnings],
    )

    def as_json() -> object:
        about_run = run_fields(report, "usage", "exported", "estimate")
        return about_run if report and report.estimate else comparison.to_dict() | about_run

    if not present(arguments, report, as_json, lambda: _print(arguments, comparison, report)):
        return Exit.DONE
    write_outputs(
        arguments, junit=lambda: comparison_junit(comparison), markdown=lambda: comparison_markdown(comparison)
    )
    if report:
        print_next_steps(report.summary.statuses, report.exported, options)
    return Exit.GATE_FAILED if comparison.failed else Exit.UNSCORED if comparison.undecided else Exit.DONE


def _rescored(arguments: Namespace, options: RunOptions, saved: Saved, baseline: Saved) -> tuple[Comparison, Report]:
    dataset = read_dataset(arguments.dataset, reading=reading_from(arguments)).cases if arguments.dataset else []
    rescoring = Rescoring(saved, baseline, dataset)
    questions = Submission(rescoring.questions, [])
    return run_command("Re-scoring", arguments, rescoring.like_the_run(options), questions, rescoring.compare)


def _print(arguments: Namespace, comparison: Comparison, report: Report | None) -> None:
    unscored = [change for change in comparison.cases if None in (change.before, change.after)]
    for title, changes in (
        ("Newly broken", comparison.broken),
        ("Newly fixed", comparison.fixed),
        ("Unscored", unscored),
    ):
        rows = [(c.question_id, shorten(c.question, 140), shorten(c.reason, 300)) for c in changes]
        print_table(f"{title} ({len(rows):,})", ["id", "question", "why"], rows, arguments.show)
    say()
    ours, theirs = figure(comparison.rose), figure(comparison.baseline_rose)
    say(f"ROSE {ours} in {arguments.run.name}, against {theirs} in {arguments.baseline.name}.", "bold")
    for sentence in comparison_sentences(comparison):
        say(sentence)
    if report and report.judge != "offline":
        print_usage(report.usage)
    if comparison.broken and arguments.max_regressions is None:
        say("To make these fail a build, add --max-regressions N.", "dim")
