"""``rose publish``."""

from argparse import Namespace
from collections.abc import Iterator

from rose.audit.file_decisions import FileDecisions
from rose.audit.report import ranked
from rose.audit.review import Review, next_edition, pass_clock_on
from rose.cases import dataset_digest
from rose.errors import InputError
from rose.formats.records import BINARY_SUFFIXES, CSV_SUFFIXES
from rose.formats.submission import read_dataset
from rose.formats.writing import dataset_json, gold_lines
from rose.judging.verdict import GOLD_WRONG
from rose.phrases import counted, listed, shown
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
        decided = FileDecisions(store, arguments.dataset, cases := dataset.cases)
        reviews = decided.reviews(cases)
        kept, revised, others = next_edition(cases, dataset.others, dict(enumerate(reviews)))
        warnings = [*dataset.warnings, *_warnings(store, decided, reviews, lines=bool(arguments.gold_out))]
        write_outputs(
            arguments,
            out=lambda: dataset_json(revised, arguments.format or dataset.layout, others),
            gold_out=lambda: gold_lines(revised),
        )
        pass_clock_on(store, cases, revised)
        FileDecisions(store, arguments.out, revised).inherit_dismissals(reviews)
    warn(warnings)
    changed = [new.question_id for at, new in zip(kept, revised, strict=True) if cases[at] != new]
    dropped = [review.case.question_id for review in reviews if review.is_dropped]
    digests = {"dataset": dataset_digest(revised), "previous": dataset_digest(cases)}
    if arguments.json:
        print_json(digests | {"changed": changed, "dropped": dropped, "warnings": warnings})
    else:
        say(f"Wrote {counted(len(revised), 'question')} to {arguments.out} (dataset:{digests['dataset'][:10]}).")
        for title, ids in (("Changed", changed), ("Dropped", dropped)):
            if ids:
                say(f"{title}: question_id {listed(ids)}.")
    return Exit.DONE


def _warnings(store: Store, decided: FileDecisions, reviews: list[Review], *, lines: bool) -> Iterator[str]:
    if all(review.state != "corrected" for review in reviews):
        yield f"No decision in the store at {store.place} changes this dataset."
    for file, cases in decided.missed().items():
        place = f"the file {file}" if file else "another text or gold of these questions"
        yield f"Decisions made on {place} were not applied: question_id {listed(case.question_id for case in cases)}."
    doubted = [
        each.case.question_id for each in ranked(reviews) if GOLD_WRONG in each.finding.tags and each.state == "open"
    ]
    if doubted:
        yield f"These golds are flagged as wrong, and stay as they are: question_id {listed(doubted)}."
    if undecided := [each.case.question_id for each in reviews if each.awaits_gold]:
        yield f"These proposed golds are not decided on, and are left out: question_id {listed(undecided)}."
    for review in reviews:
        yield from (f"question_id {shown(review.case.question_id)}: {doubt}" for doubt in review.doubts)
    several = [each.case.question_id for each in reviews if len(each.revised.golds) > 1 and not each.is_dropped]
    if lines and several:
        yield f"--gold-out has room for the first gold only: question_id {listed(several)}."
