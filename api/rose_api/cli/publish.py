"""``rose publish``."""

from argparse import Namespace
from collections.abc import Iterator

from rose.audit.report import stored_queue
from rose.audit.review import missed_by_decisions, revise
from rose.cases import Case, dataset_digest
from rose.errors import InputError
from rose.formats.records import BINARY_SUFFIXES, CSV_SUFFIXES
from rose.formats.submission import read_dataset
from rose.formats.writing import dataset_json, gold_lines, still_true
from rose.judging.verdict import GOLD_WRONG
from rose.phrases import counted, listed
from rose.runs.runner import local_reading
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.outputs import check_outputs, write_outputs
from rose_api.cli.terminal import print_json, say, warn


def run(arguments: Namespace) -> Exit:
    check_outputs(arguments)
    if arguments.out.suffix.lower() in (*CSV_SUFFIXES, *BINARY_SUFFIXES, ".jsonl", ".gz"):
        raise InputError("an edition is written as one JSON list", source=arguments.out, mend="Name a .json file.")
    reading = local_reading(arguments.databases, arguments.field)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading)
    with Store() as store:
        cases, revised = dataset.cases, revise(store, dataset.cases)
        warnings = list(_warnings(store, cases, revised, lines=bool(arguments.gold_out)))
    write_outputs(
        arguments,
        out=lambda: dataset_json(
            revised, arguments.format or dataset.layout, still_true(dataset.others, cases, revised)
        ),
        gold_out=lambda: gold_lines(revised),
    )
    warn(warnings)
    changed = [new.question_id for old, new in zip(cases, revised, strict=True) if old != new]
    digests = {"dataset": dataset_digest(revised), "previous": dataset_digest(cases)}
    if arguments.json:
        print_json(digests | {"changed": changed, "warnings": warnings})
    else:
        say(f"Wrote {counted(len(revised), 'question')} to {arguments.out} (dataset:{digests['dataset'][:10]}).")
        if changed:
            say(f"Changed: question_id {listed(changed)}.")
    return Exit.DONE


def _warnings(store: Store, cases: list[Case], revised: list[Case], *, lines: bool) -> Iterator[str]:
    if revised == cases:
        yield f"No decision in the store at {store.place} changes this dataset."
    if missed := listed(case.question_id for case in missed_by_decisions(store, cases)):
        yield f"Decisions made on another text or gold of these questions were not applied: question_id {missed}."
    doubted = [
        finding.question_id
        for finding, made in stored_queue(store, cases)
        if GOLD_WRONG in finding.tags and all(decision.action == "rewrite" for decision in made)
    ]
    if doubted:
        yield f"These golds are flagged as wrong, and stay as they are: question_id {listed(doubted)}."
    if lines and (several := listed(case.question_id for case in revised if len(case.golds) > 1)):
        yield f"--gold-out has room for the first gold only: question_id {several}."
