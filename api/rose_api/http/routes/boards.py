"""Leaderboards: making one, and reading any of its editions."""

import asyncio
from dataclasses import asdict, replace
from datetime import date, datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from rose.boards.board import GapShare, recorded_board
from rose.boards.kept import keep_board
from rose.errors import InputError
from rose.formats.mismatches import COPIED_GOLDS
from rose.phrases import shown, trimmed
from rose.runs.estimate import Estimate
from rose_api.documents import DatasetReference, GlossaryIn, Items, Label, Moment, Name, Strict
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.shared import Id, as_records
from rose_api.service.boards import Boards, Contents, Edition, EditionState, Standing
from rose_api.service.drafting import first_draft, start
from rose_api.service.drafts import Draft
from rose_api.service.editions import Failure, failures, settle
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(prefix="/leaderboards", tags=["leaderboards"])
RunIds = Annotated[list[Annotated[str, Field(pattern=r"^[a-z0-9]{1,32}$")]], Field(max_length=500)]
Pay = Annotated[
    bool, Field(description="Whether a model may be paid. If not and one would be, the 422 gives the cost.")
]


class SettingsIn(Strict):
    """What is left out is as the board has it or, for a new board, as most of its runs have it."""

    judge: Label | None = Field(None, description="By default the board's.", examples=["offline"])
    now: datetime | date | None = Field(None, description="What date('now') gives.")
    timeout_seconds: float | None = Field(None, gt=0, description="For one query; at most the service's own limit.")
    glossary: GlossaryIn = Field(None, description="By default the board's. An empty list stands for none.")
    rulings: bool | None = Field(None, description="Whether the dataset's rulings count. At first they do not.")


class BoardIn(SettingsIn):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "Ferries", "dataset": "ferries"}]})

    name: Name
    dataset: DatasetReference
    judge: Label | None = Field(None, description="By default the official one. With verdicts, what to call theirs.")
    runs: RunIds | None = Field(None, description="By default each system's newest run, a system being a run's name.")
    verdicts: dict[Label, list[dict[str, Any]]] | None = Field(
        None,
        min_length=1,
        description="Recorded verdicts to import instead, by system: a question_id and a score each.",
    )
    pay: Pay = False


class BoardChange(Strict):
    public: bool = Field(examples=[True])


class BoardHead(BaseModel):
    id: str = Field(description="The edition's. It gives this edition for ever.")
    board: str = Field(description="The board's id. It gives the newest complete edition.")
    edition: int = Field(description="Its number in the board, from 1.")
    name: str
    public: bool
    state: EditionState = Field(description="Only an edition that is done has scores, and only it can be public.")
    dataset: str | None
    dataset_version: int | None
    judge: str
    signature: str = Field(description="Empty until it is done.")
    previous: str | None
    gist: list[str] = Field(description="The systems that it added, replaced or withdrew.")
    created: Moment


class EntryOut(BaseModel):
    name: str
    rank: int | None = Field(description="null while any case is unscored.")
    rank_range: tuple[int, int] | None = Field(description="The best and worst rank that the evidence leaves open.")
    rose: float | None
    ex: float | None
    gap: float | None
    interval: tuple[float, float] | None
    scored: int
    by_difficulty: dict[str, float | None]
    p_next: float | None
    tied_with_next: bool
    unsure: int | None = Field(None, description="Verdicts that the judge cannot stand behind, if that is known.")
    no_result: int | None = Field(None, description="Predictions that are missing or do not run, for curators only.")


class MoveOut(BaseModel):
    name: str
    rank_before: int | None
    rank: int | None
    rose_before: float | None
    rose: float | None
    gained: list[int | str] | None = Field(description="Question ids, for curators only, like lost.")
    lost: list[int | str] | None


class BoardOut(BoardHead):
    validated: bool | None = Field(description="Whether the judge has been measured against labels, if that is known.")
    now: Moment | None = Field(description="null for recorded verdicts.")
    timeout_seconds: float | None
    rulings: bool
    cases: int
    entries: list[EntryOut]
    gap: dict[str, GapShare]
    moves: list[MoveOut] | None
    causes: list[str] = Field(description="What changed since the previous edition, for curators only.")
    runs: dict[str, str] = Field(description="Each system's run, for curators only.")
    warnings: list[str] = Field(description="Others than curators are told only of a system that repeats the golds.")
    scoring: list[str] = Field(description="The systems that it is waiting for.")
    failures: list[Failure] = Field(description="Why it cannot be completed.")


class EstimateOut(BaseModel):
    """The least is if the Prover fails every case that it sees, and the most if it passes them all."""

    least_calls: int
    most_calls: int
    input_tokens: int
    output_tokens: int
    least_usd: float | None
    most_usd: float | None
    rescored: dict[str, str] = Field(description="The systems that would be re-scored, each with the reason.")
    warnings: list[str] = Field(description="The questions that are new or reworded, and the systems left out.")
    changes: list[str] = Field([], description="The settings, questions, golds and systems that would change.")


@router.post("", status_code=201)
async def create_leaderboard(body: BoardIn, key: Curator, service: TheService, new_id: RunId) -> BoardOut:
    """Rank runs, waiting for those that are scoring and re-scoring those that differ. Or import recorded verdicts."""
    if body.verdicts is None:
        edition = await start(service, partial(first_draft, service, key, dict(body)), new_id, pay=body.pay)
    else:
        edition = await asyncio.to_thread(_imported, service, body, body.verdicts)
    return await asyncio.to_thread(get_leaderboard, edition, key, service)


