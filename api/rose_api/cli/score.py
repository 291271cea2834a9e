"""``rose score``."""

from argparse import Namespace
from collections.abc import Callable

from rose.boards.baseline import baseline_text
from rose.formats.submission import Submission, read_submission
from rose.runs.exporting import save_dataset
from rose.runs.options import RunOptions
from rose.runs.report import Report
from rose.runs.runner import check_source
from rose.runs.sampling import draw
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.running import present, reading_from, run_command
from rose_api.cli.score_view import print_for_log, print_next_steps, print_report
from rose_api.cli.terminal import progress_bar, say
from rose_api.reports.ci import Threshold, run_junit, run_markdown


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    return conclude(arguments, options, _score(arguments, options))


def conclude(
    arguments: Namespace, options: RunOptions, report: Report, view: Callable[[Report, int], None] = print_report
) -> Exit:
    """Shows the report, writes its files and applies the gate."""
    if not present(arguments, report, report.to_dict, lambda: view(report, arguments.show)):
        return Exit.DONE
    threshold = Threshold(report.summary, arguments.fail_under, arguments.allow_unscored)
    write_outputs(
        arguments,
        html=lambda: pages().run_html(report, arguments),
        junit=lambda: run_junit(report),
        markdown=lambda: run_markdown(report, threshold.sentences()),
        save_baseline=lambda: baseline_text(report.to_dict()),
    )
    if arguments.save_dataset:
        say(save_dataset(report, arguments.save_dataset, options.rulings)[1], stderr=True)
    if arguments.json:
        print_for_log(report, arguments.show)
    print_next_steps(report.summary.statuses, report.exported, options)
    code = Exit.GATE_FAILED if threshold.failed else Exit.UNSCORED if threshold.undecided else Exit.DONE
    for sentence in threshold.sentences():
        say(sentence, {Exit.GATE_FAILED: "bold red", Exit.DONE: "bold green"}.get(code, "yellow"), stderr=True)
    return code


def _score(arguments: Namespace, options: RunOptions) -> Report:
    if arguments.server:
        from rose_api.cli.remote import score_remotely

        with progress_bar("Scoring") as progress:
            return score_remotely(arguments, options, progress)
    check_source(arguments.databases, options, ", or score on a service, with --server URL")
    reading = reading_from(arguments, options)
    submission = read_submission(arguments.predictions, arguments.dataset, gold=arguments.gold, reading=reading)
    cases, sample = draw(submission.cases, arguments.sample, arguments.seed)
    drawn = Submission(cases, submission.warnings)
    return run_command("Scoring", arguments, options, drawn, lambda run: run.score_and_report(cases)).of_sample(sample)
