"""Takes SQL out of a Markdown fence, and splits it into tokens exactly as its engine does.

sqlglot's tokenizer also knows nested and template comments, so code that the engine runs could hide
from the judge inside what sqlglot takes for a comment.
"""

import re
from functools import cache
from typing import NamedTuple

from rose.engines import Dialect, dialects
from rose.engines.sqlite import SQLITE

_STARTS_AS_SQL = re.compile(r"\s*(?:(?:select|with|values)\b|--|/\*)", re.IGNORECASE)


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
    tokens, start = [], 0
    while start < len(sql):
        for match in _pattern(tuple(dialect.tokens.items())).finditer(sql, start):
            start = match.end()
            if match.lastgroup == "nested":
                start = _end_of_nested_comment(sql, match.start())
                break
            if match.lastgroup != "blank":
                tokens.append(Token(match.lastgroup or "", match.group(), match.start()))
    kept = [index for index, token in enumerate(tokens) if token.text != ";"]
    return tokens[kept[0] : kept[-1] + 1] if kept else []


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def unfence(text: str) -> str | None:
    """The content of the text's one fenced block, or None if that is not what the text is."""
    opening = re.search(r"`{3,}", text)
    parts = re.split(f"{opening[0]}(?!`)", text) if opening else []
    # In text that starts as SQL, backticks belong to a literal or a name.
    if len(parts) not in (2, 3) or _STARTS_AS_SQL.match(parts[0]):
        return None
    tags = "|".join(tag for dialect in dialects() for tag in dialect.fence_tags)
    language = re.match(rf"[ \t]*(?:sql|text|{tags})\b", parts[1], re.IGNORECASE)
    return parts[1][language.end() if language else 0 :].strip()
