"""The replies that the Prover and the Refuter must give, and how they are read."""

from dataclasses import dataclass
from typing import Any

from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.providers.exchange import MalformedReply
from rose.providers.reply_parsing import json_object


def reply_schema(title: str, **properties: dict[str, Any]) -> dict[str, Any]:
    """A strict JSON Schema. Models write the properties in the order given, so put the reasoning first."""
    return {
        "title": title,
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
PROVER_SCHEMA = reply_schema(
    "prover",
    expected=_TEXT,
    actual=_TEXT,
    reason=_TEXT,
    verdict={"type": "string", "enum": ["correct", "incorrect"]},
)
REFUTER_SCHEMA = reply_schema(
    "refuter",
    reason=_TEXT,
    verdict={"type": "string", "enum": ["uphold", "overturn"]},
    gold_wrong={"type": "boolean"},
    ambiguous={"type": "boolean"},
    confusable={"type": "array", "items": _TEXT},
)


@dataclass(frozen=True, slots=True)
class Opinion:
    verdict: str
    reason: str
    tags: tuple[str, ...] = ()
    confusable: tuple[str, ...] = ()

    @property
    def passes(self) -> bool:
        return self.verdict in ("correct", "uphold")


def read_prover(text: str) -> Opinion:
    reply = json_object(text)
    # Servers that ignore the schema often answer true or false. Only here is that unambiguous.
    verdict = {"true": "correct", "false": "incorrect"}.get(word := _word(reply.get("verdict")), word)
    return Opinion(_offered(verdict, PROVER_SCHEMA), str(reply.get("reason") or ""))


def read_refuter(text: str) -> Opinion:
    reply = json_object(text)
    flags = {GOLD_WRONG: reply.get("gold_wrong"), AMBIGUOUS: reply.get("ambiguous")}
    confusable = reply.get("confusable")
    return Opinion(
        _offered(_word(reply.get("verdict")), REFUTER_SCHEMA),
        str(reply.get("reason") or ""),
        tuple(tag for tag, flag in flags.items() if _word(flag) == "true"),
        tuple(map(str, confusable)) if isinstance(confusable, list) else (),
    )


def _word(value: object) -> str:
    return str(value).strip().lower()


def _offered(verdict: str, schema: dict[str, Any]) -> str:
    offered = schema["properties"]["verdict"]["enum"]
    if verdict not in offered:
        raise MalformedReply(f"its verdict is neither {offered[0]} nor {offered[1]}")
    return verdict
