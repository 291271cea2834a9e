"""One piece of SQL, read once."""

import logging
from functools import cached_property
from typing import TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from rose.sql.schema import fold
from rose.sql.tokens import tokenize

# sqlglot logs the SQL that it does not understand; here the database decides what is valid.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


Node = TypeVar("Node", bound=exp.Expr)


class Query:
    def __init__(self, text: str, dialect: str) -> None:
        self.text = text
        self.dialect = dialect
        self.tokens = tokenize(text, dialect)

    @property
    def refusal(self) -> str | None:
        """Why this is not one permitted statement. The engine's own guard stands behind this."""
        if any(token.text == ";" for token in self.tokens):
            return "holds several statements, and only one is permitted"
        first = self.tokens[0]
        if fold(first.text) not in ("select", "with", "values", "(", *["from"] * (self.dialect == "duckdb")):
            return f"starts with {first.text[:30]!r}, and only a SELECT statement is permitted"
        return None

    @property
    def statement(self) -> str:
        """The text as written, from its first token to its last."""
        return self.text[self.tokens[0].start : self.tokens[-1].start + len(self.tokens[-1].text)]

    @cached_property
    def tree(self) -> exp.Expr | None:
        """sqlglot's reading, whose positions are those of `tokens`. Shared, so copy before changing it."""
        parts: list[str] = []
        end = 0
        for token in self.tokens:
            parts += " " * (token.start - end), token.text
            end = token.start + len(token.text)
        try:
            return sqlglot.parse_one("".join(parts), read=self.dialect)
        except (SqlglotError, RecursionError, ValueError, IndexError):
            return None

    def find_all(self, *kinds: type[Node]) -> list[Node]:
        """As the tree's own `find_all`, but walking it only once, however many checks look."""
        return [node for node in self._nodes if isinstance(node, kinds)]

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        return list(self.tree.walk()) if self.tree else []
