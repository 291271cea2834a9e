"""Leaderboards: the list, a board with its history, two of its systems, and one over the editions."""

from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from starlette.exceptions import HTTPException
from starlette.responses import Response

from rose.errors import InputError
from rose.formats.mismatches import COPIED_GOLDS
from rose.phrases import counted
from rose.runs.plan import differences
from rose_api.http.access import Admin, Submitter, TheService
from rose_api.http.routes import boards as api
from rose_api.http.routes.editions import System, compared, list_uploads, places_of
from rose_api.http.shared import Id, Offset
from rose_api.pages.forms import Fields, dataset_choices, judge_choices, paging, read
from rose_api.pages.sessions import go_to, page
from rose_api.service.boards import Boards, Edition, changed_questions, lookalikes
from rose_api.service.errors import NotFound
from rose_api.service.history import change_in_words
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(prefix="/leaderboards")
Number = Annotated[int, Path(ge=1, le=10**9)]
_EDITIONS_A_PAGE, _PLACES_A_PAGE, _EARLIER_RUNS = 20, 50, 50


@router.get("")
def boards_page(request: Request, key: Submitter, service: TheService) -> Response:
    boards = api.list_leaderboards(key, service, newest=True).items
    shown = {board.board: board.edition for board in boards}
    unfinished = Boards(service.store).open() if api.is_trusted(key) else []
    coming = {each.board: each.state for each in unfinished if each.number > shown.get(each.board, 0)}
    datasets, judges = dataset_choices(service), judge_choices(service)
    return page(request, "boards", boards=boards, coming=coming, datasets=datasets, judges=judges)


def _looking(request: Request, service: Service, any_id: str) -> tuple[Key | None, Boards, Edition]:
    """With the edition that the board shows. A guest cannot tell a private board from none."""
    key: Key | None = request.state.visit.key
    boards = api.seen_by(service, key, any_id)
    try:
        return key, boards, boards.newest(any_id)
    except NotFound:
        if key is None:
            raise HTTPException(401) from None
        raise


@router.get("/{id}")
def board_page(request: Request, id: Id, service: TheService, offset: Offset = 0) -> Response:
    """The id of any edition leads to the newest, so that no link goes stale."""
    key, boards, edition = _looking(request, service, id)
    return _board_page(request, service, key, boards, edition, edition, offset)


@router.get("/{id}/editions/{number}")
def edition_page(request: Request, id: Id, number: Number, service: TheService, offset: Offset = 0) -> Response:
    key, boards, newest = _looking(request, service, id)
    return _board_page(request, service, key, boards, boards.newest(id, number), newest, offset)


def _board_page(
    request: Request, service: Service, key: Key | None, boards: Boards, edition: Edition, newest: Edition, offset: int
) -> Response:
    trusted, contents = api.is_trusted(key), boards.contents(edition)
    coming = edition if edition.state != "done" else boards.coming(edition.board) if edition == newest else None
    systems = boards.standings(coming) if coming else []
    history, total = boards.history(edition.board, offset, _EDITIONS_A_PAGE)
    board = api.shown_board(service, edition, in_full=trusted, contents=contents)
    previous = boards.get(edition.previous)
    return page(
        request,
        "board",
        board=board,
        alarms=[text for text in board.warnings if COPIED_GOLDS in text],
        newest=newest,
        previous=previous,
        causes=board.causes if trusted else _public_causes(service, previous, edition),
        trusted=trusted,
        runs={each.system: each.run for each in boards.standings(edition) if each.cases} if trusted else {},
        positions=dict(contents.changes["positions"]) if contents.changes and trusted else {},
        coming=coming and api.shown_board(service, coming, in_full=True),
        progress=(sum(each.finished_cases or 0 for each in systems), sum(each.cases or 0 for each in systems)),
        history=history,
        paging=paging(request.url.path, offset, _EDITIONS_A_PAGE, total),
        changing=_changing(service, key, boards, edition) if key and trusted and edition == newest else None,
    )


