"""A leaderboard's next edition, its history, and two of its systems side by side."""

import asyncio
from dataclasses import asdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from rose.boards.ranking import Pair
from rose_api.documents import DatasetReference, Items, Moment, Page, RetryTimeouts
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes.boards import (
    BoardHead,
    BoardOut,
    EstimateOut,
    Pay,
    RunIds,
    SettingsIn,
    estimated,
    get_leaderboard,
    head_of,
    is_trusted,
    seen_by,
)
from rose_api.http.shared import Id, Limit, Offset, page
from rose_api.reports.board import pair_sentences
from rose_api.service.boards import Boards, Edition
from rose_api.service.drafting import newest_uploads, next_draft, resume, retry_draft, start
from rose_api.service.drafts import Draft
from rose_api.service.editions import cancel
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(prefix="/leaderboards", tags=["leaderboards"])
System = Annotated[str, Field(max_length=300, pattern=r"^[^\x00]*$")]


class RescoreIn(SettingsIn):
    dataset: DatasetReference | None = Field(None, description="By default the board's version.")
    retry_timeouts: RetryTimeouts = False


class EditionIn(RescoreIn):
    """If no system is added or withdrawn, every system is re-scored. Otherwise only those whose runs differ are."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"withdraw": ["ours"]}]})

    add: RunIds = Field([], description="Runs on the board's dataset. Each replaces any system of its name.")
    withdraw: list[System] = Field([], max_length=500)
    pay: Pay = False


class UploadOut(BaseModel):
    system: str
    run: str
    version: int
    judge: str
    is_scoring: bool
    replaces: bool = Field(description="Whether an earlier run of the system is on the board.")
    was_ranked: bool = Field(description="Whether an earlier edition had this run.")
    created: Moment


class PlaceOut(BoardHead):
    rank: int | None
    rose: float | None
    ex: float | None
    interval: tuple[float, float] | None
    new_upload: bool = Field(False, description="Whether the system had other predictions in its edition before.")


class PairOut(BaseModel):
    """The first system against the other. Of a hidden dataset, only curators get the counts and what rests on them."""

    id: str = Field(description="Of the edition.")
    system: str
    other: str
    difference: float = Field(description="In points of ROSE.")
    separated: bool = Field(description="Whether it is more than noise, by the test on which the ranges of ranks rest.")
    sentences: list[str]
    gained: int | None = Field(None, description="The questions that only the first passes. `lost` is the reverse.")
    lost: int | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    p_corrected: float | None = Field(None, description="For the number of pairs on the board.")
    gained_ids: list[int | str] | None = Field(None, description="For curators only, like lost_ids.")
    lost_ids: list[int | str] | None = None


@router.post("/{id}/estimate")
async def estimate_rescore(id: Id, body: EditionIn, key: Curator, service: TheService) -> EstimateOut:
    """What the next edition would re-score, what cannot be paired, and what it would cost. No model is called."""
    return await estimated(await asyncio.to_thread(next_draft, service, key, id, dict(body)))


@router.post("/{id}/editions", status_code=202)
async def create_edition(id: Id, body: EditionIn, key: Curator, service: TheService, new_id: RunId) -> BoardOut:
    """Add, replace or withdraw systems, or change the settings. It builds on all earlier changes, complete or not."""
    edition = await start(service, partial(next_draft, service, key, id, dict(body)), new_id, pay=body.pay)
    return await asyncio.to_thread(get_leaderboard, edition, key, service)


@router.post("/{id}/rescore", status_code=202)
async def rescore_leaderboard(id: Id, body: RescoreIn, key: Curator, service: TheService, new_id: RunId) -> BoardOut:
    """Make the next edition under another judge or dataset version, paying only for what changed."""
    return await create_edition(id, EditionIn(**dict(body), pay=True), key, service, new_id)


@router.post("/{id}/retry", status_code=202)
async def retry_edition(id: Id, key: Curator, service: TheService, pay: Annotated[Pay, Query()] = False) -> BoardOut:
    """Score what a failed or cancelled edition lacks. To go on with your own re-score, you need not say `pay`."""
    edition, draft = await asyncio.to_thread(to_retry, service, key, id)
    await resume(draft, edition, pay=pay)
    return await asyncio.to_thread(get_leaderboard, edition.id, key, service)


def to_retry(service: Service, key: Key, any_id: str) -> tuple[Edition, Draft]:
    boards = seen_by(service, key, any_id)
    edition = boards.get(any_id) or boards.coming(any_id) or boards.last(any_id)
    return edition, retry_draft(service, key, edition)


@router.post("/{id}/cancel")
def cancel_edition(id: Id, key: Curator, service: TheService) -> BoardOut:
    """Give up an edition that is scoring or has failed. A board's id stands for all such editions."""
    boards = seen_by(service, key, id)
    boards.find(id)
    if not (unwanted := [edition for edition in boards.open(id) if id in (edition.id, edition.board)]):
        raise Conflict("There is no unfinished edition to cancel.")
    cancel(service, unwanted)
    return get_leaderboard(unwanted[-1].id, key, service)


