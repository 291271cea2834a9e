"""Leaderboards."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from rose.boards.board import GapShare, recorded_board
from rose.boards.scoring import keep_board
from rose.runs.estimate import Estimate
from rose_api.documents import DatasetReference, GlossaryIn, Items, Label, Moment, RetryTimeouts, Strict
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.shared import Id, as_records
from rose_api.service.boards import Boards, BoardView

router = APIRouter(prefix="/leaderboards", tags=["leaderboards"])


class BoardIn(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "Ferries", "dataset": "ferries"}]})

    name: Label
    dataset: DatasetReference
    judge: Label | None = Field(None, description="By default the official one. With verdicts, what to call theirs.")
    runs: list[Annotated[str, Field(pattern=r"^[a-z0-9]{1,32}$")]] | None = Field(
        None, max_length=500, description="By default each system's newest finished run, a system being a run's name."
    )
    verdicts: dict[Label, list[dict[str, Any]]] | None = Field(
        None,
        min_length=1,
        description="Recorded verdicts to import instead, by system: a question_id and a score each.",
    )


class RescoreIn(Strict):
    judge: Label | None = Field(None, description="By default the board's.", examples=["offline"])
    dataset: DatasetReference | None = Field(None, description="By default the board's version.")
    retry_timeouts: RetryTimeouts = False
    glossary: GlossaryIn = Field(None, description="By default the board's.")


class BoardChange(Strict):
    public: bool = Field(examples=[True])


class BoardHead(BaseModel):
    id: str
    name: str
    public: bool
    previous: str | None
    created: Moment


class EntryOut(BaseModel):
    name: str
    rank: int | None = Field(description="null while any case is unscored.")
    rose: float | None
    ex: float | None
    gap: float | None
    interval: tuple[float, float] | None
    scored: int
    by_difficulty: dict[str, float | None]
    p_next: float | None
    tied_with_next: bool


class MoveOut(BaseModel):
    name: str
    rank_before: int | None
    rank: int | None
    rose_before: float | None
    rose: float | None
    gained: list[int | str] | None = Field(description="Question ids, for curators only, like lost.")
    lost: list[int | str] | None


class BoardOut(BoardHead):
    state: Literal["scoring", "done"]
    judge: str
    signature: str
    cases: int
    entries: list[EntryOut]
    gap: dict[str, GapShare]
    moves: list[MoveOut] | None
    causes: list[str] = Field(description="What changed since the previous board, for curators only.")
    runs: dict[str, str] = Field(description="Each system's run, for curators only, like warnings.")
    warnings: list[str]


@router.post("", status_code=201)
def create_leaderboard(body: BoardIn, _: Curator, service: TheService, new_id: RunId) -> BoardOut:
    """Rank finished runs that share a signature, or import recorded verdicts."""
    dataset, boards = service.datasets.named(body.dataset), Boards(service)
    if body.verdicts is None:
        board_id = boards.create(body.name, dataset, body.runs, body.judge, new_id)
    else:
        verdicts = {system: as_records(items, f"verdicts.{system}") for system, items in body.verdicts.items()}
        board = recorded_board(verdicts, service.datasets.cases(dataset), body.judge or "recorded")
        board_id = keep_board(service.store, board, body.name)
    return shown_board(boards.view(board_id), in_full=True)


@router.get("")
def list_leaderboards(key: Submitter, service: TheService) -> Items[BoardHead]:
    """A submitter sees only the public ones."""
    return Items(items=[BoardHead(**row) for row in Boards(service).listing(public_only=not key.acts_as("curator"))])


@router.get("/{id}")
def get_leaderboard(id: Id, key: Submitter, service: TheService) -> BoardOut:
    trusted = key.acts_as("curator")
    return shown_board(Boards(service).view(id, public_only=not trusted), in_full=trusted)


@router.patch("/{id}")
def change_leaderboard(id: Id, change: BoardChange, _: Admin, service: TheService) -> BoardOut:
    """A public board's aggregates can be seen by anyone, with no key."""
    Boards(service).set_public(id, change.public)
    return shown_board(Boards(service).view(id), in_full=True)


@router.post("/{id}/estimate")
async def estimate_rescore(id: Id, body: RescoreIn, key: Curator, service: TheService) -> Estimate:
    """What a re-score would cost. No model is called."""
    boards = Boards(service)
    return await boards.estimate(key, await asyncio.to_thread(boards.view, id), dict(body))


@router.post("/{id}/rescore", status_code=202)
def rescore_leaderboard(id: Id, body: RescoreIn, key: Curator, service: TheService, new_id: RunId) -> BoardOut:
    """Make a new board under another judge or dataset version, paying only for what changed."""
    boards = Boards(service)
    return shown_board(boards.view(boards.rescore(key, boards.view(id), dict(body), new_id)), in_full=True)


def shown_board(view: BoardView, *, in_full: bool) -> BoardOut:
    """Unless `in_full`, nothing in it is about a single case."""
    withheld = {} if in_full else {"gained": None, "lost": None}
    return BoardOut.model_validate(
        vars(view)
        | view.board.to_dict()
        | {
            "state": "scoring" if view.is_scoring else "done",
            "moves": view.since and [asdict(move) | withheld for move in view.since.moves],
            "causes": view.since.causes if view.since and in_full else [],
            "runs": {system: run.id for system, run in view.runs.items()} if in_full else {},
            "warnings": view.board.warnings if in_full else [],
        }
    )
