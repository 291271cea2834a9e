"""What a curator may ask of the service."""

from dataclasses import replace

from rose.audit.auditor import default_threshold
from rose.audit.finding import stored_findings
from rose.audit.report import Reviewed, ranked
from rose.audit.review import Decision, decide, revise
from rose.cases import QuestionId
from rose.errors import InputError
from rose.execution.engine import DatabaseUnavailable
from rose.formats.submission import Submission
from rose.judging.judge import ModelJudge
from rose_api.service.auditing import pooled_runs
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict
from rose_api.service.keys import Key
from rose_api.service.runs import AuditPlan, Run
from rose_api.service.service import Service, Wishes


def start_audit(
    service: Service, key: Key, dataset: DatasetVersion, wishes: Wishes, threshold: float | None, run_id: str | None
) -> Run:
    judge = service.judge_for(key, wishes.judge)
    if isinstance(judge, ModelJudge) and service.settings.limits.no_values:
        raise InputError("the auditing model explores the data, which this service shows no model", source="judge")
    usual = default_threshold(judge)
    plan = AuditPlan(usual if threshold is None else threshold, pooled_runs(service.runs, dataset.name))
    questions = Submission(service.datasets.cases(dataset), [])
    wishes = replace(wishes, name=f"Audit of {dataset.name}@{dataset.version}")
    return service.submit(key, questions, wishes, dataset=dataset, audit=plan, run_id=run_id)


def queue(service: Service, dataset: DatasetVersion) -> list[Reviewed]:
    """The newest finding for each question that has one, from whichever audit, the most urgent first."""
    cases = service.datasets.cases(dataset)
    found = [(case, f) for case, f in zip(cases, stored_findings(service.store, cases), strict=True) if f]
    return ranked(service.store, [case for case, _ in found], [finding for _, finding in found])


def record_decision(service: Service, dataset: DatasetVersion, question_id: QuestionId, decision: Decision) -> Decision:
    case = next((case for case in service.datasets.cases(dataset) if str(case.question_id) == str(question_id)), None)
    if case is None:
        raise InputError("the dataset has no such question", source="question_id")
    database = service.databases.pin([case.db_id])[0][case.db_id]
    if isinstance(database, DatabaseUnavailable):
        raise Conflict(str(database))
    return decide(service.store, case, decision, database, service.settings.limits)


def publish(service: Service, key: Key, dataset: DatasetVersion) -> DatasetVersion:
    if (newest := service.datasets.find(dataset.name)).version != dataset.version:
        raise Conflict(f"Version {newest.version} is newer, and publishing from this one would undo it.")
    cases = service.datasets.cases(dataset)
    if (revised := revise(service.store, cases)) == cases:
        raise Conflict("No decision changes this version.")
    return service.datasets.publish(dataset.name, revised, key.name)