@router.get("/{id}/editions")
def list_editions(
    id: Id, key: Submitter, service: TheService, offset: Offset = 0, limit: Limit = 50
) -> Page[BoardHead]:
    """The board's history, the newest first. A submitter sees only the complete editions of a public board."""
    boards = seen_by(service, key, id)
    editions, total = boards.history(boards.find(id).board, offset, limit)
    return page(list(map(head_of, editions)), offset, total)


@router.get("/{id}/uploads")
def list_uploads(id: Id, key: Curator, service: TheService) -> Items[UploadOut]:
    """Each system's newest run on the dataset, where the board does not have it."""
    boards = Boards(service.store)
    head = boards.head(id)
    is_of_runs = head.dataset and any(standing.run for standing in boards.standings(head))
    newest = newest_uploads(service, str(head.dataset)) if is_of_runs else {}
    return Items(items=[UploadOut(**vars(upload)) for upload in boards.uploads(head, newest)])


@router.get("/{id}/history")
def list_places(
    id: Id,
    system: Annotated[System, Query()],
    key: Submitter,
    service: TheService,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Page[PlaceOut]:
    """A system's rank and scores in each complete edition, the newest first."""
    return places_of(seen_by(service, key, id), id, system, offset, limit)


def places_of(boards: Boards, any_id: str, system: str, offset: int, limit: int) -> Page[PlaceOut]:
    places, total = boards.places(boards.find(any_id).board, system, offset, limit)
    if not total:
        raise NotFound("No complete edition of the board has that system.")
    return page([PlaceOut(**dict(head_of(edition)), **figures) for edition, figures in places], offset, total)


@router.get("/{id}/comparison")
def compare_systems(
    id: Id, system: Annotated[System, Query()], other: Annotated[System, Query()], key: Submitter, service: TheService
) -> PairOut:
    """Two systems of one complete edition."""
    return compared(service, key, seen_by(service, key, id).find(id), system, other)


def compared(service: Service, key: Key | None, edition: Edition, system: str, other: str) -> PairOut:
    if edition.state != "done":
        raise Conflict("The edition is not complete, so its systems cannot be compared yet.")
    board = Boards(service.store).ranking(edition)
    pair = board.pair(system, other)
    # With systems of its own on the board, a submitter could read a rival's single verdicts out of such counts.
    has_counts = is_trusted(key) or (edition.dataset is not None and not service.datasets.find(edition.dataset).hidden)
    fields = _counts(pair) if has_counts else {}
    if is_trusted(key):
        scores = {entry.name: entry.scores for entry in board.entries}
        both = list(zip(board.question_ids, scores[system], scores[other], strict=True))
        fields["gained_ids"] = [question for question, ours, theirs in both if ours > theirs]
        fields["lost_ids"] = [question for question, ours, theirs in both if ours < theirs]
    sentences = pair_sentences(pair, counts=has_counts)
    verdict = {"difference": pair.test.difference, "separated": pair.separated, "sentences": sentences}
    return PairOut.model_validate({"id": edition.id, "system": system, "other": other} | verdict | fields)


def _counts(pair: Pair) -> dict[str, object]:
    return asdict(pair.test) | {"p_corrected": pair.p_corrected}
