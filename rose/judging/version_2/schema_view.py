"""The tables that a judge needs: those that the queries read, in full, and then the likeliest others."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from rose.analysis.side import Side
from rose.execution.database import Database
from rose.judging.schema_view import adds_words, look_alikes, show_column, words
from rose.phrases import one_line, shorten
from rose.sql.canonical import quote
from rose.sql.schema import Column, Relation, Schema, fold

_LARGE_SCHEMA, _MOST_FETCHED = 30, 12  # tables
_MOST_COLUMNS, _MOST_NOTES = 80, 14
_COMMENT_CHARACTERS, _NOTE_CHARACTERS, _VIEW_CHARACTERS, _NAME_LIST_CHARACTERS = 400, 160, 1500, 300
_SHORT_TYPES = {"character varying": "varchar", " without time zone": "", " with time zone": "tz", " precision": ""}


def show_tables(
    database: Database, sides: Sequence[Side], asked: str, spare_characters: int, spare_notes: int
) -> list[str]:
    """What is spare goes to tables and columns that no query names."""
    schema, asked_words = database.schema, words(asked)
    named = {fold(token.name) for side in sides if side.query for token in side.query.tokens}
    used = list({table.name: table for side in sides for table in side.tables}.values())
    name_characters = max(_NAME_LIST_CHARACTERS, spare_characters // 2)
    if len(schema.names) > _LARGE_SCHEMA:
        spare_characters = max(spare_characters, min(2 * spare_characters, 1400))
    lines = [_heading(table, named, asked_words, typed=True) for table in used]
    shown, left_out = list(used), []
    for name, table in _others(schema, used, asked_words):
        if table and len(line := _heading(table, set(), asked_words, typed=False)) <= spare_characters:
            spare_characters -= len(line)
            lines.append(line)
            shown.append(table)
        else:
            left_out.append(name)
    if left_out:
        lines.append(shorten(f"Other tables ({len(left_out):,}): {', '.join(left_out[:999])}", name_characters))
    lines += _column_notes(shown, used, named, asked_words, spare_notes)
    lines = [line.replace("`", database.dialect.quote_mark) for line in lines]
    lines += [f"View {each.name}: {_brief(each.definition, _VIEW_CHARACTERS)}" for each in used if each.definition]
    return list(map(one_line, lines))


def _others(schema: Schema, used: list[Relation], asked: Set[str]) -> list[tuple[str, Relation | None]]:
    """The likeliest first. Of a large schema, only those that bear on the case come with their columns."""
    taken = {table.name for table in used}
    names = [name for name in schema.names if name not in taken]
    own_words = set[str]().union(*(words(table.name.rpartition(".")[2]) for table in used))
    behind = {fold(word) for table in used for word in table.definition.replace(".", " ").replace('"', " ").split()}
    near = {fold(column.references[0]) for table in used for column in table.columns if column.references}
    if schema.complete:
        near |= {fold(other.name) for table in used for other in schema.neighbours(table)}
        near |= set(map(fold, look_alikes(schema, used))) if len(names) > _LARGE_SCHEMA else set()

    def relevance(name: str) -> float:
        last = name.rpartition(".")[2]
        score = 2 * len(asked & words(last)) + 1.5 * bool({fold(name), fold(last)} & (near | behind))
        # A catalog is asked only for the tables that are shown, so the choice must rest on their names.
        if table := schema.relation(name) if schema.complete else None:
            return score + len(asked & words(" ".join([table.description, *(c.name for c in table.columns)])))
        return score + len(own_words & words(last))

    scores = {name: relevance(name) for name in names}
    names.sort(key=lambda name: -scores[name])
    wanted = names
    if len(names) > _LARGE_SCHEMA:
        wanted = [name for name in names if scores[name] > 0][: None if schema.complete else _MOST_FETCHED]
    described = {table.name: table for table in schema.described(wanted)}
    return [(name, described.get(name)) for name in names]


def _heading(table: Relation, named: set[str], asked: Set[str], *, typed: bool) -> str:
    kept: Sequence[Column] = table.columns
    if more := max(len(kept) - _MOST_COLUMNS, 0):
        ranked = sorted(kept, key=lambda c: (fold(c.name) not in named, not c.primary, -len(asked & words(c.name))))
        kept = sorted(ranked[:_MOST_COLUMNS], key=table.columns.index)
    columns = [show_column(_short_typed(column), typed=typed and not column.references) for column in kept]
    comment = _brief(table.description, _COMMENT_CHARACTERS if typed else _NOTE_CHARACTERS)
    line = f"{'.'.join(map(quote, table.parts))}({', '.join(columns + [f'and {more:,} more'] * bool(more))})"
    return f"{line} -- {comment}" if comment else line


def _short_typed(column: Column) -> Column:
    """A type's size tells a judge nothing, but what a list or a structure holds does."""
    kind = re.sub(r"\s*\([\d, ]*\)", "", column.type.lower())
    for long, short in _SHORT_TYPES.items():
        kind = kind.replace(long, short)
    return replace(column, type=shorten(kind.replace("(", "<").replace(")", ">"), _NOTE_CHARACTERS))


def _column_notes(
    shown: list[Relation], used: list[Relation], named: set[str], asked: Set[str], spare: int
) -> list[str]:
    """Descriptions of the columns that the queries name, then of those that the question seems to, then of others."""
    ranked = []
    for table in shown:
        for column in table.columns:
            if not (adds_words(table, column) or any(map(str.isdigit, column.description))):
                continue
            is_used = table in used and not column.references
            overlap = len(asked & (words(column.name) | words(column.description[:60])) - words(table.name))
            if is_used or overlap or not used:
                note = f"- {table.name}.{column.name}: {_brief(column.description, _NOTE_CHARACTERS)}"
                ranked.append((is_used and fold(column.name) in named, overlap, note))
    ranked.sort(key=lambda entry: entry[:2], reverse=True)
    most = min(_MOST_NOTES, sum(in_query for in_query, _, _ in ranked)) + spare
    return [note for _, _, note in ranked[:most]]


def _brief(text: str, characters: int) -> str:
    return shorten(" ".join(text.split()), characters)
