"""FlexSQL's majority vote, under its recommended options. It sees only results, never a gold or a verdict."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Self

from rose.cases import Cell, Table

TOLERANCE = 0.01
LEAST_SIMILARITY, SHORTEST_SIMILAR = 0.9, 4
_WRAPPED = re.compile(r"""\[\s*('[^']*'|"[^"]*"|[^,'"\[\]]+)\s*\]""")
_DATE = re.compile(r"\d{4}[-/]\d{1,2}\b|\d{1,2}[-/]\d{1,2}[-/]\d{2,4}")

_Value = float | str | None


@dataclass(frozen=True, slots=True)
class Vote:
    """The groups of candidates that agree, and the winner. A candidate is identified by its position."""

    groups: list[list[int]]
    chosen: int | None  # None if no candidate has a result to vote with
    votes: int


def vote(tables: Sequence[Table | None], with_sql: Collection[int]) -> Vote:
    """Each result joins the first group whose widest result it agrees with, so their order matters."""
    ballots = {position: ballot for position, table in enumerate(tables) if table and (ballot := Ballot.of(table))}

    def widest(group: list[int]) -> Ballot:
        return max((ballots[position] for position in group), key=lambda ballot: ballot.width)

    groups: list[list[int]] = []
    for position, ballot in ballots.items():
        if joined := next((group for group in groups if ballot.agrees(widest(group))), None):
            joined.append(position)
        else:
            groups.append([position])
    if not groups:
        return Vote([], None, 0)
    # `max` keeps the first of equals, which is the earliest candidate.
    winners = max(groups, key=lambda group: (len(group), widest(group).width))
    return Vote(
        groups, max(winners, key=lambda position: (position in with_sql, ballots[position].width)), len(winners)
    )


@dataclass(frozen=True, slots=True)
class Ballot:
    """A result as the vote sees it: tidied, and with each column sorted alone."""

    columns: tuple[tuple[_Value, ...], ...]

    @classmethod
    def of(cls, table: Table) -> Self | None:
        """Returns None for an empty result, which does not vote."""
        tidied = (tuple(sorted(map(_tidy, column), key=_order)) for column in zip(*table.rows, strict=True))
        columns = tuple(column for column in tidied if any(value is not None for value in column))
        return cls(columns) if columns else None

    @property
    def width(self) -> int:
        return len(self.columns)

    def agrees(self, other: "Ballot") -> bool:
        return len(self.columns[0]) == len(other.columns[0]) and (self._within(other) or other._within(self))

    def _within(self, other: "Ballot") -> bool:
        return all(any(all(map(_alike, ours, theirs)) for theirs in other.columns) for ours in self.columns)


def _tidy(cell: Cell) -> _Value:
    text = "" if cell is None else str(cell).strip()
    if match := _WRAPPED.fullmatch(text):
        text = match[1].strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    try:
        number = float(text)
    except ValueError:
        return " ".join(text.lower().split()) or None
    return None if math.isnan(number) else number


def _order(value: _Value) -> tuple[int, float, str]:
    if value is None:
        return 2, 0, ""
    return (1, 0, value) if isinstance(value, str) else (0, value, "")


def _alike(left: _Value, right: _Value) -> bool:
    if left == right:
        return True
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, abs_tol=TOLERANCE)
    if not isinstance(left, str) or not isinstance(right, str):
        return False
    if _DATE.match(left) or _DATE.match(right):
        return _same_time(left, right)
    if min(len(left), len(right)) < SHORTEST_SIMILAR:
        return False
    matcher = SequenceMatcher(None, left, right)
    return matcher.quick_ratio() >= LEAST_SIMILARITY and matcher.ratio() >= LEAST_SIMILARITY


def _same_time(left: str, right: str) -> bool:
    try:
        first, second = (datetime.fromisoformat(text.upper().replace("/", "-")) for text in (left, right))
    except ValueError:
        return False
    return first == second
