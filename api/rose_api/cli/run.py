"""``rose run``."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from rose.asking.options import AskingOptions
from rose.asking.running import Trial
from rose.formats.submission import Submission, read_dataset
from rose.phrases import shorten
from rose.runs.options import check_writable
from rose.runs.report import Report
from rose.runs.runner import check_source
from rose.runs.sampling import draw
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs
from rose_api.cli.running import reading_from
from rose_api.cli.score import conclude
from rose_api.cli.score_view import print_report
from rose_api.cli.terminal import print_table, progress_bar, say
from rose_api.reports.ci import Threshold
from rose_api.reports.explaining import failure_rows, flaky_rows, without_echoes


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    asking = AskingOptions.of(vars(arguments) | {"folder": arguments.folder_of.get("system", Path())})
    check_outputs(arguments)
    others = [value for name, value in vars(arguments).items() if name != "save_answers" and isinstance(value, Path)]
    for path in asking.answer_files:
        check_writable(path, *others)
    check_source(arguments.databases, options)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading_from(arguments, options))
    cases, sample = draw(dataset.cases, arguments.sample, arguments.seed)
    trial = Trial(Submission(cases, dataset.warnings), arguments.databases, options, asking)

    def is_decided(report: Report) -> bool:
        threshold = Threshold(report.summary, arguments.fail_under, arguments.allow_unscored)
        return threshold.failed or not threshold.undecided

    report = trial.report(progress_bar, is_decided)
    for _, ids, reason in failure_rows(report)[: arguments.show] if arguments.json else ():
        say(f"question_id {ids}: {reason}", "yellow", stderr=True)
    return conclude(arguments, options, report.of_sample(sample), _print)


def _print(report: Report, most: int) -> None:
    print_table("The system failed", [">cases", "ids", "why"], failure_rows(report), most)
    flaky = [(key, shorten(question, 140), shorten(why, 300)) for key, question, why in flaky_rows(report)]
    print_table(f"Flaky ({len(flaky):,})", ["id", "question", "why"], flaky, most)
    pairs = [pair for pair in without_echoes(report) if not pair[1].system_failed]
    print_report(replace(report, cases=[case for case, _ in pairs], results=[result for _, result in pairs]), most)
