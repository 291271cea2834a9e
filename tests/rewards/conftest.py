import json

import pytest


def _turn(action, payload, content):
    return {
        "role": "assistant",
        "content": f"<think>Next.</think>\n<action>{action}</action>\n<{payload}>{content}</{payload}>",
    }


@pytest.fixture(scope="session")
def rollout():
    """Writes the four phases as messages."""

    def write(sql, columns, told="1 row", fence="```"):
        def call(query):
            return json.dumps({"name": "execute_sql_query", "arguments": {"db_id": "any", "sql": query}})

        return [
            _turn("explore_schema", "tool_call", call("SELECT sql FROM sqlite_master")),
            {"role": "user", "content": "CREATE TABLE ..."},
            _turn("propose_schema", "schema", json.dumps({"tables": list(columns), "columns": columns, "joins": []})),
            {"role": "user", "content": "Schema acknowledged."},
            _turn("generate_sql", "tool_call", call(sql)),
            {"role": "user", "content": told},
            _turn("confirm_answer", "answer", f"{fence}sql\n{sql}\n{fence}"),
        ]

    return write
