"""The auditing model's two kinds of call, and how their replies are parsed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from enum import StrEnum
from importlib.resources import files
from typing import Any, ParamSpec, TypeVar

from rose.judging.cascade import Asker
from rose.judging.replies import reply_schema
from rose.judging.verdict import Step
from rose.providers.exchange import MalformedReply, Model, Request
from rose.providers.reply_parsing import json_object

MOST_PROBES = 6
MOST_READINGS = 4
_LAST_PAGE = 1_000_000  # keeps an OFFSET within an integer
TOOLS = ("list_tables", "list_columns", "distinct_values", "find_rows", "run_sql")
_ACTIONS = ("explore", "propose", "write", "confirm")
_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_TOOL = {"type": "string", "enum": list(TOOLS)}
P = ParamSpec("P")
T = TypeVar("T")
INSTRUCTIONS = {
    stage: (files("rose.audit") / "model_review" / "prompts" / f"{stage}.txt").read_text("utf-8").strip()
    for stage in ("readings", "examination")
}


class FaultKind(StrEnum):
    NONE = "none"
    CONDITION = "wrong-condition"
    DUPLICATES = "duplicates"
    TIE = "cut-tie"
    NULLS = "nulls"
    COLUMN = "wrong-column"
    JOIN = "wrong-join"
    CALCULATION = "wrong-calculation"
    OUTPUT = "wrong-output"
    HINT = "wrong-hint"
    FAILS = "does-not-run"
    OTHER = "other"


def _list_of(title: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": reply_schema(title, **properties)}


_PROBES = _list_of("probe", tool=_TOOL, table=_TEXT, column=_TEXT, text=_TEXT, page={"type": "integer"})
READINGS_SCHEMA = reply_schema(
    "readings",
    notes=_TEXT,
    action={"type": "string", "enum": list(_ACTIONS)},
    proposal=_list_of("table", table=_TEXT, columns={"type": "array", "items": _TEXT}),
    readings=_list_of("reading", meaning=_TEXT, sql=_TEXT, likelihood=_NUMBER),
    probes=_PROBES,
)
EXAMINATION_SCHEMA = reply_schema(
    "examination",
    analysis=_TEXT,
    reason=_TEXT,
    kind={"type": "string", "enum": [kind.value for kind in FaultKind]},
    fix=_TEXT,
    p_gold_wrong=_NUMBER,
    p_ambiguous=_NUMBER,
    probes=_PROBES,
)


@dataclass(frozen=True, slots=True)
class Probe:
    tool: str
    table: str = ""
    column: str = ""
    text: str = ""
    page: int = 1


@dataclass(frozen=True, slots=True)
class ProposedQuery:
    """A reading of the question, before its query is run."""

    meaning: str
    sql: str
    likelihood: float


@dataclass(frozen=True, slots=True)
class ReadingsReply:
    """A reply in the first phase, in which the gold is not shown."""

    notes: str
    action: str
    proposal: dict[str, list[str]]  # columns, by table
    drafts: tuple[ProposedQuery, ...]
    probes: tuple[Probe, ...]


@dataclass(frozen=True, slots=True)
class ReviewReply:
    """A reply in the review of the gold."""

    reason: str
    kind: FaultKind
    fix: str
    p_gold_wrong: float
    p_ambiguous: float
    probes: tuple[Probe, ...]


def parse_readings(text: str) -> ReadingsReply:
    reply = json_object(text)
    if (action := _text(reply, "action").lower()) not in _ACTIONS:
        raise MalformedReply(f"its action is none of {', '.join(_ACTIONS)}")
    proposal: dict[str, list[str]] = {}
    for entry in _list(reply, "proposal", dict):
        proposal.setdefault(_text(entry, "table"), []).extend(_list(entry, "columns", str))
    drafts = tuple(
        ProposedQuery(_text(entry, "meaning"), _text(entry, "sql"), _probability(entry, "likelihood"))
        for entry in _list(reply, "readings", dict)[:MOST_READINGS]
    )
    return ReadingsReply(_text(reply, "notes"), action, proposal, drafts, _probes(reply))


def parse_review(text: str) -> ReviewReply:
    reply = json_object(text)
    # Servers that ignore the schema invent kinds, which is no reason to lose the probability.
    named = _text(reply, "kind").lower() or FaultKind.NONE
    kind = next((kind for kind in FaultKind if kind == named), FaultKind.OTHER)
    chances = _probability(reply, "p_gold_wrong"), _probability(reply, "p_ambiguous")
    return ReviewReply(_text(reply, "reason"), kind, _text(reply, "fix"), *chances, _probes(reply))


def _probes(reply: dict[str, Any]) -> tuple[Probe, ...]:
    return tuple(map(_probe, _list(reply, "probes", dict)[:MOST_PROBES]))


def _probe(entry: dict[str, Any]) -> Probe:
    page = min(max(asked, 1), _LAST_PAGE) if isinstance(asked := entry.get("page"), int) else 1
    return Probe(_text(entry, "tool"), _text(entry, "table"), _text(entry, "column"), _text(entry, "text"), page)


def _text(entry: dict[str, Any], name: str) -> str:
    return str(entry.get(name) or "").strip()


def _list(entry: dict[str, Any], name: str, of: type) -> list[Any]:
    found = entry.get(name) or []
    if not isinstance(found, list) or not all(isinstance(item, of) for item in found):
        raise MalformedReply(f"its {name} field is not a list of {'objects' if of is dict else 'names'}")
    return found


def _probability(entry: dict[str, Any], name: str) -> float:
    value = entry.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise MalformedReply(f"its {name} is not a number from 0 to 1")
    return float(value)


@dataclass(frozen=True)
class ModelCalls:
    """Makes the calls about one question, and keeps a step for each."""

    model: Model
    asker: Asker
    threads: Executor
    steps: list[Step] = field(default_factory=list)

    async def work(self, blocking: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        return await asyncio.wrap_future(self.threads.submit(blocking, *arguments, **options))

    async def move(self, record: str) -> ReadingsReply:
        request = Request(self.model, "readings", INSTRUCTIONS["readings"], record, READINGS_SCHEMA)
        move, reply = await self.asker.ask(request, parse_readings)
        self.steps.append(Step(request.stage, move.action, move.notes, reply.model, request.key))
        return move

    async def ruling(self, record: str) -> ReviewReply:
        request = Request(self.model, "examination", INSTRUCTIONS["examination"], record, EXAMINATION_SCHEMA)
        ruling, reply = await self.asker.ask(request, parse_review)
        self.steps.append(Step(request.stage, ruling.kind.value, ruling.reason, reply.model, request.key))
        return ruling
