"""``rose validate``."""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.formats.submission import Submission
from rose.runs.runner import check_source
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.running import present, reading_from, run_command
from rose_api.cli.score_view import causes, print_next_steps, print_unscored, print_usage, run_fields
from rose_api.cli.terminal import warn
from rose_api.cli.validate_view import print_gate, print_measurement
from rose_validation.labels import LabelledSet, read_labelled, read_verdicts
from rose_validation.measuring import Measurement, measure_judge, measure_recorded
from rose_validation.promotion import gate
from rose_validation.rose_vec import labelled_path
from rose_validation.validations import Validation, keep_validation, validations_of


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    if arguments.repeats < 1 or (arguments.verdicts and (arguments.repeats > 1 or options.batch)):
        raise InputError("--repeats must be 1 or more, and recorded verdicts can be neither repeated nor batched")
    if not arguments.verdicts:
        check_source(arguments.databases, options, ", or measure recorded verdicts, with --verdicts FILE")
    labelled = read_labelled(labelled_path(arguments.labelled), reading_from(arguments, options))
    warn(labelled.warnings)
    report, statuses = None, Counter[str]()
    with Store() as store:
        incumbent = _incumbent(store, arguments.against, labelled) if arguments.against else None
        if arguments.verdicts:
            measurement = _recorded(store, arguments.verdicts, labelled, arguments.judge)
        else:
            judging = partial(measure_judge, labelled=labelled, repeats=arguments.repeats)
            questions = Submission(labelled.cases, [])
            measurement, report, statuses = run_command("Judging", arguments, options, questions, judging, "validation")
            if not report.estimate:
                keep_validation(store, measurement.validation)
    # A gate on a run that only waits for its batch would fail for no fault of the judge's.
    decision = gate(measurement.validation, incumbent) if incumbent and "waiting" not in statuses else None

    def as_json() -> dict[str, Any]:
        run = run_fields(report, "signature", "exported", "estimate", "warnings")
        return run | measurement.to_dict() | {"gate": decision and asdict(decision)}

    def as_text() -> None:
        print_unscored(causes(report.results) if report else [], arguments.show)
        print_measurement(measurement, arguments.show)
        if report:
            print_usage(report.usage)
        if decision:
            print_gate(decision)

    if not present(arguments, report, as_json, as_text):
        return Exit.DONE
    print_next_steps(statuses, report.exported if report else 0, options)
    if decision and not decision.passed:
        return Exit.GATE_FAILED
    return Exit.UNSCORED if statuses or measurement.validation.unscored else Exit.DONE


def _recorded(store: Store, path: Path, labelled: LabelledSet, name: str | None = None) -> Measurement:
    if labelled.of_rulings:
        mend = "Measure a judge on the rulings with --databases."
        raise InputError("its verdicts go by id, but a ruling is about one query", source=path, mend=mend)
    scores, warnings = read_verdicts(path, labelled.cases)
    warn(warnings)
    measurement = measure_recorded(labelled, scores, name or path.stem)
    keep_validation(store, measurement.validation)
    return measurement


def _incumbent(store: Store, against: str, labelled: LabelledSet) -> Validation:
    if Path(against).is_file() or against.endswith((".json", ".jsonl", ".csv")):
        return _recorded(store, Path(against), labelled).validation
    for validation in validations_of(store, against):
        if validation.set_digest == labelled.digest:
            return validation
    problem = f"{against} has not been validated on these cases"
    raise InputError(problem, source="--against", mend="Validate it first, or give a file of its verdicts.")
