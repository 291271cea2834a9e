"""One run against another, and a system's runs over time."""

from typing import Annotated

from fastapi import APIRouter, Query

from rose_api.comparison_documents import Change, ComparisonOut, HistoryPoint
from rose_api.documents import Page
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import Id, Limit, Offset, page
from rose_api.service.comparisons import Comparisons, check_comparable, compare_totals
from rose_api.service.errors import Conflict
from rose_api.service.history import History
from rose_api.service.keys import Key
from rose_api.service.service import Service, is_hidden_from

router = APIRouter(prefix="/runs", tags=["runs"])
Baseline = Annotated[
    str | None,
    Query(
        pattern=r"^[A-Za-z0-9_-]{1,64}$",
        description="A run's id. By default the last complete one with no grave warning.",
    ),
]


@router.get("/{id}/comparison")
def compare_runs(
    id: Id,
    key: Submitter,
    service: TheService,
    baseline: Baseline = None,
    change: Change = "broken",
    offset: Offset = 0,
    limit: Limit = 100,
) -> ComparisonOut:
    """What this run broke and fixed, on the questions that both runs have unchanged, and whether that is noise."""
    return compared(service, key, id, baseline, change, offset, limit)


def compared(
    service: Service, key: Key, id: str, baseline: str | None, change: Change | None, offset: int, limit: int
) -> ComparisonOut:
    run = service.run_for(key, id)
    check_comparable(run)
    if not (baseline := baseline or History(service.store, key).previous(run)):
        raise Conflict("The system has no earlier complete run that is free of grave warnings. Choose a baseline.")
    other = service.run_for(key, baseline)
    check_comparable(other)
    # Even how many questions a hidden run shares with one's own would confirm a guess at them.
    if is_hidden_from(run, key) or is_hidden_from(other, key):
        return compare_totals(run, other)
    return Comparisons(service).compare(run, other, change, offset, limit)


@router.get("/{id}/history")
def list_history(
    id: Id, key: Submitter, service: TheService, offset: Offset = 0, limit: Limit = 100
) -> Page[HistoryPoint]:
    """The ended runs of this run's system on its dataset, the newest first, without the copies that re-scores make."""
    points, total = History(service.store, key).page(service.run_for(key, id), offset, limit)
    return page(points, offset, total)
