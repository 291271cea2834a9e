"""A database's tables, keys and descriptions."""

import string
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

from rose.engines.driver import Listed, TablePath

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """A name as SQLite compares it: only ASCII letters lose their case."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str
    primary: bool = False
    references: tuple[str, str] | None = None  # table and column
    description: str = ""
    required: bool = False  # declared NOT NULL; known only on SQLite


@dataclass(frozen=True, slots=True)
class Relation:
    """A table or a view."""

    name: str  # with the qualifiers that a query needs, as in sales.orders
    columns: tuple[Column, ...]
    description: str = ""
    definition: str = ""  # a view's SQL
    qualified: TablePath = ()  # the name's parts, if it has several

    @property
    def parts(self) -> TablePath:
        """What a query must write, with a dot between each two, and each in quotes if it needs them."""
        return self.qualified or (self.name,)

    def column(self, name: str) -> Column | None:
        folded = fold(name)
        return next((column for column in self.columns if fold(column.name) == folded), None)


Describe = Callable[[Sequence[Listed]], Mapping[TablePath, Relation]]


class Schema:
    """No answer depends on what was asked before, so a prompt is the same in every run and process."""

    def __init__(self, relations: Iterable[Relation]) -> None:
        self._known: dict[TablePath, Relation | None] = {relation.parts: relation for relation in relations}
        self._listed = [Listed(path, len(path), each.name) for path, each in self._known.items() if each]
        self._describe: Describe | None = None
        self._lock = threading.Lock()
        self.complete = True  # every table was described at the start, so `relations` costs nothing

    @classmethod
    def of_catalog(cls, listed: Iterable[Listed], describe: Describe, *, complete: bool) -> Self:
        """Unless it is to be complete, a table is described only when it is first asked for."""
        schema = cls(())
        schema._listed, schema._describe, schema.complete = list(listed), describe, complete
        if complete:
            schema._load(schema._listed)
        return schema

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_known": dict(self._known), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @cached_property
    def names(self) -> list[str]:
        """Of all tables and views. This describes none of them."""
        return [entry.name for entry in self._listed]

    @cached_property
    def relations(self) -> dict[str, Relation]:
        """All tables and views, by their folded names. Unless the schema is complete, this reads the whole catalog."""
        return {fold(relation.name): relation for relation in self._load(self._listed)}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Of the names of all `relations` and their columns."""
        names = [column.name for relation in self.relations.values() for column in relation.columns]
        names += [relation.name for relation in self.relations.values()]
        return {fold(name): name for name in reversed(names)}

    def relation(self, name: str) -> Relation | None:
        """The table that has this one of the `names`, in any letter case."""
        return next(iter(self.described([name])), None)

    def described(self, names: Iterable[str]) -> list[Relation]:
        """As `relation` for each name, with one request to the catalog."""
        return self._load([entry for name in names if (entry := self._by_name.get(fold(name)))])

    def find(self, written: Iterable[TablePath], *, listed_only: bool = False) -> list[Relation]:
        """The tables that a query means by these names, each of which has as many qualifiers as it was given."""
        meant = (self._meant(parts) or (None if listed_only else self._unlisted(parts)) for parts in written if parts)
        return self._load([entry for entry in meant if entry])

    def target(self, relation: Relation, column: Column) -> str:
        """The folded name of the table that a column refers to, or "". A catalog may leave out their shared schema."""
        name = fold(column.references[0]) if column.references else ""
        beside = fold(".".join((*relation.parts[:-1], name)))
        return beside if name and name not in self._by_name and beside in self._by_name else name

    def neighbours(self, relation: Relation) -> list[Relation]:
        """The `relations` one foreign key away, in either direction."""
        targets = _targets(relation)
        return [
            other
            for name, other in self.relations.items()
            if other is not relation and (name in targets or fold(relation.name) in _targets(other))
        ]

    @cached_property
    def _by_name(self) -> dict[str, Listed]:
        return {fold(entry.name): entry for entry in self._listed}

    @cached_property
    def _by_table(self) -> dict[str, list[Listed]]:
        entries = defaultdict(list)
        for entry in self._listed:
            entries[fold(entry.path[-1])].append(entry)
        return dict(entries)

    def _meant(self, parts: TablePath) -> Listed | None:
        fitting = [entry for entry in self._by_table.get(fold(parts[-1]), ()) if _fits(parts, entry.path)]
        reached = [entry for entry in fitting if entry.needed <= len(parts)]
        # The engine may search more schemas than the catalog says, but then only a table with no namesake is certain.
        return max(reached or fitting[: len(fitting) == 1], key=lambda entry: _likeness(parts, entry), default=None)

    def _unlisted(self, parts: TablePath) -> Listed | None:
        """A query can reach further than the list does, as to a partition or into another database."""
        if not self._describe or len(parts) > len(self._home.path):
            return None
        path = (*self._home.path[: -len(parts)], *parts)
        # Its name must not depend on how the first query to ask for it spelt it.
        shared = next((n for n in range(len(path) - 1) if path[n] != self._home.path[n]), len(path) - 1)
        return Listed(path, max(len(path) - shared, self._home.needed))

    @cached_property
    def _home(self) -> Listed:
        """A table whose qualifiers stand for those that a query leaves out."""
        return min(self._listed, key=lambda entry: entry.needed)

    def _load(self, entries: Sequence[Listed]) -> list[Relation]:
        if self._describe and any(entry.path not in self._known for entry in entries):
            with self._lock:
                if lacking := {entry.path: entry for entry in entries if entry.path not in self._known}:
                    found = self._describe(list(lacking.values()))
                    self._known |= {path: found.get(path) for path in lacking}
        return [relation for entry in entries if (relation := self._known[entry.path])]


def _fits(parts: TablePath, path: TablePath) -> bool:
    """Whether the shorter of two names only leaves out qualifiers of the longer."""
    shorter, longer = sorted((parts, path), key=len)
    rest = map(fold, longer[:-1])
    return all(fold(part) in rest for part in shorter[:-1])


def _likeness(parts: TablePath, entry: Listed) -> tuple[bool, bool, int]:
    end = entry.path[-len(parts) :]
    return end == parts, [*map(fold, end)] == [*map(fold, parts)], -entry.needed


def _targets(relation: Relation) -> set[str]:
    return {fold(column.references[0]) for column in relation.columns if column.references}
