"""Splits SQL into tokens exactly as its engine does.

sqlglot's tokenizer also knows nested and template comments, so code that the engine runs could hide
from the judge inside what sqlglot takes for a comment.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rose.engines import Dialect
from rose.engines.sqlite import SQLITE


@cache
def _pattern(kinds: tuple[tuple[str, str], ...]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{text})" for kind, text in kinds), re.DOTALL)


class Token(NamedTuple):
    kind: str  # word, number, string, symbol, double (in double quotes) or quoted (in other quotes)
    text: str
    start: int

    @property
    def name(self) -> str:
        """The text without its quotes."""
        if self.kind in ("string", "double", "quoted"):
            quote = self.text[-1]
            return self.text[1:-1].replace(quote * 2, quote)
        return self.text


def tokenize(sql: str, dialect: Dialect = SQLITE) -> list[Token]:
    """The tokens without white space, comments, or semicolons at either end."""
    tokens = list(scan(sql, dialect))
    kept = [index for index, token in enumerate(tokens) if token.text != ";"]
    return tokens[kept[0] : kept[-1] + 1] if kept else []


def scan(sql: str, dialect: Dialect, start: int = 0) -> Iterator[Token]:
    """The tokens from `start` on, semicolons included, for a reader that may stop early."""
    while start < len(sql):
        for match in _pattern(tuple(dialect.tokens.items())).finditer(sql, start):
            start = match.end()
            if match.lastgroup == "nested":
                start = _end_of_nested_comment(sql, match.start())
                break
            if match.lastgroup != "blank":
                yield Token(match.lastgroup or "", match.group(), match.start())


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
