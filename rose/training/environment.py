"""One episode of TRUST-SQL's four phases, on a database whose schema the policy has to find out."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rose.analysis.preview import show_cell
from rose.analysis.side import Side
from rose.cases import Case, Cell, Table
from rose.errors import InputError
from rose.execution.database import Database
from rose.limits import Limits
from rose.phrases import counted, one_line, shorten
from rose.probing.probes import TOOLS, probes_in
from rose.probing.tools import Tools
from rose.rewards.linking import links_named
from rose.rewards.tags import PAYLOADS
from rose.rewards.turn_reading import Turn

Message = dict[str, str]
SQL_TOOL = "execute_sql_query"
QUERY_LIMITS = Limits(timeout_seconds=10)
_INSTRUCTIONS = f"""Answer with a {{dialect}} query. First find out the schema.
Each turn has a <think>, an <action> and its payload:
explore_schema: <tool_call> for metadata
propose_schema: <schema> of the tables and columns needed
generate_sql: <tool_call> to try a query
confirm_answer: <answer> with the SQL
Tools: list_tables(), list_columns(table), distinct_values(table, column), {SQL_TOOL}(sql)"""
_PRAGMA = re.compile(r"\s*PRAGMA\s+(?:main\.)?(\w+)\s*+(?:\(([^;]*)\))?[\s;]*", re.IGNORECASE)
# What would pass for a tag of the protocol, or for a chat template's marker.
_MARKUP = re.compile(r"<(?=/?(?:think|action|tool_call|tool_response|schema|answer)\b|\|)", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class EpisodeLimits:
    turns: int = 10
    rows: int = 100
    observation_characters: int = 4_096  # the protocol's 1,024 tokens, at four characters each
    query: Limits = QUERY_LIMITS


PROTOCOL_LIMITS = EpisodeLimits()


class Environment:
    """What the policy does wrong is told to it. Trouble with the database is raised, and so is never rewarded."""

    def __init__(
        self, database: Database, limits: EpisodeLimits = PROTOCOL_LIMITS, now: datetime | None = None
    ) -> None:
        self._database, self._limits = database, limits
        self._now = now or datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        self._tools = Tools(database, self._run)
        self.transcript: list[Message] = []  # the turns and observations, as `Rewarder.group` takes a rollout
        self.done = True

    def reset(self, case: Case) -> list[Message]:
        """Starts an episode, and gives its prompt."""
        self.transcript, self.done = [], False
        dialogue = [f"{speaker}: {text}" for speaker, text in case.context.dialogue]
        asked = [*case.context.documents, *dialogue, case.question, case.evidence and f"Hint: {case.evidence}"]
        return [
            {"role": "system", "content": _INSTRUCTIONS.format(dialect=self._database.dialect.name)},
            {"role": "user", "content": "\n".join(filter(None, asked))},
        ]

    def step(self, text: str) -> str | None:
        """The observation after a turn, or None if the episode ends with it."""
        if self.done:
            raise InputError("no episode is under way", mend="Start one with reset.")
        told = self._observe(Turn(text))
        self.transcript.append({"role": "assistant", "content": text})
        if told is None or len(self.transcript) // 2 + 1 >= self._limits.turns:
            self.done = True
            return None
        told = shorten(_MARKUP.sub("&lt;", told), self._limits.observation_characters)
        self.transcript.append({"role": "user", "content": told})
        return told

    def _observe(self, turn: Turn) -> str | None:
        if turn.fault:
            return "Invalid format: give one thought, one of the four actions, and that action's payload."
        (action,) = turn.contents("action")
        if action == "confirm_answer":
            return None
        payload = _parsed(turn.contents(PAYLOADS[action])[-1])
        if action != "propose_schema":
            return self._call(payload)
        return "Noted." if links_named(payload) else "Invalid format: a proposal is JSON with tables and columns."

    def _call(self, call: dict[str, Any]) -> str:
        name, arguments = call.get("name"), call.get("arguments", {})
        if name not in (SQL_TOOL, *TOOLS) or not isinstance(arguments, dict):
            return "Invalid format: a call is JSON with the name of a tool and its arguments."
        if name not in (SQL_TOOL, "run_sql"):
            (probe,) = probes_in({"probes": [arguments | {"tool": name}]})
            return self._tools.find(probe).text
        if not isinstance(sql := arguments.get("sql", arguments.get("text")), str):
            return "Invalid format: the argument sql is missing."
        side = self._run(_as_select(sql))
        return f"Error: the query {one_line(side.failure.message)}" if side.failure else self._rows(side.table)

    def _run(self, sql: str) -> Side:
        return Side(sql, self._database, self._limits.query, self._now)

    def _rows(self, table: Table) -> str:
        """A number starts each line, so that no stored text can pass for a report of an error."""
        rows = table.rows[: self._limits.rows]
        size = counted(len(table.rows), "row") + (f", the first {len(rows):,} shown" * (len(rows) < len(table.rows)))
        lines = [(size, *table.columns), *((number, *row) for number, row in enumerate(rows, 1))]
        return "\n".join("\t".join(map(self._cell, line)) for line in lines)

    def _cell(self, cell: Cell) -> str:
        if not isinstance(cell, str):
            return show_cell(cell)
        return one_line(re.sub(r"[\t\r\n]\s*", " ", cell[: self._limits.observation_characters]))


def _parsed(payload: str) -> dict[str, Any]:
    try:
        value = json.loads(payload)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _as_select(sql: str) -> str:
    """The sandbox takes only queries. A PRAGMA that reports is also a table function, which it can vet."""
    if not (pragma := _PRAGMA.fullmatch(sql)):
        return sql
    name = (pragma[2] or "").strip().strip("\"'`[]").replace("'", "''")
    argument = f"'{name}'" if name else ""
    return f"SELECT * FROM pragma_{pragma[1].lower()}({argument})"
