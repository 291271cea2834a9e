"""The list of runs, and one run."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from rose_api.documents import Label
from rose_api.http.access import Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes import runs as api
from rose_api.http.shared import Id, Offset
from rose_api.pages.forms import Fields, dataset_choices, judge_choices, lines_of, paging, read
from rose_api.pages.routes.cases import CASES_A_PAGE, Chosen
from rose_api.pages.sessions import OWN_PAGE, go_to, page
from rose_api.service.browsing import flawed_counts

router = APIRouter(prefix="/runs")
_RUNS_A_PAGE = 25
Back = Annotated[str | None, Form(pattern=f"^{OWN_PAGE.pattern}$")]


@router.get("")
def runs_page(
    request: Request,
    key: Submitter,
    service: TheService,
    dataset: Label = "",
    system: Label = "",
    copies: bool = False,
    offset: Offset = 0,
) -> Response:
    wanted = {"dataset": dataset or None, "system": system.strip() or None}
    found = api.list_runs(key, service, None, **wanted, copies=copies, offset=offset, limit=_RUNS_A_PAGE)
    own = None if key.acts_as("curator") else key.id
    kept = {"dataset": dataset, "system": system, "copies": copies}
    return page(
        request,
        "runs",
        runs=found.items,
        flawed=flawed_counts(service.store, [run.id for run in found.items]),
        kept=kept,
        left_out=service.runs.page(0, 0, **wanted, copies=True, key_id=own)[1] - found.total,
        paging=paging("/runs", offset, _RUNS_A_PAGE, found.total, **kept),
        used=service.runs.dataset_names(own),
        datasets={name: name for name in dataset_choices(service)} | {"": "None: the file has whole cases"},
        judges=judge_choices(service),
    )


@router.post("")
def upload(fields: Fields, key: Submitter, service: TheService, run_id: RunId) -> Response:
    form = read(api.RunUpload, fields | {"field": lines_of(fields, "field")})
    return go_to(f"/runs/{api.upload_run(form, key, service, run_id).id}")


@router.get("/{id}")
def run_page(
    request: Request, id: Id, key: Submitter, service: TheService, chosen: Chosen, offset: Offset = 0
) -> Response:
    run, listed = api.get_run(id, key, service), None
    if run.summary and not run.aggregates_only and run.kind != "audit":
        stored = service.runs.get(id)
        entries, total = service.runs.entries(stored, offset, CASES_A_PAGE, unsure_first=True, **chosen.filters)
        counts = api.count_results(id, key, service, chosen.db or None, chosen.words)
        pages = paging(f"/runs/{id}", offset, CASES_A_PAGE, total, **chosen.asked())
        listed = {
            "rows": [(entry.position, entry.case, entry.result) for entry in entries],
            "counts": counts,
            # Each direction of disagreement has a view of its own.
            "views": {"all", chosen.view} | {view for view, count in counts.items() if count and view != "differ"},
            "db_ids": sorted(service.runs.db_ids(stored)),
            "paging": replace(
                pages, earlier=pages.earlier and f"{pages.earlier}#cases", later=pages.later and f"{pages.later}#cases"
            ),
        }
    may_change = run.key_id == key.id or key.acts_as("admin")
    return page(request, "run", run=run, may_change=may_change, chosen=chosen, listed=listed)


@router.get("/{id}/report")
def download(id: Id, key: Submitter, service: TheService, format: Literal["json", "csv"] = "json") -> Response:
    return api.download_run(id, key, service, format)


@router.post("/{id}/cancel")
def cancel(id: Id, key: Submitter, service: TheService, back: Back = None) -> Response:
    api.cancel_run(id, key, service)
    return go_to(back or f"/runs/{id}")


@router.post("/{id}/retry")
def retry(id: Id, key: Submitter, service: TheService, back: Back = None) -> Response:
    api.retry_run(id, key, service)
    return go_to(back or f"/runs/{id}")
