"""A board's first or next edition: what it would change and cost, making it, and retrying or cancelling it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose.errors import InputError
from rose_api.documents import FilledName
from rose_api.http.access import Curator, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes import editions as api
from rose_api.http.routes.boards import BoardIn, estimated
from rose_api.http.shared import Id
from rose_api.pages.forms import Fields, read
from rose_api.pages.sessions import go_to, page
from rose_api.pages.wording import sentence
from rose_api.service.boards import Boards, Edition
from rose_api.service.drafting import first_draft, next_draft, resume, start
from rose_api.service.drafts import Draft
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(prefix="/leaderboards")
_NEW = "new"  # stands for the id of a board that is still to be made
_LISTS = ("add", "withdraw")


class _NewBoard(BoardIn):
    name: FilledName


def _drafting(request: Request, service: Service, key: Key, any_id: str) -> Callable[[], Draft]:
    """The changes are in the address, so the page that shows them can be loaded again, and its form holds no more."""
    query = request.query_params
    asked: dict[str, Any] = {name: query[name] for name in query if name != "once"}
    asked |= {name: list(filter(None, query.getlist(name))) for name in _LISTS if name in query}
    if asked.get("add") == []:
        raise InputError("no system is ticked", mend="Go back, and choose at least one.")
    if any_id == _NEW:
        return partial(first_draft, service, key, dict(read(_NewBoard, asked)))
    return partial(next_draft, service, key, any_id, dict(read(api.EditionIn, asked)))


async def _preview(request: Request, draft: Draft, title: str, back: Edition | None) -> Response:
    return page(request, "rescore", draft=draft, estimate=await estimated(draft), title=title, back=back)


async def _made(service: Service, drafted: Callable[[], Draft], new_id: str | None, seen: str = "") -> Response:
    edition = await start(service, drafted, new_id, pay=seen)
    return go_to(f"/leaderboards/{(await asyncio.to_thread(Boards(service.store).find, edition)).board}")


@router.post("")
async def create(fields: Fields, key: Curator, service: TheService, new_id: RunId) -> Response:
    """Makes the board at once, unless there is something to see first."""
    drafted = partial(first_draft, service, key, dict(read(_NewBoard, fields)))
    if await asyncio.to_thread(lambda: drafted().rescored):
        return go_to(f"/leaderboards/{_NEW}/next?{urlencode({name: v for name, v in fields.items() if v})}")
    return await _made(service, drafted, new_id)


@router.get("/{id}/next")
async def preview(request: Request, id: Id, key: Curator, service: TheService) -> Response:
    try:
        draft = await asyncio.to_thread(_drafting(request, service, key, id))
    except InputError as error:
        if error.source in _LISTS:  # no page shows a field of that name
            raise InputError(sentence(str(error).removeprefix(f"{error.source}: "))) from None
        raise
    return await _preview(request, draft, "The next edition" if draft.last else "The first edition", draft.previous)


@router.post("/{id}/next")
async def make(request: Request, id: Id, fields: Fields, key: Curator, service: TheService, new_id: RunId) -> Response:
    return await _made(service, _drafting(request, service, key, id), new_id, str(fields.get("seen", "")))


@router.get("/{id}/retry")
async def preview_retry(request: Request, id: Id, key: Curator, service: TheService) -> Response:
    edition, draft = await asyncio.to_thread(api.to_retry, service, key, id)
    return await _preview(request, draft, f"Retry edition {edition.number}", edition)


@router.post("/{id}/retry")
async def retry(id: Id, fields: Fields, key: Curator, service: TheService) -> Response:
    edition, draft = await asyncio.to_thread(api.to_retry, service, key, id)
    if "seen" not in fields and await asyncio.to_thread(draft.makes_copies):
        return go_to(f"/leaderboards/{edition.id}/retry")
    await resume(draft, edition, pay=str(fields.get("seen")))
    return go_to(f"/leaderboards/{edition.board}")


@router.post("/{id}/cancel")
def cancel(id: Id, key: Curator, service: TheService) -> Response:
    return go_to(f"/leaderboards/{api.cancel_edition(id, key, service).board}")
