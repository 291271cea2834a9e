"""Where one query departs from another, held against what the question says."""

from dataclasses import dataclass
from typing import Self

from rose.analysis.outline import Condition, Outline, Output
from rose.analysis.question import Wording
from rose.sql.schema import fold

_NEUTRAL = (0.0, 1.0, "")  # these serve as flags and in idioms such as COUNT(*) > 0
_MOST_CONDITIONS = 50  # each is held against all the other query's
_DIRECTIONS = {">": "above", ">=": "above", "<": "below", "<=": "below"}


@dataclass(frozen=True, slots=True)
class Departures:
    """What one query does wrong if the other is taken as its measure. Each list is sorted."""

    dropped: list[Condition]  # the other's, with a value that the question states and this query lacks
    invented: list[Condition]  # its own, with a value that neither the question nor the other has
    moved: list[Condition]  # the other's value, tested on another column
    turned: list[Condition]  # the other's column and value, under another operator
    unread: list[str]  # columns that the hint names and only the other reads

    @classmethod
    def of(cls, query: Outline, other: Outline, wording: Wording) -> Self:
        own = sorted(query.conditions - other.conditions, key=str)[:_MOST_CONDITIONS]
        others = sorted(other.conditions - query.conditions, key=str)[:_MOST_CONDITIONS]
        tested = {(c.column, c.value) for c in query.conditions}
        tested_by_other = {(c.column, c.value) for c in other.conditions}
        lost = [c for c in others if c.column and (c.column, c.value) not in tested]
        lost_values = {c.value for c in lost if c.column not in query.columns}
        changed = {(c.column, c.value) for c in others}
        return cls(
            dropped=[c for c in others if wording.states(c.value) and not _covers(query, c)],
            invented=[
                c for c in own if c.value not in _NEUTRAL and not wording.states(c.value) and not _covers(other, c)
            ],
            moved=[
                c
                for c in own
                if c.column and c.value in lost_values and c.column not in query.keys
                if (c.column, c.value) not in tested_by_other
            ],
            turned=[c for c in own if (c.column, c.value) in changed and query.parts["not"] == other.parts["not"]],
            unread=sorted(name for name in other.columns - query.columns - other.keys if wording.hints_at(name)),
        )


def _covers(query: Outline, condition: Condition) -> bool:
    """Whether the query has the condition's value in some form: a year within a date, or > 1 for >= 2."""
    value = condition.value
    if value in query.values:
        return True
    for own in query.conditions:
        if own.column != condition.column:
            continue
        if isinstance(value, float) and isinstance(own.value, float):
            alike = _DIRECTIONS.get(own.operator) == _DIRECTIONS.get(condition.operator, "")
            if alike and own.value == value + _step(own.operator) - _step(condition.operator):
                return True
        else:
            one, other = (f"{v:.12g}" if isinstance(v, float) else v for v in (value, own.value))
            if min(len(one), len(other)) > 3 and (one in other or other in one):
                return True
    return False


def _step(operator: str) -> int:
    return {">": -1, "<": 1}.get(operator, 0)


def is_asked_for(output: Output, query: Outline, wording: Wording) -> bool:
    """Whether the question seems to want this column shown, and not only used to choose rows."""
    if output.aggregate:
        chooses = bool(query.limit or query.parts["having"]) and wording.requests == 1
        return output.aggregate in wording.cues and not chooses
    used = query.ranks_by | {condition.column for condition in query.conditions}
    for source in output.sources:
        name = source.column.name
        if fold(name) in used and wording.requests == 1 and not output.is_name:
            continue
        if wording.names(name, source.relation.name) or (wording.hints_at(name) and fold(name) not in used):
            return True
    return False
