"""One run against another, and a system's score over time."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose_api.comparison_documents import Change
from rose_api.http.access import Submitter, TheService
from rose_api.http.routes import comparisons as api
from rose_api.http.shared import Id, Offset
from rose_api.pages.forms import paging
from rose_api.pages.sessions import page
from rose_api.service.comparisons import check_comparable, first_change
from rose_api.service.history import History

router = APIRouter(prefix="/runs")
_CASES_A_PAGE, _RUNS_A_PAGE, _OTHER_RUNS = 20, 40, 100


@router.get("/{id}/compare")
def comparison_page(
    request: Request,
    id: Id,
    key: Submitter,
    service: TheService,
    baseline: api.Baseline = None,
    change: Change | None = None,
    offset: Offset = 0,
) -> Response:
    run, history = service.run_for(key, id), History(service.store, key)
    check_comparable(run)
    baseline = baseline or history.previous(run)
    found = api.compared(service, key, id, baseline, change, offset, _CASES_A_PAGE) if baseline else None
    change = change or first_change((found and found.counts) or {})
    own = {point.id: point for point in history.own(run, _RUNS_A_PAGE)}
    others = [*([found.baseline] if found else []), *history.beside(run, _OTHER_RUNS)]
    choices = {"This system": own, "Other runs": {point.id: point for point in others if point.id not in own}}
    total = found.cases.total if found and found.cases else 0
    return page(
        request,
        "comparison",
        run=run,
        found=found,
        change=change,
        choices={group: [point for point in points.values() if point.id != id] for group, points in choices.items()},
        paging=paging(f"/runs/{id}/compare", offset, _CASES_A_PAGE, total, baseline=baseline, change=change),
    )


@router.get("/{id}/history")
def history_page(request: Request, id: Id, key: Submitter, service: TheService, offset: Offset = 0) -> Response:
    found = api.list_history(id, key, service, offset, _RUNS_A_PAGE)
    pages = paging(f"/runs/{id}/history", offset, _RUNS_A_PAGE, found.total)
    return page(request, "history", run=service.run_for(key, id), points=found.items, paging=pages)
