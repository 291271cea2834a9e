"""Finding one's way among a run's cases, without reading them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import sqlalchemy as sa

from rose.store.store import Store
from rose.store.tables import run_cases
from rose_api.documents import Flaw, FlawOut
from rose_api.service.runs import IS_SURE, StoredRun, case_filters
from rose_api.service.views import VIEWS, views_of

_column = run_cases.c
_NAMED = 10  # predictions of each flaw


def counts(store: Store, run: StoredRun, **filters: Any) -> dict[str, int]:
    """How many of these cases each view holds."""
    facts = [_column[name] for name in ("score", "sure", "ex", "mistake", "tags")]
    query = sa.select(*facts, sa.func.count().label("cases")).where(*case_filters(run, **filters)).group_by(*facts)
    found = Counter[str]()
    with store.reading() as connection:
        for row in connection.execute(query):
            found.update(dict.fromkeys(views_of(row), row.cases))
    return {name: found[name] for name in VIEWS}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a case stands, or stood, in a list with the unsure first."""

    before: int  # how many of the list's other cases come first
    total: int
    is_listed: bool
    previous: int | None
    next: int | None


def place(store: Store, run: StoredRun, position: int, *, unsure: bool, filters: Mapping[str, Any]) -> Place:
    """`unsure` is what the case was when it was opened, so that a ruling on it does not move its neighbours."""
    listed, is_other = case_filters(run, **filters), _column.position != position
    key, own = sa.tuple_(IS_SURE, _column.position), (not unsure, position)
    earlier, later = is_other & (key < own), is_other & (key > own)
    tallies = sa.select(*(sa.func.count().filter(each) for each in (earlier, later, ~is_other))).where(*listed)
    nearest = sa.select(_column.position).where(*listed).limit(1)
    with store.reading() as connection:
        before, after, itself = list(connection.execute(tallies).one())
        previous = connection.scalar(nearest.where(earlier).order_by(IS_SURE.desc(), _column.position.desc()))
        following = connection.scalar(nearest.where(later).order_by(IS_SURE, _column.position))
    return Place(before, before + after + itself, bool(itself), previous, following)


def flawed_counts(store: Store, run_ids: Sequence[str]) -> dict[str, int]:
    flawed = sa.select(_column.run_id, sa.func.count()).where(_column.run_id.in_(run_ids), _column.flaw.is_not(None))
    with store.reading() as connection:
        return {row[0]: row[1] for row in connection.execute(flawed.group_by(_column.run_id))}


def flaws(store: Store, run: StoredRun, *, hidden: bool) -> list[FlawOut]:
    """Of a hidden dataset's ids, only those are given back that the predictions came with."""
    flawed = _column.run_id == run.id, _column.flaw.is_not(None)
    found = []
    with store.reading() as connection:
        tallies = connection.execute(sa.select(_column.flaw, sa.func.count()).where(*flawed).group_by(_column.flaw))
        for flaw, count in sorted(tallies, key=lambda row: get_args(Flaw).index(row.flaw)):
            query = sa.select(_column.position, _column.case).where(*flawed, _column.flaw == flaw)
            first = connection.execute(query.order_by(_column.position).limit(_NAMED)).all()
            is_named = not hidden or (run.by_id and flaw != "missing")
            ids = [row.case["question_id"] for row in first] if is_named else []
            found.append(FlawOut(flaw=flaw, count=count, positions=[row.position for row in first], question_ids=ids))
    return found
