"""The two replies of the auditing model, and how they are read."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rose.judging.replies import reply_schema
from rose.providers.replies import json_object
from rose.providers.requests import MalformedReply

MOST_PROBES = 6
MOST_READINGS = 4
_LAST_PAGE = 1_000_000  # keeps an OFFSET within an integer
TOOLS = ("list_tables", "list_columns", "distinct_values", "find_rows", "run_sql")
_ACTIONS = ("explore", "propose", "write", "confirm")


class Kind(StrEnum):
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


_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_PROBES = _list_of(
    "probe",
    tool={"type": "string", "enum": list(TOOLS)},
    table=_TEXT,
    column=_TEXT,
    text=_TEXT,
    page={"type": "integer"},
)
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
    kind={"type": "string", "enum": [kind.value for kind in Kind]},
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
class Draft:
    """A reading of the question, before its query is run."""

    meaning: str
    sql: str
    likelihood: float


@dataclass(frozen=True, slots=True)
class Move:
    """A reply in the blind phase."""

    notes: str
    action: str
    proposal: dict[str, list[str]]  # columns, by table
    drafts: tuple[Draft, ...]
    probes: tuple[Probe, ...]


@dataclass(frozen=True, slots=True)
class Ruling:
    """A reply in the examination."""

    reason: str
    kind: Kind
    fix: str
    p_gold_wrong: float
    p_ambiguous: float
    probes: tuple[Probe, ...]


def read_move(text: str) -> Move:
    reply = json_object(text)
    if (action := _text(reply, "action").lower()) not in _ACTIONS:
        raise MalformedReply(f"its action is none of {', '.join(_ACTIONS)}")
    proposal: dict[str, list[str]] = {}
    for entry in _list(reply, "proposal", dict):
        proposal.setdefault(_text(entry, "table"), []).extend(_list(entry, "columns", str))
    drafts = tuple(
        Draft(_text(entry, "meaning"), _text(entry, "sql"), _probability(entry, "likelihood"))
        for entry in _list(reply, "readings", dict)[:MOST_READINGS]
    )
    return Move(_text(reply, "notes"), action, proposal, drafts, _probes(reply))


def read_ruling(text: str) -> Ruling:
    reply = json_object(text)
    # Servers that ignore the schema invent kinds, which is no reason to lose the probability.
    kind = next((kind for kind in Kind if kind == (_text(reply, "kind").lower() or Kind.NONE)), Kind.OTHER)
    chances = _probability(reply, "p_gold_wrong"), _probability(reply, "p_ambiguous")
    return Ruling(_text(reply, "reason"), kind, _text(reply, "fix"), *chances, _probes(reply))


def _probes(reply: dict[str, Any]) -> tuple[Probe, ...]:
    return tuple(
        Probe(
            _text(entry, "tool"),
            _text(entry, "table"),
            _text(entry, "column"),
            _text(entry, "text"),
            min(max(page, 1), _LAST_PAGE) if isinstance(page := entry.get("page"), int) else 1,
        )
        for entry in _list(reply, "probes", dict)[:MOST_PROBES]
    )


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
