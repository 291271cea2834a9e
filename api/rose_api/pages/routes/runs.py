"""Runs, one run, and one case."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from rose.errors import InputError
from rose.store.cache import StoredReplies
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.routes import rulings
from rose_api.http.routes import runs as api
from rose_api.http.shared import Id, Offset
from rose_api.pages.forms import Fields, dataset_choices, judge_choices, paging, read
from rose_api.pages.sessions import go_to, page
from rose_api.service.errors import NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service
from rose_api.service.views import VIEWS

router = APIRouter(prefix="/runs")
_RUNS_A_PAGE, _CASES_A_PAGE = 25, 50
Back = Annotated[str | None, Form(pattern=r"^/[a-z][!-~]*$")]  # a page of this site


@router.get("")
def runs_page(request: Request, key: Submitter, service: TheService, offset: Offset = 0) -> Response:
    return _runs_page(request, key, service, offset, {}, None)


def _runs_page(request: Request, key: Key, service: Service, offset: int, draft: Fields, error: str | None) -> Response:
    runs, total = service.runs.page(offset, _RUNS_A_PAGE, key_id=None if key.acts_as("curator") else key.id)
    return page(
        request,
        "runs",
        422 if error else 200,
        runs=[api.shown(service, key, run) for run in runs],
        paging=paging("/runs", offset, _RUNS_A_PAGE, total),
        datasets=dataset_choices(service),
        judges=judge_choices(service),
        draft=draft,
        error=error,
    )


@router.post("")
def upload(request: Request, fields: Fields, key: Submitter, service: TheService) -> Response:
    try:
        return go_to(f"/runs/{api.upload_run(read(api.RunUpload, fields), key, service, None).id}")
    except InputError as error:
        return _runs_page(request, key, service, 0, fields, str(error))


@router.get("/{id}")
def run_page(
    request: Request, id: Id, key: Submitter, service: TheService, view: str = "all", db: str = "", offset: Offset = 0
) -> Response:
    run = service.run_for(key, id)
    shown = api.shown(service, key, run)
    db_ids = [] if shown.aggregates_only else sorted(service.runs.db_ids(run))
    view, db = view if view in VIEWS else "all", db if db in db_ids else ""
    rows, total = [], 0
    if shown.summary and not shown.aggregates_only and run.plan.kind != "audit":
        entries, total = service.runs.entries(
            run, offset, _CASES_A_PAGE, db_id=db or None, unsure_first=True, **VIEWS[view].filters
        )
        rows = [(entry.position, entry.case, entry.result) for entry in entries]
    return page(
        request,
        "run",
        run=shown,
        may_change=run.key_id == key.id or key.acts_as("admin"),
        rows=rows,
        view=view,
        db=db,
        db_ids=db_ids,
        paging=paging(f"/runs/{id}", offset, _CASES_A_PAGE, total, view=view, db=db),
    )


@router.post("/{id}/cancel")
def cancel(id: Id, key: Submitter, service: TheService, back: Back = None) -> Response:
    api.cancel_run(id, key, service)
    return go_to(back or f"/runs/{id}")


@router.post("/{id}/retry")
def retry(id: Id, key: Submitter, service: TheService, back: Back = None) -> Response:
    api.retry_run(id, key, service)
    return go_to(back or f"/runs/{id}")


@router.get("/{id}/cases/{position}")
def case_page(
    request: Request, id: Id, position: int, key: Submitter, service: TheService, later: bool = False
) -> Response:
    return _case_page(request, id, position, key, service, later=later)


@router.post("/{id}/cases/{position}/ruling")
async def rule(request: Request, id: Id, position: int, fields: Fields, key: Curator, service: TheService) -> Response:
    try:
        if fields.get("ruling") == "none":
            outcome = await rulings.take_back_ruling(id, position, key, service)
        else:
            outcome = await rulings.rule(id, position, read(rulings.RulingIn, fields), key, service)
    except InputError as error:
        note = str(fields.get("note", ""))
        return await asyncio.to_thread(_case_page, request, id, position, key, service, note=note, error=str(error))
    return go_to(f"/runs/{id}/cases/{position}{'' if outcome.applied else '?later=true'}")


def _case_page(
    request: Request,
    id: str,
    position: int,
    key: Key,
    service: Service,
    *,
    later: bool = False,
    note: str = "",
    error: str = "",
) -> Response:
    run = service.run_for(key, id, in_detail=True)
    if run.plan.kind == "audit" or not 0 <= position < run.cases:
        raise NotFound("The run has no such case.")
    (entry,), _ = service.runs.entries(run, position=position)
    exchanges = [StoredReplies(service.store).exchange(step.request) for step in entry.result.steps]
    has_answer = entry.result.predicted_result or (
        entry.result.declined and (entry.case.prediction or entry.case.response)
    )
    may_rule = key.acts_as("curator") and run.plan.kind == "score" and run.summary and has_answer
    form = {"may_rule": may_rule, "later": later, "note": note, "error": error}
    return page(request, "case", 422 if error else 200, run=run, entry=entry, exchanges=exchanges, **form)
