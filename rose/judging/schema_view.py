"""The part of a schema that a judge needs, in few tokens."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache

from rose.analysis.side import Side
from rose.phrases import one_line, shorten
from rose.sql.canonical import quote
from rose.sql.schema import Column, Relation, Schema, fold

_LARGE_SCHEMA = 30  # tables
_NOTE_CHARACTERS = 160
_NAME_LIST_CHARACTERS = 400
_COMMON_WORDS = """the and for are was what which who how many much all any with that have has their from
    list give show find each refer number"""


@lru_cache(maxsize=32_768)  # every case ranks the same names
def words(text: str) -> frozenset[str]:
    """Crude stems of the words in a question, or in a snake_case or camelCase name."""
    found = (word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text))
    return frozenset(re.sub(r"(ies|es|s|e|y)$", "", word) for word in found if len(word) > 2) - _COMMON_STEMS


_COMMON_STEMS = {re.sub(r"(ies|es|s|e|y)$", "", word) for word in _COMMON_WORDS.split()}


def show_schema(schema: Schema, sides: list[Side], asked: str, *, spare_characters: int) -> str:
    """The tables that the queries read, then as many others as fit, the likeliest first."""
    asked_words = words(asked)
    named = {fold(token.name) for side in sides if side.query for token in side.query.tokens}
    used = list(dict.fromkeys(relation for side in sides for relation in side.relations))
    near = {other.name for relation in used for other in schema.neighbours(relation)}

    if len(schema.relations) > _LARGE_SCHEMA:
        near |= look_alikes(schema, used)
        spare_characters *= 3

    def relevance(relation: Relation) -> float:
        by_column = asked_words & words(" ".join(column.name for column in relation.columns))
        return 2 * len(asked_words & words(relation.name)) + len(by_column) + 1.5 * (relation.name in near)

    lines = [_show_relation(relation, named) for relation in used]
    shown, left_out = list(used), []
    for relation in sorted((r for r in schema.relations.values() if r not in used), key=relevance, reverse=True):
        line = _show_relation(relation, set())
        if len(line) <= spare_characters:
            spare_characters -= len(line)
            lines.append(line)
            shown.append(relation)
        else:
            left_out.append(quote(relation.name))
    if left_out:
        lines.append(shorten(f"Other tables: {', '.join(left_out)}", _NAME_LIST_CHARACTERS))
    lines += _notes(shown, used, named, asked_words)
    return "\n".join(map(one_line, lines))


def look_alikes(schema: Schema, used: list[Relation]) -> set[str]:
    """Tables that could be taken for one of those used: half their name or half their columns are the same."""

    def alike(one: Set[str], other: Set[str]) -> bool:
        return 2 * len(one & other) >= len(one | other) > 0

    def traits(relation: Relation) -> tuple[Set[str], Set[str]]:
        return words(relation.name), {fold(column.name) for column in relation.columns}

    known = list(map(traits, used))
    return {r.name for r in schema.relations.values() if any(any(map(alike, traits(r), each)) for each in known)}


def _show_relation(relation: Relation, named: set[str]) -> str:
    columns = (show_column(c, typed=fold(c.name) in named and not c.references) for c in relation.columns)
    return f"{quote(relation.name)}({', '.join(columns)})"


def show_column(column: Column, *, typed: bool = True) -> str:
    text = quote(column.name)
    if column.type and typed:
        text += " " + column.type.partition("(")[0].lower()
    if column.primary:
        text += " PK"
    if column.references:
        text += " -> " + ".".join(quote(name) for name in column.references if name)
    return text


def adds_words(relation: Relation, column: Column) -> bool:
    """Whether a column's description says more than its name does."""
    return bool(words(column.description) - words(f"{relation.name} {column.name} unique identifier identifying"))


def _notes(shown: list[Relation], used: list[Relation], named: set[str], asked: Set[str]) -> Iterable[str]:
    """Descriptions of the columns that the queries name, then of those that the question seems to."""
    ranked = []
    described = ((r, c) for r in shown for c in r.columns if adds_words(r, c) or re.search(r"\d", c.description))
    for relation, column in described:
        in_query = relation in used and fold(column.name) in named and not column.references
        overlap = len(asked & (words(column.name) | words(column.description[:60])) - words(relation.name))
        if in_query or overlap:
            note = shorten(column.description, _NOTE_CHARACTERS)
            ranked.append((in_query, overlap, f"- {relation.name}.{column.name}: {note}"))
    ranked.sort(key=lambda entry: entry[:2], reverse=True)
    most = min(12, sum(in_query for in_query, _, _ in ranked) + 3)
    return [line for _, _, line in ranked[:most]]
