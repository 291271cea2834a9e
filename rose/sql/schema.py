"""A database's tables, keys and column descriptions."""

import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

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

    name: str
    columns: tuple[Column, ...]

    def column(self, name: str) -> Column | None:
        folded = fold(name)
        return next((column for column in self.columns if fold(column.name) == folded), None)


class Schema:
    def __init__(self, relations: Iterable[Relation]) -> None:
        self.relations = {fold(relation.name): relation for relation in relations}
        names = [column.name for relation in self.relations.values() for column in relation.columns]
        names += [relation.name for relation in self.relations.values()]
        self.spellings = {fold(name): name for name in reversed(names)}

    def relation(self, name: str) -> Relation | None:
        return self.relations.get(fold(name))

    def neighbours(self, relation: Relation) -> list[Relation]:
        """The relations one foreign key away, in either direction."""
        targets = _targets(relation)
        return [
            other
            for name, other in self.relations.items()
            if other is not relation and (name in targets or fold(relation.name) in _targets(other))
        ]


def _targets(relation: Relation) -> set[str]:
    return {fold(column.references[0]) for column in relation.columns if column.references}
