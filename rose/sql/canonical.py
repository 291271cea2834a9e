"""The one spelling of a query that judges see, so that equivalent spellings share a verdict.

It is built token by token. Generating it from sqlglot's tree would merge queries that differ:
CAST(x AS NUMERIC) and CAST(x AS REAL) come out the same.
"""

import re

from rose.engines import Dialect
from rose.sql.aliases import plain_aliases
from rose.sql.query import Query
from rose.sql.schema import Schema, fold
from rose.sql.tokens import Token

_SYNONYMS = {"<>": "!=", "==": "="}
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Words that mean something else once their quotes are gone.
_RESERVED = frozenset(
    """add all alter and as asc autoincrement between by case cast check collate commit constraint create cross
    current_date current_time current_timestamp default deferrable delete desc distinct drop else end escape
    except exists false filter foreign from full glob group having in index inner insert intersect into is isnull
    join left like limit match natural not nothing notnull null offset on or order outer over primary raise
    recursive references regexp returning right select set table then to transaction true union unique update
    using values when where window with""".split()  # noqa: SIM905
)
_CALLED = {"cast", "left", "right", "like", "glob"}


def quote(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and fold(name) not in _RESERVED:
        return name
    return "`" + name.replace("`", "``") + "`"


def canonical(query: Query, schema: Schema) -> str:
    """One line, with no comments, one letter case and numbered aliases."""
    if query.dialect.identifier_case != "ignored" or query.dialect.aliases_are_data:
        return _joined([_cautious_spelling(token, query.dialect) for token in query.tokens])
    names, definitions = plain_aliases(query, schema)
    words: list[str] = []
    following = [fold(token.text) for token in query.tokens[1:]] + [""]
    for token, after in zip(query.tokens, following, strict=True):
        if token.start in definitions:
            if words[-1] != "AS":
                words.append("AS")
            if names.get(token.start) == "":
                words.pop()
                continue
        word = names.get(token.start) or _spelling(token, after, schema)
        if not (word in ("INNER", "OUTER") and after == "join" and words[-1] != "."):
            words.append(word)
    return _joined(words)


def _spelling(token: Token, after: str, schema: Schema) -> str:
    if token.kind not in ("word", "quoted"):
        return _SYNONYMS.get(token.text, token.text)
    name = fold(token.name)
    if token.kind == "quoted":
        return quote(schema.spellings.get(name, name))
    if after != "(" and name not in _RESERVED and name in schema.spellings:
        return schema.spellings[name]
    return name.upper() if name.isascii() else name


def _cautious_spelling(token: Token, dialect: Dialect) -> str:
    """Changes only letter case, for engines on which another alias or other quotes could change the result."""
    if token.kind != "word":
        return token.text
    name = fold(token.text)
    return name.upper() if name in _RESERVED else token.text if dialect.identifier_case == "kept" else name


def _joined(words: list[str]) -> str:
    parts, before = [], "("
    for word in words:
        name = fold(before)
        call = word == "(" and name.isidentifier() and (name not in _RESERVED or name in _CALLED)
        tight = call or before in ("(", ".") or word in (")", ",", ".")
        parts.append(word if tight else f" {word}")
        before = word
    return "".join(parts)
