"""Leaderboards, one of them, and its re-scoring."""

import asyncio

from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException
from starlette.responses import Response

from rose.errors import InputError
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.routes import boards as api
from rose_api.http.shared import Id
from rose_api.pages.forms import Fields, dataset_choices, judge_choices, read
from rose_api.pages.sessions import go_to, page
from rose_api.service.boards import Boards
from rose_api.service.errors import NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(prefix="/leaderboards")


@router.get("")
def boards_page(request: Request, key: Submitter, service: TheService) -> Response:
    return _boards_page(request, key, service, {}, None)


def _boards_page(request: Request, key: Key, service: Service, draft: Fields, error: str | None) -> Response:
    boards = Boards(service).listing(public_only=not key.acts_as("curator"))
    choices = {"datasets": dataset_choices(service), "judges": judge_choices(service)}
    return page(request, "boards", 422 if error else 200, boards=boards, draft=draft, error=error, **choices)


@router.post("")
def create(request: Request, fields: Fields, key: Curator, service: TheService) -> Response:
    try:
        return go_to(f"/leaderboards/{api.create_leaderboard(read(api.BoardIn, fields), key, service, None).id}")
    except InputError as error:
        return _boards_page(request, key, service, fields, str(error))


@router.get("/{id}")
def board_page(request: Request, id: Id, service: TheService) -> Response:
    key: Key | None = request.state.visit.key
    trusted = key is not None and key.acts_as("curator")
    try:
        view = Boards(service).view(id, public_only=not trusted)
    except NotFound:
        if key is None:  # a guest cannot tell a private board from none
            raise HTTPException(401) from None
        raise
    runs = list(view.runs.values())
    dataset = f"{runs[0].dataset}@{runs[0].dataset_version}" if runs and trusted else None
    return page(
        request,
        "board",
        board=api.shown_board(view, in_full=trusted),
        trusted=trusted,
        dataset=dataset,
        versions=[each for each in dataset_choices(service) if dataset and each.startswith(f"{runs[0].dataset}@")],
        judges=judge_choices(service) if dataset else [],
        positions={question_id: position for position, question_id in enumerate(view.board.question_ids)},
        progress=(sum(run.finished_cases for run in runs), sum(run.cases for run in runs)),
    )


@router.post("/{id}/public")
def set_public(id: Id, fields: Fields, key: Admin, service: TheService) -> Response:
    api.change_leaderboard(id, read(api.BoardChange, fields), key, service)
    return go_to(f"/leaderboards/{id}")


@router.post("/{id}/estimate")
async def estimate(request: Request, id: Id, fields: Fields, key: Curator, service: TheService) -> Response:
    asked, boards = read(api.RescoreIn, fields), Boards(service)
    view = await asyncio.to_thread(boards.view, id)
    cost = await boards.estimate(key, view, dict(asked))
    return page(request, "rescore", view=view, asked=asked, estimate=cost)


@router.post("/{id}/rescore")
def rescore(id: Id, fields: Fields, key: Curator, service: TheService) -> Response:
    return go_to(f"/leaderboards/{api.rescore_leaderboard(id, read(api.RescoreIn, fields), key, service, None).id}")
