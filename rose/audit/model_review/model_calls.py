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
from rose.probing.probes import PROBES_SCHEMA, Probe, list_in, list_schema, probes_in, text_in
from rose.providers.exchange import MalformedReply, Model, Request
from rose.providers.reply_parsing import json_object

MOST_READINGS = 4
_ACTIONS = ("explore", "propose", "write", "confirm")
_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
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


READINGS_SCHEMA = reply_schema(
    "readings",
    notes=_TEXT,
    action={"type": "string", "enum": list(_ACTIONS)},
    proposal=list_schema("table", table=_TEXT, columns={"type": "array", "items": _TEXT}),
    readings=list_schema("reading", meaning=_TEXT, sql=_TEXT, likelihood=_NUMBER),
    probes=PROBES_SCHEMA,
)
EXAMINATION_SCHEMA = reply_schema(
    "examination",
    analysis=_TEXT,
    reason=_TEXT,
    kind={"type": "string", "enum": [kind.value for kind in FaultKind]},
    fix=_TEXT,
    p_gold_wrong=_NUMBER,
    p_ambiguous=_NUMBER,
    probes=PROBES_SCHEMA,
)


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
    if (action := text_in(reply, "action").lower()) not in _ACTIONS:
        raise MalformedReply(f"its action is none of {', '.join(_ACTIONS)}")
    proposal: dict[str, list[str]] = {}
    for entry in list_in(reply, "proposal", dict):
        proposal.setdefault(text_in(entry, "table"), []).extend(list_in(entry, "columns", str))
    drafts = tuple(
        ProposedQuery(text_in(entry, "meaning"), text_in(entry, "sql"), _probability(entry, "likelihood"))
        for entry in list_in(reply, "readings", dict)[:MOST_READINGS]
    )
    return ReadingsReply(text_in(reply, "notes"), action, proposal, drafts, probes_in(reply))


def parse_review(text: str) -> ReviewReply:
    reply = json_object(text)
    # Servers that ignore the schema invent kinds, which is no reason to lose the probability.
    named = text_in(reply, "kind").lower() or FaultKind.NONE
    kind = next((kind for kind in FaultKind if kind == named), FaultKind.OTHER)
    chances = _probability(reply, "p_gold_wrong"), _probability(reply, "p_ambiguous")
    return ReviewReply(text_in(reply, "reason"), kind, text_in(reply, "fix"), *chances, probes_in(reply))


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
