"""Audits, which are for curators."""

import json
from typing import Literal

from fastapi import APIRouter
from pydantic import ConfigDict, Field
from starlette.responses import Response

from rose_api.documents import BodyOptionsIn, DatasetReference, RunOut
from rose_api.http.access import Curator, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes.runs import shown
from rose_api.http.shared import Id
from rose_api.reports.audit import audit_csv, audit_markdown
from rose_api.service import curation
from rose_api.service.audits import stored_audit
from rose_api.service.errors import NotFound

router = APIRouter(tags=["audits"])
_REPORTS = {"text/csv": "string", "text/markdown": "string", "application/json": ["object", "array"]}
_CONTENT = {media: {"schema": {"type": kind}} for media, kind in _REPORTS.items()}


class AuditIn(BodyOptionsIn):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "ferries"}]})

    dataset: DatasetReference
    threshold: float | None = Field(None, ge=0, le=1, description="GoldX is tagged from this probability.")


@router.post("/audits", status_code=202)
def create_audit(body: AuditIn, key: Curator, service: TheService, run_id: RunId) -> RunOut:
    """Audit a dataset, pooling its finished runs. The audit is a run: follow, cancel and retry it as one."""
    dataset = service.datasets.named(body.dataset)
    return shown(service, key, curation.start_audit(service, key, dataset, dict(body), run_id))


@router.get("/audits/{id}", responses={200: {"content": _CONTENT}})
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
