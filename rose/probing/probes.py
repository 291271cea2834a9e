"""A call of a tool, as a model writes it in its reply."""

from dataclasses import dataclass
from typing import Any

from rose.judging.replies import reply_schema
from rose.providers.exchange import MalformedReply

TOOLS = ("list_tables", "list_columns", "distinct_values", "find_rows", "run_sql")
MOST_PROBES = 6
_LAST_PAGE = 1_000_000  # keeps an OFFSET within an integer
_TEXT, _TOOL = {"type": "string"}, {"type": "string", "enum": list(TOOLS)}


@dataclass(frozen=True, slots=True)
class Probe:
    tool: str
    table: str = ""
    column: str = ""
    text: str = ""
    page: int = 1


def list_schema(title: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": reply_schema(title, **properties)}


PROBES_SCHEMA = list_schema("probe", tool=_TOOL, table=_TEXT, column=_TEXT, text=_TEXT, page={"type": "integer"})


def probes_in(reply: dict[str, Any]) -> tuple[Probe, ...]:
    return tuple(map(_probe, list_in(reply, "probes", dict)[:MOST_PROBES]))


def _probe(entry: dict[str, Any]) -> Probe:
    page = min(max(asked, 1), _LAST_PAGE) if isinstance(asked := entry.get("page"), int) else 1
    tool, table, column, text = (text_in(entry, name) for name in ("tool", "table", "column", "text"))
    return Probe(tool, table, column, text, page)


def text_in(entry: dict[str, Any], name: str) -> str:
    return str(entry.get(name) or "").strip()


def list_in(entry: dict[str, Any], name: str, of: type) -> list[Any]:
    found = entry.get(name) or []
    if not isinstance(found, list) or not all(isinstance(item, of) for item in found):
        raise MalformedReply(
            f"its {name} field is not a list of { {dict: 'objects', int: 'numbers'}.get(of, 'names') }"
        )
    return found