def _imported(service: Service, body: BoardIn, verdicts: dict[str, list[dict[str, Any]]]) -> str:
    for name in ("now", "timeout_seconds", "glossary", "rulings"):
        if getattr(body, name):
            raise InputError("cannot change recorded verdicts", source=name, mend="Leave it out.")
    dataset = service.datasets.named(body.dataset)
    records = {}
    for system, items in verdicts.items():
        if (name := trimmed(system)) in records:
            raise InputError(f"two systems are named {shown(name)}", source="verdicts", mend="Rename one.")
        records[name] = as_records(items, f"verdicts.{system}")
    board = recorded_board(records, service.datasets.cases(dataset), body.judge or "recorded")
    return keep_board(service.store, board, body.name, of=(dataset.name, dataset.version))


@router.post("/estimate")
async def estimate_leaderboard(body: BoardIn, key: Curator, service: TheService) -> EstimateOut:
    """What making this board would re-score, and what that would cost. No model is called."""
    if body.verdicts is not None:
        return EstimateOut(**asdict(Estimate()), rescored={}, warnings=[])
    return await estimated(await asyncio.to_thread(first_draft, service, key, dict(body)))


async def estimated(draft: Draft) -> EstimateOut:
    cost = await draft.estimate()
    return EstimateOut(**asdict(cost), rescored=draft.rescored, warnings=draft.warnings, changes=draft.changes)


@router.get("")
def list_leaderboards(
    key: Submitter,
    service: TheService,
    newest: Annotated[bool, Query(description="Only the edition that each board shows.")] = False,
) -> Items[BoardHead]:
    """Every edition of every board. A submitter sees only the complete editions of public boards."""
    return Items(items=list(map(head_of, seen_by(service, key).listing(newest=newest))))


@router.get("/{id}")
def get_leaderboard(id: Id, key: Submitter, service: TheService) -> BoardOut:
    """An edition by its id, or a board's newest complete edition by the board's."""
    return shown_board(service, seen_by(service, key, id).find(id), in_full=is_trusted(key))


@router.patch("/{id}")
def change_leaderboard(id: Id, change: BoardChange, key: Admin, service: TheService) -> BoardOut:
    """For the whole board: anyone can see the aggregates of a public board's complete editions, with no key."""
    boards = Boards(service.store)
    boards.set_public(boards.find(id).board, change.public)
    return get_leaderboard(id, key, service)


def is_trusted(key: Key | None) -> bool:
    return key is not None and key.acts_as("curator")


def seen_by(service: Service, key: Key | None, any_id: str | None = None) -> Boards:
    """The boards as this key may see them. An edition that no worker has ranked, such as an import, is ranked first."""
    settle(service, any_id)
    return Boards(service.store, public_only=not is_trusted(key))


def head_of(edition: Edition) -> BoardHead:
    named = {"edition": edition.number, "dataset_version": edition.version, "gist": edition.gist or []}
    return BoardHead.model_validate(vars(edition) | named | {"signature": edition.signature or ""})


def shown_board(service: Service, edition: Edition, *, in_full: bool, contents: Contents | None = None) -> BoardOut:
    """Unless `in_full`, nothing in it is about a single case."""
    boards = Boards(service.store)
    contents = contents or boards.contents(edition)
    systems = boards.standings(edition) if in_full else []
    summary, settings, changes = contents.summary, contents.settings, contents.changes
    warnings = summary.warnings if summary else contents.notes
    withheld = {} if in_full else {"gained": None, "lost": None}
    if summary and not in_full:
        summary = replace(summary, entries=[replace(entry, no_result=None) for entry in summary.entries])
    unranked: dict[str, Any] = {"now": settings and settings.now, "gap": {}}
    return BoardOut.model_validate(
        (asdict(summary) if summary else unranked | {"entries": list(map(_unranked, systems))})
        | dict(head_of(edition))
        | {
            "dataset": edition.dataset or (summary and summary.dataset),
            "validated": _is_validated(service, edition) if settings else summary and summary.validated,
            "timeout_seconds": settings and settings.timeout_seconds,
            "rulings": bool(settings and settings.rulings),
            "cases": contents.cases or max((each.cases or 0 for each in systems), default=0),
            "moves": changes and [move | withheld for move in changes["moves"]],
            "causes": changes["causes"] if changes and in_full else [],
            "runs": {each.system: each.run for each in systems if each.run},
            "warnings": [text for text in warnings if in_full or COPIED_GOLDS in text],
            "scoring": [each.system for each in systems if each.is_active and edition.is_open],
            "failures": failures(service, edition, systems),
        }
    )


def _unranked(standing: Standing) -> dict[str, Any]:
    scored = (standing.finished_cases if standing.is_active else (standing.cases or 0) - (standing.unscored or 0)) or 0
    blank = dict.fromkeys(EntryOut.model_fields)
    return blank | {"name": standing.system, "scored": scored, "by_difficulty": {}, "tied_with_next": False}


def _is_validated(service: Service, edition: Edition) -> bool:
    return service.registry.standing(service.registry.resolve(edition.judge))[0]
