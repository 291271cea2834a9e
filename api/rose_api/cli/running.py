"""The steps that every command which runs cases takes: work under a progress bar, then show what came of it."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from rose.formats.mismatches import grave
from rose.formats.reading import Reading
from rose.formats.submission import Dataset, Submission, system_files
from rose.runs.estimate import Estimate
from rose.runs.options import RunOptions
from rose.runs.plan import Kind
from rose.runs.run import Run
from rose.runs.runner import local_reading, run_locally
from rose_api.cli.score_view import print_estimate
from rose_api.cli.terminal import print_json, progress_bar, warn

T = TypeVar("T")
_NEED_RESULTS = ("html", "csv", "markdown", "junit", "save_dataset", "fail_under", "against")


class Work(Protocol):
    @property
    def judge(self) -> str: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def estimate(self) -> Estimate | None: ...


def reading_from(arguments: Namespace, options: RunOptions | None = None) -> Reading:
    return local_reading(arguments.databases, arguments.field, options)


def systems_named(arguments: Namespace, dataset: Dataset) -> dict[str, Path]:
    """The dataset and its golds may lie among the submissions. One system's file may also serve as the dataset."""
    others = [arguments.gold, vars(arguments).get("made_for"), None if dataset.had_predictions else arguments.dataset]
    return system_files(arguments.submissions, others)


def run_command(
    label: str,
    arguments: Namespace,
    options: RunOptions,
    questions: Submission,
    work: Callable[[Run], Awaitable[T]],
    kind: Kind = "score",
) -> T:
    """Prepares a run on the questions, and does the command's work with it under a progress bar."""
    cases, warnings = questions.cases, questions.warnings

    def warned(run: Run) -> Awaitable[T]:
        warn(grave(warnings) if run.model and not options.dry_run else ())  # while there is time to stop
        return work(run)

    with progress_bar("Estimating" if options.dry_run else label) as progress:
        return run_locally(warned, cases, arguments.databases, options, kind=kind, warnings=warnings, progress=progress)


def present(arguments: Namespace, work: Work | None, as_json: Callable[[], Any], as_text: Callable[[], None]) -> bool:
    """Prints the warnings, then JSON, an estimate or the report. False after a dry run, which has no results."""
    warn(work.warnings if work else ())
    if arguments.json:
        print_json(as_json())
    elif work and work.estimate:
        print_estimate(work.estimate, work.judge)
    else:
        as_text()
    if not (work and work.estimate):
        return True
    unused = [name for name in _NEED_RESULTS if getattr(arguments, name, None) is not None]
    warn(f"--{name.replace('_', '-')} has no effect in a dry run." for name in unused)
    return False
