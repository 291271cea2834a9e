"""`rose.score`, the way to score from Python."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

from rose.cases import Case, File
from rose.formats.submission import read_submission
from rose.limits import Limits
from rose.runs import exporting
from rose.runs.options import CONCURRENCY, RunOptions, check_writable
from rose.runs.report import Report
from rose.runs.runner import check_source, local_reading, run_locally
from rose.runs.sampling import draw

Cases: TypeAlias = Iterable[Case | Mapping[str, Any]]


def score(
    predictions: File | Cases | Iterable[str | None] | Mapping[str, str],
    databases: File | None = None,
    *,
    dataset: File | Cases | None = None,
    gold: File | None = None,
    field: Mapping[str, str] | None = None,
    no_execute: bool = False,
    schema: File | None = None,
    dialect: str | None = None,
    judge: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    house_rules: Iterable[str] = (),
    glossary: File | None = None,
    base_url: str | None = None,
    concurrency: int = CONCURRENCY,
    max_cost: float | None = None,
    price: tuple[float, float] | None = None,
    batch_in: File | None = None,
    batch_out: File | None = None,
    dry_run: bool = False,
    limits: Limits | None = None,
    now: str | date | None = None,
    allow_privileged: bool = False,
    also: Iterable[str] = (),
    rulings: File | None = None,
    save_rulings: File | None = None,
    retry_timeouts: bool = False,
    sample: int | None = None,
    seed: int | None = None,
    save_dataset: File | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Score predictions as ``rose score`` does. An argument means what the flag of its name means.

    Args:
        predictions: A file, or cases in memory. With a dataset, also SQL strings in its order.
        databases: A folder of databases or of tables, a file, or a URL. None with `no_execute`.
        field: By a case's field, the column that holds it.
        parameters: The model's, as with ``--param``.
        house_rules: Each is what ``--house-rule`` takes.
        limits: In place of ``--timeout`` and the other limits.
        progress: Called with the number of cases done and the number in all.

    Raises:
        InputError: A file or an argument is wrong. No work has been done.
        StoreError: The store cannot be opened or written.
    """
    options = RunOptions.of(locals())
    if options.batch_out:
        check_writable(options.batch_out, predictions, dataset, gold)
    if save_dataset:
        others = options.rulings, options.save_rulings, options.batch_in, options.batch_out
        exporting.check_dataset_path(Path(save_dataset), predictions, dataset, gold, *others)
    check_source(databases, options)
    reading = local_reading(databases, field, options)
    submission = read_submission(predictions, dataset, gold=Path(gold) if gold else None, reading=reading)
    cases, drawn = draw(submission.cases, sample, seed)
    report = run_locally(
        lambda run: run.score_and_report(cases),
        cases,
        databases,
        options,
        warnings=submission.warnings,
        progress=progress,
    ).of_sample(drawn)
    if save_dataset and not report.estimate:
        written, sentence = exporting.save_dataset(report, Path(save_dataset), options.rulings)
        report.warnings.extend([] if written else [sentence])
    return report
