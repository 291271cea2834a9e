"""Measures a judge by a finished run on labelled cases."""

from rose.judging.registry import Registry
from rose.store.store import Store
from rose_api.service.runs import Runs, StoredRun
from rose_validation.labels import LabelledSet
from rose_validation.measuring import Measurement, measure_results
from rose_validation.validations import keep_validation


def measure_run(store: Store, run: StoredRun) -> Measurement:
    entries, _ = Runs(store).entries(run)
    labelled = LabelledSet(run.name, [entry.case for entry in entries], [entry.label or 0 for entry in entries], [])
    return measure_results(labelled, Registry(store).resolve(run.judge), [[entry.result for entry in entries]])


def keep_measurement(store: Store, run: StoredRun) -> None:
    keep_validation(store, measure_run(store, run).validation)
