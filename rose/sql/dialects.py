"""Finds a dialect by name. One for which ROSE has no engine is described from what sqlglot knows of it."""

import re
from functools import cache

import sqlglot
from sqlglot.dialects import Dialects

from rose.engines import COMMON_TOKENS, Dialect, dialects
from rose.errors import InputError
from rose.phrases import shown

STANDARD = "sql"


class _WithoutEngine(Dialect):
    def __post_init__(self) -> None:
        """It is not registered, since nothing can run it."""


@cache
def dialect_named(name: str | None) -> Dialect:
    """By default standard SQL."""
    wanted = re.sub(r"[\s_-]", "", (name or STANDARD).lower())
    for dialect in dialects():
        if wanted in (dialect.name, dialect.grammar, *dialect.schemes):
            return dialect
    grammars = {each.value or STANDARD: each.value for each in Dialects}
    if wanted not in grammars:
        known = ", ".join(sorted({*grammars, *(dialect.name for dialect in dialects())}))
        raise InputError(f"{shown(name)} is no dialect", source="--dialect", mend=f"Choose from {known}.")
    return _described(wanted, grammars[wanted])


def _described(name: str, grammar: str) -> Dialect:
    known = sqlglot.Dialect.get_or_raise(grammar)
    tokenizer = known.tokenizer_class
    strings, names, comments = map(_marks, (tokenizer.QUOTES, tokenizer.IDENTIFIERS, tokenizer.COMMENTS))
    escapes = "\\" in tokenizer.STRING_ESCAPES
    texts = {start: _quoted(start, end, escapes) for start, end in strings.items()}
    quoted = {start: _quoted(start, end, False) for start, end in names.items()}
    lines = [rf"{re.escape(start)}[^\n\r]*" for start, end in comments.items() if start == end]
    tokens = {
        "blank": "|".join([r"\s+", *lines, r"/\*.*?(?:\*/|\Z)"]),
        "string": "|".join(texts[start] for start in sorted(texts, key=len, reverse=True) if start != '"'),
        "quoted": "|".join(pattern for start, pattern in quoted.items() if start != '"'),
        **COMMON_TOKENS,
        "double": texts.get('"', COMMON_TOKENS["double"]),
        "symbol": r"::|:=|=>|->>|->|<=>|\|\||&&|<<|>>|<=|>=|<>|!=|==|.",
    }
    return _WithoutEngine(
        name=name,
        title=name,
        grammar=grammar,
        tokens={kind: pattern for kind, pattern in tokens.items() if pattern},
        fence_tags=(name,),
        quote_mark="`" if "`" in names and '"' not in names else '"',
        # Nothing is known of it that would make it safe to change a name's letter case.
        identifier_case="kept",
        integer_division=known.TYPED_DIVISION,
    )


def _marks(given: list[str | tuple[str, str]] | list[str]) -> dict[str, str]:
    """Each opening mark with its closing one."""
    return dict((each, each) if isinstance(each, str) else each for each in given)


def _quoted(start: str, end: str, escapes: bool) -> str:
    start, end = re.escape(start), re.escape(end)
    backslash = r"\\.|" * escapes
    return rf"{start}(?:{backslash}{end}{end}|(?!{end}).)*+{end}"
