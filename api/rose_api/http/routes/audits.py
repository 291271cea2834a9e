"""Audits, decisions, and new versions of a dataset. All are for curators."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import ConfigDict, Field
from starlette.responses import Response

from rose.audit.finding import Finding
from rose.audit.review import Action, Decision
from rose_api.documents import BodyOptionsIn, DatasetName, DatasetOut, DatasetReference, Page, RunOut, Strict
from rose_api.http.access import Curator, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes.datasets import Version
from rose_api.http.routes.runs import shown
from rose_api.http.shared import Id, Limit, Offset, page
from rose_api.reports.audit import audit_csv, audit_markdown
from rose_api.service import curation
from rose_api.service.audits import stored_audit
from rose_api.service.errors import NotFound

router = APIRouter(tags=["audits"])
Text = Annotated[str, Field(max_length=100_000)]


class AuditIn(BodyOptionsIn):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "ferries"}]})

    dataset: DatasetReference
    threshold: float | None = Field(None, ge=0, le=1, description="GoldX is tagged from this probability.")


class DecisionIn(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question_id": 7, "action": "accept"}]})

    question_id: int | str
    action: Action
    sql: Text | None = Field(None, description="For edit and add-gold. accept takes the newest proposed fix.")
    question: Text | None = Field(None, description="For rewrite, like hint.")
    hint: Text | None = None
    note: Text = ""


@dataclass(frozen=True, kw_only=True)
class FindingOut(Finding):
    decisions: list[Decision]


def _also(*media_types: str) -> dict[int | str, dict[str, Any]]:
    content = {media_type: {"schema": {"type": "string"}} for media_type in media_types}
    return {200: {"content": content | {"application/json": {"schema": {"type": ["object", "array"]}}}}}


@router.post("/audits", status_code=202)
def create_audit(body: AuditIn, key: Curator, service: TheService, run_id: RunId) -> RunOut:
    """Audit a dataset, pooling its finished runs. The audit is a run: follow, cancel and retry it as one."""
    dataset = service.datasets.named(body.dataset)
    return shown(service, key, curation.start_audit(service, key, dataset, dict(body), run_id))


@router.get("/audits/{id}", responses=_also("text/csv", "text/markdown"))
def get_audit(
    id: Id, key: Curator, service: TheService, format: Literal["json", "csv", "markdown"] = "json"
) -> Response:
    """The ranked report, as `rose audit` gives it. Questions not yet audited have the status `waiting`."""
    run = service.run_for(key, id)
    if run.plan.kind != "audit":
        raise NotFound("This run is not an audit.")
    report = stored_audit(service.store, run)
    if format == "json":
        return Response(json.dumps(report.to_dict() | {"id": id, "state": run.state}), media_type="application/json")
    text = audit_csv(report) if format == "csv" else audit_markdown(report)
    return Response(text.encode(errors="replace"), media_type=f"text/{format}")


@router.get("/datasets/{name}/{version}/findings")
def list_findings(
    name: DatasetName, version: Version, _: Curator, service: TheService, offset: Offset = 0, limit: Limit = 100
) -> Page[FindingOut]:
    """Each question's newest finding and its decisions, the likeliest wrong gold first."""
    reviewed = curation.queue(service, service.datasets.find(name, version))
    items = [
        FindingOut(**{field.name: getattr(finding, field.name) for field in fields(finding)}, decisions=made)
        for finding, made in reviewed[offset : offset + limit]
    ]
    return page(items, offset, len(reviewed))


@router.post("/datasets/{name}/{version}/decisions", status_code=201)
def create_decision(
    name: DatasetName, version: Version, body: DecisionIn, key: Curator, service: TheService
) -> Decision:
    """Decide on a question. A new gold must run. `dismiss` also takes earlier decisions back."""
    decision = Decision(**body.model_dump(exclude={"question_id"}), author=key.name)
    return curation.record_decision(service, service.datasets.find(name, version), body.question_id, decision)


@router.post("/datasets/{name}/{version}/publish", status_code=201)
def publish_dataset(name: DatasetName, version: Version, key: Curator, service: TheService, _: RunId) -> DatasetOut:
    """Make the next version, with the decisions applied."""
    return DatasetOut(**asdict(curation.publish(service, key, service.datasets.find(name, version))))
