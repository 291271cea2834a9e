"""``rose data fetch``."""

from argparse import Namespace

from rose.judging.registry import AUTHORS_JUDGE
from rose.phrases import figure
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say
from rose_validation import rose_vec
from rose_validation.labels import read_labelled, read_verdicts
from rose_validation.measuring import measure_recorded
from rose_validation.validations import keep_validation


def run(arguments: Namespace) -> Exit:
    with Store() as store:
        cases, verdicts = rose_vec.fetch(arguments.origin or rose_vec.ORIGIN, arguments.to or rose_vec.default_folder())
        labelled = read_labelled(cases)
        validation = measure_recorded(labelled, read_verdicts(verdicts, labelled.cases)[0], AUTHORS_JUDGE).validation
        keep_validation(store, validation)
    if arguments.json:
        print_json({"labelled": str(cases), "verdicts": str(verdicts), "validation": validation.summary()})
        return Exit.DONE
    say(f"Wrote {len(labelled.cases):,} cases, labelled by the experts of the ROSE paper, to {cases}")
    say(f"Wrote the verdicts of {AUTHORS_JUDGE} (κ {figure(validation.figures['kappa'])}) to {verdicts}")
    say(rose_vec.WHERE_THE_DATABASES_ARE)
    name = cases if arguments.to else rose_vec.NAME
    say(f"Then: rose validate {name} --databases FOLDER --judge NAME --against {AUTHORS_JUDGE}", "bold")
    return Exit.DONE
