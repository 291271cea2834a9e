"""``rose publish``."""

from argparse import Namespace

from rose.audit.review import revise
from rose.cases import dataset_digest
from rose.formats.submission import read_dataset
from rose.formats.writing import dataset_json, gold_lines
from rose.phrases import listed
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.outputs import check_outputs, write_outputs
from rose_api.cli.terminal import print_json, say


def run(arguments: Namespace) -> Exit:
    check_outputs(arguments)
    cases = read_dataset(arguments.dataset, gold=arguments.gold).cases
    with Store() as store:
        revised = revise(store, cases)
    write_outputs(arguments, out=lambda: dataset_json(revised, arguments.format), gold_out=lambda: gold_lines(revised))
    changed = [new.question_id for old, new in zip(cases, revised, strict=True) if old != new]
    if arguments.json:
        print_json({"dataset": dataset_digest(revised), "previous": dataset_digest(cases), "changed": changed})
    else:
        say(f"Wrote {len(revised):,} questions to {arguments.out} (dataset:{dataset_digest(revised)[:10]}).")
        say(f"Changed: question_id {listed(changed)}." if changed else "No decision changes this dataset.")
    return Exit.DONE