def _public_causes(service: Service, previous: Edition | None, edition: Edition) -> list[str]:
    """Why scores moved, with no question named. Of a hidden dataset it gives only the size."""
    if previous is None or previous.board != edition.board:
        return []
    parts = _differences(api.head_of(previous), api.head_of(edition))
    causes = [f"{change_in_words(name, *pair)}." for name, pair in parts.items()]
    if "version" in parts and previous.version:
        old, new = (service.datasets.named(str(each.reference)) for each in (previous, edition))
        if new.hidden:
            causes.append(f"The dataset has {counted(new.size, 'question')}, and had {old.size:,}.")
        elif changed := changed_questions(service.datasets.changes(old, new)):
            causes.append(f"{', '.join(changed.values())}.")
    return causes + (edition.gist or [])


def _changing(service: Service, key: Key, boards: Boards, edition: Edition) -> dict[str, object] | None:
    """What the forms for the next edition start from."""
    head = boards.head(edition.board)
    if (settings := boards.contents(head).settings) is None:
        return None
    standings, uploads = boards.standings(head), list_uploads(edition.board, key, service).items
    systems = [standing.system for standing in standings]
    offered = {standing.upload for standing in standings} | {upload.run for upload in uploads}
    done = {"dataset": head.dataset, "kind": "score", "state": "done"}
    recent, _ = service.runs.page(0, len(offered) + _EARLIER_RUNS, system=None, copies=False, **done)
    earlier = [run for run in recent if run.id not in offered and run.summary and not run.summary["unscored"]]
    return {
        "head": head,
        "settings": settings,
        "systems": systems,
        "uploads": uploads,
        "alike": lookalikes((each.system for each in reversed(uploads) if not each.replaces), systems),
        "earlier": earlier[:_EARLIER_RUNS],
        "versions": [each for each in dataset_choices(service) if each.startswith(f"{head.dataset}@")],
        "judges": judge_choices(service),
    }


@router.get("/{id}/editions/{number}/compare")
def pair_page(
    request: Request,
    id: Id,
    number: Number,
    system: Annotated[System, Query()],
    other: Annotated[System, Query()],
    service: TheService,
) -> Response:
    key, boards, _ = _looking(request, service, id)
    edition = boards.newest(id, number)
    board = api.shown_board(service, edition, in_full=api.is_trusted(key))
    try:
        pair, problem = compared(service, key, edition, system, other), None
    except InputError as error:
        pair, problem = None, str(error)
    runs = {each.system: each.run for each in boards.standings(edition) if each.cases and each.system in board.runs}
    chosen = {"system": system, "other": other}
    return page(
        request, "board_pair", 200 if pair else 422, board=board, pair=pair, problem=problem, runs=runs, **chosen
    )


@router.get("/{id}/history")
def system_page(
    request: Request, id: Id, system: Annotated[System, Query()], service: TheService, offset: Offset = 0
) -> Response:
    _, boards, edition = _looking(request, service, id)
    places = places_of(boards, id, system, offset, _PLACES_A_PAGE)
    pages = paging(request.url.path, offset, _PLACES_A_PAGE, places.total, system=system)
    steps = pairwise(places.items + places.items[-1:])
    points = [dict(place) | {"differences": _differences(earlier, place)} for place, earlier in steps]
    return page(request, "board_system", edition=edition, system=system, points=points, paging=pages)


def _differences(earlier: api.BoardHead, later: api.BoardHead) -> dict[str, tuple[object, object]]:
    parts: dict[str, tuple[object, object]] = {**differences(earlier.signature, later.signature)}
    if parts.pop("dataset", None) and later.dataset_version:
        parts["version"] = earlier.dataset_version, later.dataset_version
    return {name: pair for name, pair in parts.items() if "judge" not in parts or name not in ("prompts", "weights")}


@router.post("/{id}/public")
def set_public(id: Id, fields: Fields, key: Admin, service: TheService) -> Response:
    return go_to(f"/leaderboards/{api.change_leaderboard(id, read(api.BoardChange, fields), key, service).board}")
