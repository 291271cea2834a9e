"""The turns of a policy that knows the gold, for the supervised warm-up."""

import json

from rose.execution.database import Database
from rose.rewards.linking import links_used
from rose.rewards.tags import PAYLOADS
from rose.training.environment import SQL_TOOL


def demonstration(gold: str, database: Database) -> list[str] | None:
    """Lists the tables, reads those that the gold needs, proposes, tries and confirms. None if it reads no table."""
    if not (links := links_used(gold, database.schema, database.dialect)):
        return None
    columns = {
        table: sorted(name.removeprefix(f"{table}.") for name in links.columns if name.startswith(f"{table}."))
        for table in sorted(links.tables)
    }
    return [
        _turn("Tables", "explore_schema", _json(name="list_tables")),
        *(_turn("Columns", "explore_schema", _json(name="list_columns", arguments={"table": t})) for t in columns),
        _turn("Enough", "propose_schema", _json(tables=list(columns), columns=columns)),
        _turn("Try", "generate_sql", _json(name=SQL_TOOL, arguments={"sql": gold})),
        _turn("Done", "confirm_answer", gold),
    ]


def _turn(thought: str, action: str, payload: str) -> str:
    return f"<think>{thought}</think><action>{action}</action><{PAYLOADS[action]}>{payload}</{PAYLOADS[action]}>"


def _json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
