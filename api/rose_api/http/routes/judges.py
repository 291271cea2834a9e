"""Judges, their validations, and promotion. scikit-learn is imported only by the routes that need it."""

from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter

from rose.errors import InputError
from rose.judging.model_judge import Prompts
from rose.providers.models import parse_model
from rose_api.documents import (
    HistoryEntry,
    Items,
    JudgeIn,
    JudgeOut,
    Label,
    PromotionIn,
    PromotionOut,
    RollbackIn,
    ValidationIn,
    ValidationOut,
)
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.shared import Id, as_records, blaming, whole_cases
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service
from rose_validation.labels import labelled_set, verdicts_from
from rose_validation.validations import (
    describe_history,
    describe_judge,
    describe_judges,
    keep_validation,
    validations_of,
)

router = APIRouter(tags=["judges"])


@router.get("/judges")
def list_judges(key: Submitter, service: TheService) -> Items[JudgeOut]:
    return Items(items=[_shown(judge, key, service) for judge in describe_judges(service.store)])


@router.post("/judges", status_code=201)
def add_judge(body: JudgeIn, key: Admin, service: TheService) -> JudgeOut:
    """Register a judge. The same one again keeps its name, and takes a new endpoint or price."""
    given = {"prover": body.prover_prompt, "refuter": body.refuter_prompt}
    prompts = replace(Prompts.bundled(), **{stage: text for stage, text in given.items() if text})
    with blaming("house_rules"):
        prompts = prompts.with_rules(body.house_rules)
    with blaming("model"):
        model = parse_model(body.model, body.parameters)
    judge = service.registry.add(model, prompts, month=body.month, base_url=body.base_url, price=body.price)
    return _shown(describe_judge(service.store, judge.name), key, service)


@router.get("/judges/{name}")
def get_judge(name: Label, key: Submitter, service: TheService) -> JudgeOut:
    try:
        return _shown(describe_judge(service.store, name), key, service)
    except InputError:
        raise NotFound("There is no such judge.") from None


@router.post("/validations", status_code=202)
def create_validation(body: ValidationIn, key: Admin, service: TheService, run_id: RunId) -> ValidationOut:
    """Measure a judge on labelled cases. Only admins may, since the gate trusts the labels."""
    submission = whole_cases(body.cases, service.reading(dict(body)))
    records = as_records([case.record() for case in body.cases], "cases")
    labelled = labelled_set(body.name, submission.cases, records, submission.warnings)
    if body.verdicts is None:
        prepared = service.prepare(key, submission, dict(body), "validation")
        run = service.submit(key, prepared, submission.cases, run_id, name=body.name, labels=labelled.labels)
        return ValidationOut(id=run.id, state=run.state, measurement=None)
    if not body.judge:
        raise InputError("recorded verdicts need a name", source="judge")
    from rose_validation.measuring import measure_recorded

    scores, _ = verdicts_from(as_records(body.verdicts, "verdicts"), labelled.cases)
    measurement = measure_recorded(labelled, scores, body.judge)
    keep_validation(service.store, measurement.validation)
    return ValidationOut(id=None, state="done", measurement=measurement.to_dict())


@router.get("/validations/{id}")
def get_validation(id: Id, key: Curator, service: TheService) -> ValidationOut:
    """It is also a run, which can be followed, cancelled and retried under the same id."""
    run = service.run_for(key, id)
    if run.plan.kind != "validation":
        raise NotFound("This run is not a validation.")
    from rose_api.service.validations import measure_run

    return ValidationOut(id=id, state=run.state, measurement=run.summary and measure_run(service.store, run).to_dict())


@router.get("/promotions")
def list_promotions(_: Submitter, service: TheService) -> Items[HistoryEntry]:
    return Items(items=[HistoryEntry(**entry) for entry in describe_history(service.store)])


@router.post("/promotions")
def promote_judge(body: PromotionIn, key: Admin, service: TheService) -> PromotionOut:
    """Take a validated judge through the gate. `promoted` says whether it is now official."""
    from rose_validation.promotion import promote

    with blaming("judge"):
        decision = promote(service.store, body.judge, against=body.against, force=body.force, by=key.name)
    return PromotionOut(**asdict(decision))


@router.post("/promotions/rollback")
def roll_back(body: RollbackIn, key: Admin, service: TheService) -> HistoryEntry:
    """Make the judge before the official one official again."""
    try:
        promotion = asdict(service.registry.roll_back({"reason": body.reason, "by": key.name}))
    except InputError as error:
        raise Conflict(str(error)) from None
    return HistoryEntry(**promotion.pop("details"), **promotion)


def _shown(judge: dict[str, Any], key: Key, service: Service) -> JudgeOut:
    added: dict[str, Any] = {"default": judge["name"] == (service.settings.judge or service.registry.official())}
    if judge["validations"]:
        from rose_validation.agreement import agree

        added["validations"] = [
            each.summary() | {"intervals": agree(each.labels, each.scores).intervals}
            for each in validations_of(service.store, judge["name"])
        ]
    # An endpoint, and what is sent to it, tell of the operator's network.
    private = {} if key.acts_as("admin") else {"base_url": None, "parameters": None}
    return JudgeOut.model_validate(judge | added | private)
