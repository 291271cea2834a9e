"""What a curator may ask of the service."""

from collections.abc import Mapping
from typing import Any

from rose.audit.auditor import plan_audit
from rose.audit.report import Reviewed, stored_queue
from rose.audit.review import Decision, decide, revise, with_decisions
from rose.cases import Case, QuestionId
from rose.errors import InputError
from rose.execution.database import Database, DatabaseUnavailable
from rose.formats.submission import Submission
from rose.formats.writing import still_true
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict
from rose_api.service.keys import Key
from rose_api.service.runs import StoredRun
from rose_api.service.service import Service


def start_audit(
    service: Service, key: Key, dataset: DatasetVersion, asked: Mapping[str, Any], run_id: str | None
) -> StoredRun:
    cases = service.datasets.cases(dataset)
    run = service.prepare(key, Submission(cases, []), asked, "audit")
    run = plan_audit(run, asked["threshold"], service.runs.by_system(dataset.name))
    return service.submit(key, run, cases, run_id, name=f"Audit of {dataset.name}@{dataset.version}", dataset=dataset)


def queue(service: Service, dataset: DatasetVersion) -> list[Reviewed]:
    return stored_queue(service.store, service.datasets.cases(dataset))


def record_decision(service: Service, dataset: DatasetVersion, question_id: QuestionId, decision: Decision) -> Decision:
    _check_newest(service, dataset)
    case = next((case for case in service.datasets.cases(dataset) if str(case.question_id) == str(question_id)), None)
    if case is None:
        raise InputError("the dataset has no such question", source="question_id")

    def database() -> Database:
        opened = service.databases.pin([case.db_id])[0][case.db_id]
        if isinstance(opened, DatabaseUnavailable):
            raise Conflict(str(opened))
        return opened

    return decide(service.store, case, decision, database, service.settings.limits)


def corrections(service: Service, dataset: DatasetVersion) -> list[tuple[Case, Case]]:
    """What publishing would change: each such case as it is, and as it would be."""
    cases = service.datasets.cases(dataset)
    return [(old, new) for old, new in zip(cases, with_decisions(service.store, cases), strict=True) if old != new]


def publish(service: Service, key: Key, dataset: DatasetVersion) -> DatasetVersion:
    _check_newest(service, dataset)
    cases = service.datasets.cases(dataset)
    if (revised := revise(service.store, cases)) == cases:
        raise Conflict("No decision changes this version.")
    others = still_true(service.datasets.others(dataset), cases, revised)
    return service.datasets.publish(dataset.name, revised, others, key.name)


def _check_newest(service: Service, dataset: DatasetVersion) -> None:
    if (newest := service.datasets.find(dataset.name)).version != dataset.version:
        raise Conflict(f"Version {newest.version} is newer. Review and publish there.")
