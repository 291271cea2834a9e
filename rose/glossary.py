"""A team's business definitions, as `--glossary` gives them to a judge."""

from dataclasses import dataclass
from functools import cached_property

from rose.digests import digest


@dataclass(frozen=True, slots=True)
class Definition:
    """One entry. Only its text is shown; the other fields say which cases it is shown for."""

    text: str  # on one line
    terms: tuple[str, ...] = ()  # what a question may call it
    table: str = ""  # the table that it describes or is computed from, qualified with dots
    column: str = ""  # the column of that table that it describes
    key: str = ""  # what `uses` calls it
    uses: tuple[str, ...] = ()  # the keys of the definitions that it is built from
    db_id: str = ""  # empty if it holds for every database
    describes_table: bool = False  # it says what a table or a column holds, rather than what a business term means


@dataclass(frozen=True)
class Glossary:
    """Holds no path and no time, so the same definitions give the same signature wherever they were read."""

    definitions: tuple[Definition, ...]

    @cached_property
    def digest(self) -> str:
        return digest(self.definitions)

    @cached_property
    def db_ids(self) -> frozenset[str]:
        """The databases that have definitions of their own."""
        return frozenset(each.db_id for each in self.definitions if each.db_id)
