"""What a made-up table must respect: its declared keys, and the patterns in its real data."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from rose.analysis.side import Side
from rose.cases import Cell
from rose.execution.database import Database
from rose.sql.schema import Column, Relation, Schema, fold

NULL = "NULL"
_SAMPLE_ROWS = 40
_LONGEST_CELL = 2_000


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """One column's real data."""

    values: tuple[Cell, ...]  # a sample, never empty and without NULL
    nullable: bool
    unique: bool
    blank: bool  # holds nothing but NULL


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[int, ...]
    parent: str
    targets: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TableProfile:
    relation: Relation
    create: str
    habits: tuple[ColumnProfile, ...]
    keys: tuple[tuple[int, ...], ...]  # sets of columns whose values never repeat
    foreign_keys: tuple[ForeignKey, ...]
    samples: tuple[tuple[str, ...], ...]  # real rows, as SQL literals


_known: WeakKeyDictionary[Database, dict[str, TableProfile | None]] = WeakKeyDictionary()


def profile_of(side: Side, name: str) -> TableProfile | None:
    """Returns None for a view, a virtual table, or a table too large to profile."""
    known = _known.setdefault(side.database, {})
    if name not in known:
        relation = side.database.schema.relation(name)
        known[name] = _read(side, relation) if relation else None
    return known[name]


def with_optional_references(profile: TableProfile) -> TableProfile:
    """Lets a foreign key be NULL wherever the schema does, though it never is in the real data."""
    habits = tuple(
        replace(habit, nullable=True) if column.references and not (column.primary or column.required) else habit
        for column, habit in zip(profile.relation.columns, profile.habits, strict=True)
    )
    return replace(profile, habits=habits)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(cell: Cell) -> str:
    if isinstance(cell, str):
        return "'" + cell.replace("'", "''") + "'"
    if isinstance(cell, bytes):
        return f"X'{cell.hex()}'"
    return NULL if cell is None else repr(cell)


def writable(cell: Cell) -> bool:
    """Whether a value can stand in a short script."""
    if isinstance(cell, str):
        return len(cell) <= _LONGEST_CELL and not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in cell)
    if isinstance(cell, bytes):
        return len(cell) <= _LONGEST_CELL
    return cell is not None and abs(cell) < math.inf


def _read(side: Side, relation: Relation) -> TableProfile | None:
    table, names = quoted(relation.name), [quoted(column.name) for column in relation.columns]
    statements = side.probe(
        f"SELECT sql FROM sqlite_master WHERE tbl_name = {literal(relation.name)} COLLATE NOCASE AND rootpage > 0"
        " AND (type = 'table' OR sql LIKE 'CREATE UNIQUE%') ORDER BY type DESC, name"
    )
    if not statements or not statements.rows:
        return None
    sample = side.probe(f"SELECT * FROM {table} LIMIT {_SAMPLE_ROWS}")
    if not sample:
        return None
    habits = tuple(_habit(side, table, column) for column in relation.columns)
    keys: list[tuple[int, ...]] = [(index,) for index, habit in enumerate(habits) if habit.unique]
    if primary := tuple(index for index, column in enumerate(relation.columns) if column.primary):
        keys.append(primary)
    elif not keys and _none(side, f"SELECT 1 FROM {table} GROUP BY {', '.join(names)} HAVING count(*) > 1"):
        keys.append(tuple(range(len(names))))
    samples = tuple(
        tuple(
            literal(cell if writable(cell) or (cell is None and habit.nullable) else habit.values[0])
            for cell, habit in zip(row, habits, strict=True)
        )
        for row in sample.rows or [(None,) * len(habits)]
    )
    create = "".join(f"{sql!s};\n" for (sql,) in statements.rows)
    foreign_keys = _foreign_keys(relation, side.database.schema)
    return TableProfile(relation, create, habits, tuple(dict.fromkeys(keys)), foreign_keys, samples)


def _none(side: Side, sql: str) -> bool:
    """A search that takes too much work has found nothing, which is the stricter answer."""
    found = side.probe(f"{sql} LIMIT 1")
    return not found or not found.rows


def _habit(side: Side, table: str, column: Column) -> ColumnProfile:
    name = f"{table}.{quoted(column.name)}"
    present = f"FROM {table} WHERE {name} IS NOT NULL"
    found = side.probe(f"SELECT DISTINCT * FROM (SELECT {name} {present} LIMIT 5000) LIMIT {_SAMPLE_ROWS}")
    real = [cell for (cell,) in found.rows] if found else []
    nullable = not column.primary and not _none(side, f"SELECT 1 FROM {table} WHERE {name} IS NULL")
    # The first rows show most repeats, without sorting a large table.
    sources = (f"(SELECT {name} AS cell {present}{limit})" for limit in (" LIMIT 5000", ""))
    unique = all(_none(side, f"SELECT 1 FROM {source} GROUP BY cell HAVING count(*) > 1") for source in sources)
    textual = any(word in fold(column.type) for word in ("char", "text", "clob"))
    values = tuple(filter(writable, real)) or (("a", "b", "c") if textual else (1, 2, 3))
    return ColumnProfile(values, nullable, unique, blank=nullable and not real)


def _foreign_keys(relation: Relation, schema: Schema) -> tuple[ForeignKey, ...]:
    """The schema lists references by column. Those to different columns of one table are taken as one key."""
    groups: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    for index, column in enumerate(relation.columns):
        parent = schema.relation(column.references[0]) if column.references else None
        if parent and column.references and (target := parent.column(column.references[1])):
            position = parent.columns.index(target)
            turn = sum(position in group for (name, _), group in groups.items() if name == fold(parent.name))
            groups[fold(parent.name), turn][position] = index
    return tuple(ForeignKey(tuple(group.values()), name, tuple(group)) for (name, _), group in groups.items())
