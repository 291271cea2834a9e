"""The solver's four kinds of call, and how their replies are parsed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal

from rose.judging.cascade import Asker
from rose.judging.replies import reply_schema
from rose.judging.verdict import Step
from rose.probing.probes import PROBES_SCHEMA, Probe, list_in, list_schema, probes_in, text_in
from rose.providers.exchange import MalformedReply, Model, Request
from rose.providers.prices import estimate_text_tokens, estimate_tokens
from rose.providers.reply_parsing import json_object
from rose.providers.usage import is_metered

Language = Literal["sql", "python"]
_VERDICTS = ("accept", "repair", "replan", "explore")
_TEXT = {"type": "string"}


@dataclass(frozen=True, slots=True)
class Approach:
    """One plan for answering a question."""

    meaning: str
    steps: str
    tables: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Program:
    language: Language
    code: str


@dataclass(frozen=True, slots=True)
class Move:
    """A reply of any kind. What its kind has no place for is empty."""

    action: str
    notes: str
    probes: tuple[Probe, ...]
    plans: tuple[Approach, ...] = ()
    program: Program | None = None


@cache
def _instructions(stage: str, python: bool) -> str:
    languages = ["sql", *["python"] * python] if stage in ("program", "review") else []
    parts = [stage, *["answers"] * (stage != "translation"), *languages, "tools"]
    texts = [(files("rose.solving") / "prompts" / f"{part}.txt").read_text("utf-8").strip() for part in parts]
    return "\n\n".join(texts + ["Python is not available in this run: every program is in SQL."] * (not python))


def _schema(stage: str, python: bool) -> dict[str, Any]:
    program = {"language": {"type": "string", "enum": ["sql", *["python"] * python]}, "code": _TEXT}
    own: dict[str, dict[str, Any]] = {
        "plans": {"plans": list_schema("plan", meaning=_TEXT, tables={"type": "array", "items": _TEXT}, steps=_TEXT)},
        "program": program,
        "review": {"verdict": {"type": "string", "enum": list(_VERDICTS)}, "meaning": _TEXT, "steps": _TEXT, **program},
        "translation": {"sql": _TEXT},
    }
    return reply_schema(stage, notes=_TEXT, **own[stage], probes=PROBES_SCHEMA)


def _move(reply: dict[str, Any], action: str, plans: tuple[Approach, ...] = (), program: Program | None = None) -> Move:
    probes = probes_in(reply)
    if action != "accept" and not (plans or program or probes):
        raise MalformedReply("it holds neither what was asked for nor a probe")
    return Move(
        action if plans or program or action == "accept" else "explore", text_in(reply, "notes"), probes, plans, program
    )


def _approach(entry: dict[str, Any]) -> Approach:
    if not text_in(entry, "meaning"):
        raise MalformedReply("a plan has no meaning")
    return Approach(text_in(entry, "meaning"), text_in(entry, "steps"), tuple(list_in(entry, "tables", str)))


def _program(reply: dict[str, Any]) -> Program | None:
    code, language = text_in(reply, "code"), text_in(reply, "language").lower()
    if code and language not in ("sql", "python"):
        raise MalformedReply("its language is neither sql nor python")
    return Program("python" if language == "python" else "sql", code) if code else None


def _parse_plans(text: str, last: bool) -> Move:
    reply = json_object(text)
    plans = tuple(dict.fromkeys(map(_approach, list_in(reply, "plans", dict))))
    if last and not plans:
        raise MalformedReply("it holds no plan")
    return _move(reply, "plan", plans)


def _parse_program(text: str) -> Move:
    reply = json_object(text)
    return _move(reply, "write", program=_program(reply))


def _parse_review(text: str) -> Move:
    reply = json_object(text)
    if (verdict := text_in(reply, "verdict").lower()) not in _VERDICTS:
        raise MalformedReply(f"its verdict is none of {', '.join(_VERDICTS)}")
    plans = (_approach(reply),) if verdict == "replan" else ()
    return _move(reply, verdict, plans, _program(reply) if verdict in ("repair", "replan") else None)


def _parse_translation(text: str) -> Move:
    reply = json_object(text)
    return _move(reply, "translate", program=Program("sql", sql) if (sql := text_in(reply, "sql")) else None)


@dataclass
class Calls:
    """Makes one chain of calls, and counts them whether they are paid for now or were stored."""

    model: Model
    asker: Asker
    python: bool
    steps: list[Step] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0

    async def plans(self, record: str, *, last: bool) -> Move:
        return await self._ask("plans", record, partial(_parse_plans, last=last))

    async def program(self, record: str) -> Move:
        return await self._ask("program", record, _parse_program)

    async def review(self, record: str) -> Move:
        return await self._ask("review", record, _parse_review)

    async def translation(self, record: str) -> Move:
        return await self._ask("translation", record, _parse_translation)

    async def _ask(self, stage: str, record: str, parse: Callable[[str], Move]) -> Move:
        request = Request(self.model, stage, _instructions(stage, self.python), record, _schema(stage, self.python))
        move, reply = await self.asker.ask(request, parse)
        self.steps.append(Step(stage, move.action, move.notes, reply.model, request.key))
        metered = is_metered(reply)
        self.input_tokens += reply.tokens.input if metered else estimate_tokens(request)
        self.output_tokens += reply.tokens.output if metered else estimate_text_tokens(reply.text)
        return move
