"""Parses a piece of SQL once, and says which of its statements are permitted."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import Any, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from rose.engines import Dialect
from rose.engines.driver import TablePath
from rose.sql.schema import fold
from rose.sql.tokens import tokenize

# sqlglot logs the SQL that it does not understand; here the database decides what is valid.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


Node = TypeVar("Node", bound=exp.Expr)
_WRAPPERS = {"begin", "start", "commit", "end"}
_OTHER_STARTS = (
    *("attach", "copy", "desc", "describe", "explain", "pragma", "set", "show", "use", "vacuum"),
    *("savepoint", "rollback", "lock", "prepare", "declare", *_WRAPPERS),
)


class Query:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect
        self.tokens = tokenize(text, dialect)
        self._found: dict[object, list[Any]] = {}

    @property
    def refusal(self) -> str | None:
        """Why this is not one permitted statement. The engine's own guard stands behind this."""
        if any(token.text == ";" for token in self.tokens):
            return "holds several statements, and only one is permitted"
        first = self.tokens[0]
        if fold(first.text) not in self.dialect.query_starts:
            return f"starts with {first.text[:30]!r}, and only a SELECT statement is permitted"
        if self.dialect.not_in_query:
            words = ("?" if token.kind in ("string", "double", "quoted") else token.text for token in self.tokens)
            if found := re.search(self.dialect.not_in_query, fold(" ".join(words))):
                return f"holds {found[0].strip()[:30].upper()}, and only one plain SELECT statement is permitted"
        return None

    @property
    def is_sql(self) -> bool:
        """Whether it starts as some statement does, permitted or not."""
        return fold(self.tokens[0].text) in statement_starts(self.dialect)

    @property
    def statement(self) -> str:
        """The text as written, from its first token to its last."""
        return self.text[self.tokens[0].start : self.tokens[-1].start + len(self.tokens[-1].text)]

    @cached_property
    def tree(self) -> exp.Expr | None:
        """sqlglot's syntax tree, whose positions are those of `tokens`. It is shared, so change only a copy."""
        parts: list[str] = []
        end = 0
        for token in self.tokens:
            parts += " " * (token.start - end), token.text
            end = token.start + len(token.text)
        try:
            return sqlglot.parse_one("".join(parts), read=self.dialect.grammar)
        except (SqlglotError, RecursionError, ValueError, IndexError):
            return None

    def find_all(self, *kinds: type[Node]) -> list[Node]:
        """As the tree's own `find_all`, but walking it only once, however many checks look."""
        if kinds not in self._found:
            self._found[kinds] = [node for node in self._nodes if isinstance(node, kinds)]
        return list(self._found[kinds])

    def paths(self, items: Iterable[exp.Expr]) -> Iterator[TablePath]:
        """The names of those items of FROM that may be stored tables, in the letter case that the engine gives them."""
        for item in items:
            if isinstance(item, exp.Table) and item.name and not common_table(item):
                parts = (part for part in item.parts if isinstance(part, exp.Identifier))
                yield tuple(as_stored(part.name, part.quoted, self.dialect) for part in parts)

    def dotted_names(self) -> list[TablePath]:
        """Each name with the qualifiers before it, for SQL that cannot be parsed. Most are no table's."""
        names: list[TablePath] = []
        for before, token in pairwise([None, *self.tokens]):
            if token and token.kind in ("word", "double", "quoted"):
                name = as_stored(token.name, token.kind != "word", self.dialect)
                names.append((*names.pop(), name) if names and before and before.text == "." else (name,))
        return names

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        return list(self.tree.walk()) if self.tree else []


@lru_cache(maxsize=4096)
def as_stored(name: str, quoted: bool, dialect: Dialect) -> str:
    """A name in the letter case that the engine gives it."""
    if quoted or dialect.identifier_case != "folded":
        return name
    return sqlglot.Dialect.get_or_raise(dialect.grammar).normalize_identifier(exp.to_identifier(name, False)).name


def quoted_name(parts: Iterable[str], dialect: Dialect) -> str:
    """A name from the catalog, as SQL."""
    return ".".join(exp.to_identifier(part, quoted=True).sql(dialect.grammar) for part in parts)


def spelt(template: str, dialect: Dialect, **parts: str) -> str:
    """ROSE's own SQL as the dialect spells it, such as TOP for LIMIT. Each {name} takes SQL in that spelling."""
    return re.sub(r"rose_blank_(\w+)", lambda blank: parts[blank[1]], _translated(template, dialect.grammar))


@lru_cache(maxsize=256)
def _translated(template: str, grammar: str) -> str:
    return sqlglot.parse_one(re.sub(r"\{(\w+)\}", r"rose_blank_\1", template), read=grammar).sql(grammar)


def common_table(table: exp.Expr) -> exp.CTE | None:
    """The WITH query that an item of FROM names. It hides a stored table of the same name."""
    if not isinstance(table, exp.Table) or table.db:
        return None
    inside, node = [], table.parent
    while node is not None:
        inside.append(id(node))
        if common := node.args.get("with_"):
            for definition in common.expressions:
                if id(definition) in inside and not common.args.get("recursive"):
                    break
                if fold(definition.alias) == fold(table.name):
                    return definition  # type: ignore[no-any-return]
        node = node.parent
    return None


def statement_starts(dialect: Dialect) -> tuple[str, ...]:
    """The first words of statements, permitted or not."""
    return *dialect.query_starts, *dialect.write_starts, *_OTHER_STARTS


def split_statements(query: Query) -> list[str]:
    """Splits the SQL of a write task into statements, and leaves out any BEGIN and COMMIT."""
    statements, start, depth = [], None, 0
    for is_semicolon, group in groupby(query.tokens, lambda token: token.text == ";"):
        if is_semicolon:
            continue
        tokens = list(group)
        start = tokens[0].start if start is None else start
        text = query.text[start : tokens[-1].start + len(tokens[-1].text)]
        depth = _open_bodies([fold(token.text) for token in tokens], depth)
        if tokens[-1] is query.tokens[-1] or (not depth and query.dialect.is_complete(text)):
            if _first_word(text, query.dialect) not in _WRAPPERS:
                statements.append(text)
            start = None
    # What is left open is the engine's to refuse.
    return statements if start is None else [*statements, text]


def _open_bodies(words: list[str], depth: int) -> int:
    """How many brackets and blocks are open after these words. A rule's actions and BEGIN ATOMIC hold semicolons."""
    for pair in pairwise(["", *words]):
        if pair[1] == "(" or pair == ("begin", "atomic") or (depth and pair[1] == "case" and pair[0] != "."):
            depth += 1
        elif depth and (pair[1] == ")" or (pair[1] == "end" and pair[0] != ".")):
            depth -= 1
    return depth


def write_refusal(statements: list[str], dialect: Dialect) -> str | None:
    words = (_first_word(text, dialect) for text in statements)
    refused = next((word for word in words if word not in dialect.write_starts), None)
    return refused and f"holds a {refused[:30].upper()} statement, which a write task does not permit"


def _first_word(statement: str, dialect: Dialect) -> str:
    return fold(Query(statement[:200], dialect).tokens[0].text)
