"""Splits the SQL of a write task into the statements that may run on a copy."""

import sqlite3
from itertools import groupby

from rose.sql.query import Query
from rose.sql.schema import fold

# The copy's own transaction must stay open, and nothing may reach beyond the copy.
_PERMITTED = {"select", "with", "values", "(", "insert", "update", "delete", "replace", "merge", "truncate"}
_PERMITTED |= {"create", "alter", "drop", "comment", "do", "call", "refresh", "grant", "revoke", "analyze", "reindex"}
_WRAPPERS = {"begin", "start", "commit", "end"}


def split_statements(query: Query) -> list[str]:
    """Without any BEGIN and COMMIT round them."""
    statements, start = [], None
    for is_semicolon, group in groupby(query.tokens, lambda token: token.text == ";"):
        if is_semicolon:
            continue
        tokens = list(group)
        start = tokens[0].start if start is None else start
        text = query.text[start : tokens[-1].start + len(tokens[-1].text)]
        # A SQLite trigger holds semicolons of its own.
        if query.dialect != "sqlite" or tokens[-1] is query.tokens[-1] or _is_whole(text):
            if first_word(text, query.dialect) not in _WRAPPERS:
                statements.append(text)
            start = None
    return statements


def write_refusal(statements: list[str], dialect: str) -> str | None:
    refused = next((word for text in statements if (word := first_word(text, dialect)) not in _PERMITTED), None)
    return refused and f"holds a {refused[:30].upper()} statement, which a write task does not permit"


def first_word(statement: str, dialect: str) -> str:
    return fold(Query(statement[:200], dialect).tokens[0].text)


def _is_whole(text: str) -> bool:
    return "\0" in text or sqlite3.complete_statement(f"{text};")
