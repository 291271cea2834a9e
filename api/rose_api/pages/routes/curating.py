"""Datasets, and the curator's queue for each."""

from typing import Literal

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose.audit.report import Reviewed
from rose.errors import InputError
from rose_api.documents import DatasetName
from rose_api.http.access import Curator, TheService
from rose_api.http.routes import audits as api
from rose_api.http.routes.datasets import Version
from rose_api.http.shared import Offset
from rose_api.pages.forms import Fields, judge_choices, paging, read
from rose_api.pages.sessions import go_to, page
from rose_api.service import curation
from rose_api.service.datasets import DatasetVersion
from rose_api.service.service import Service

router = APIRouter(prefix="/datasets")
Show = Literal["flagged", "all"]
_FINDINGS_A_PAGE = 25


@router.get("/{name}/{version}")
def queue_page(
    request: Request,
    name: DatasetName,
    version: Version,
    _: Curator,
    service: TheService,
    show: Show = "flagged",
    offset: Offset = 0,
) -> Response:
    return _queue_page(request, service, service.datasets.find(name, version), show, offset, {}, None)


def _queue_page(
    request: Request,
    service: Service,
    dataset: DatasetVersion,
    show: Show,
    offset: int,
    draft: Fields,
    error: str | None,
) -> Response:
    reviewed = curation.queue(service, dataset)
    listed = _listed(reviewed, show)
    here = dataset.name, dataset.version
    audits = [run for run in service.runs.active() if run.plan.audit and (run.dataset, run.dataset_version) == here]
    return page(
        request,
        "queue",
        422 if error else 200,
        dataset=dataset,
        newest=service.datasets.find(dataset.name).version,
        audited=len(reviewed),
        flagged=sum(bool(finding.tags) for finding, _ in reviewed),
        undecided=sum(bool(finding.tags) and not made for finding, made in reviewed),
        changed=sum(bool(made) and made[-1].action != "dismiss" for _, made in reviewed),
        findings=listed[offset : offset + _FINDINGS_A_PAGE],
        audits=audits,
        show=show,
        offset=offset,
        paging=paging(_path(dataset), offset, _FINDINGS_A_PAGE, len(listed), show=show),
        judges=judge_choices(service),
        draft=draft,
        error=error,
    )


def _listed(reviewed: list[Reviewed], show: Show) -> list[Reviewed]:
    return [(finding, made) for finding, made in reviewed if show == "all" or finding.tags or made]


def _path(dataset: DatasetVersion) -> str:
    return f"/datasets/{dataset.name}/{dataset.version}"


@router.post("/{name}/{version}/audit")
def audit(name: DatasetName, version: Version, fields: Fields, key: Curator, service: TheService) -> Response:
    api.create_audit(read(api.AuditIn, fields | {"dataset": f"{name}@{version}"}), key, service, None)
    return go_to(f"/datasets/{name}/{version}")


@router.post("/{name}/{version}")
def decide(
    request: Request,
    name: DatasetName,
    version: Version,
    fields: Fields,
    key: Curator,
    service: TheService,
    show: Show = "flagged",
    offset: Offset = 0,
) -> Response:
    """Goes on to the next finding. A refused query comes back in its form."""
    dataset = service.datasets.find(name, version)
    try:
        decision = read(api.DecisionIn, fields, may_be_empty="hint")
        api.create_decision(name, version, decision, key, service)
    except InputError as error:
        return _queue_page(request, service, dataset, show, offset, fields, str(error))
    ids = [str(finding.question_id) for finding, _ in _listed(curation.queue(service, dataset), show)]
    following = min(ids.index(asked) + 1, len(ids) - 1) if (asked := str(decision.question_id)) in ids else 0
    start = following - following % _FINDINGS_A_PAGE
    return go_to(f"{_path(dataset)}?show={show}&offset={start}#finding-{following}")


@router.get("/{name}/{version}/publish")
def corrections_page(
    request: Request, name: DatasetName, version: Version, _: Curator, service: TheService
) -> Response:
    dataset = service.datasets.find(name, version)
    newest = service.datasets.find(name).version
    return page(request, "publish", dataset=dataset, newest=newest, corrections=curation.corrections(service, dataset))


@router.post("/{name}/{version}/publish")
def publish(name: DatasetName, version: Version, key: Curator, service: TheService) -> Response:
    return go_to(_path(curation.publish(service, key, service.datasets.find(name, version))))
