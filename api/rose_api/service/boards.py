"""Leaderboards and their editions, as the store holds them. Nothing here reads a run's cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Literal, Self

import sqlalchemy as sa

from rose.boards.board import Board
from rose.glossary import Glossary
from rose.phrases import counted, trimmed
from rose.store.store import Store, from_stored
from rose.store.tables import boards, editions, runs, standings
from rose_api.service.datasets import Change
from rose_api.service.errors import NotFound
from rose_api.service.runs import ACTIVE, StoredRun

EditionState = Literal["scoring", "failed", "cancelled", "done"]
FIGURES = ("rank", "rose", "ex", "interval")  # what a standing keeps of its entry
_NO_BOARD = "There is no such leaderboard."
_e, _s = editions.c, standings.c


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What an edition fixes for all its systems, beside the dataset's version."""

    judge: str
    now: datetime
    timeout_seconds: float
    rulings: bool = False
    glossary: Glossary | None = None
    no_execute: bool = False
    dialect: str | None = None
    schema: Mapping[str, str] | None = None

    @classmethod
    def of(cls, run: StoredRun) -> Self:
        own = {name: getattr(run.plan, name) for name in ("now", "glossary", "no_execute", "dialect", "schema")}
        return cls(judge=run.judge, timeout_seconds=run.plan.limits.timeout_seconds, **own)


@dataclass(frozen=True, kw_only=True)
class Edition:
    id: str
    board: str
    name: str
    public: bool
    dataset: str | None
    number: int
    previous: str | None
    state: EditionState
    version: int | None
    judge: str
    author: str | None
    signature: str | None
    gist: list[str] | None
    created: datetime

    @property
    def is_open(self) -> bool:
        return self.state in ("scoring", "failed")

    @property
    def reference(self) -> str | None:
        """Its dataset, with the version if that is known."""
        return f"{self.dataset}@{self.version}" if self.version else self.dataset


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A system in an edition. The counts are its run's, and none if there is no run or it has not ended."""

    system: str
    run: str | None
    upload: str | None
    is_active: bool
    cases: int | None
    finished_cases: int | None
    unscored: int | None  # nor once the edition is done


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What is shown of an edition. Only one that is done has a summary or changes."""

    settings: Settings | None
    summary: Board | None
    cases: int | None
    notes: list[str] = field(default_factory=list)
    changes: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Upload:
    """A system's newest run on a board's dataset, which the board does not rank."""

    system: str
    run: str
    version: int
    judge: str
    is_scoring: bool
    replaces: bool  # an earlier run of the system is on the board
    was_ranked: bool  # it has been withdrawn or replaced
    created: datetime


def named(systems: Iterable[str], most: int = 100) -> str:
    names = sorted(systems)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def named_among(systems: Sequence[str], total: int, most: int = 100) -> str:
    return named(systems, most) if len(systems) < max(2, total) else "Every system"


def changed_questions(counts: Mapping[Change, int]) -> dict[Change, str]:
    """In words, each kind of change that there is between two versions of a dataset."""
    return {
        kind: f"{counted(count, 'gold')} changed" if kind == "corrected" else f"{counted(count, 'question')} {kind}"
        for kind, count in counts.items()
        if count and kind != "same"
    }


def lookalikes(new: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Each new system whose name differs from another's only by case or spacing, with that other."""
    seen = {trimmed(name).casefold(): name for name in present}
    return {name: other for name in new if (other := seen.setdefault(trimmed(name).casefold(), name)) != name}


_IS_ACTIVE = runs.c.state.in_(ACTIVE) | runs.c.summary.is_(None)


def _has_run(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return sa.exists().where(_s.edition == _e.id, _s.run == runs.c.id, condition).correlate(editions)


UNFINISHED = _e.state.in_(("open", "failed"))
# One that has failed is scoring again as soon as any of its runs is retried.
_IS_SCORING = (_e.state == "open") | (UNFINISHED & _has_run(_IS_ACTIVE))
_STATE = sa.case((_IS_SCORING, "scoring"), else_=_e.state).label("state")
_COLUMNS: dict[str, Any] = dict(_e.items()) | {
    "name": boards.c.name,
    "public": boards.c.public,
    "dataset": boards.c.dataset,
    "state": _STATE,
}
_EDITIONS = sa.select(*(_COLUMNS[each.name] for each in fields(Edition))).join_from(
    editions, boards, boards.c.id == _e.board
)
_PUBLISHED = boards.c.public & (_e.state == "done")


def _in_board(any_id: str) -> sa.ColumnElement[bool]:
    """The editions of the board that has this id, or an edition with it."""
    given = editions.alias()
    return _e.board == sa.func.coalesce(sa.select(given.c.board).where(given.c.id == any_id).scalar_subquery(), any_id)


# A board's id stands for its newest complete edition, if it has one.
_SHOWN_FIRST = (_e.state != "done", _e.state == "cancelled", _e.number.desc())


class Boards:
    """With `public_only`, all but the complete editions of public boards is as if it did not exist."""

    def __init__(self, store: Store, *, public_only: bool = False) -> None:
        self._store = store
        self._editions = _EDITIONS.where(_PUBLISHED if public_only else sa.true())

    def find(self, any_id: str) -> Edition:
        """By an edition's id or a board's."""
        return self._first(self._editions.where((_e.id == any_id) | (_e.board == any_id)).order_by(*_SHOWN_FIRST))

    def newest(self, any_id: str, number: int | None = None) -> Edition:
        """The board's newest complete edition, or the one with this number."""
        wanted = _e.number == number if number else sa.true()
        query = self._editions.where(_in_board(any_id), wanted).order_by(*_SHOWN_FIRST)
        return self._first(query, "The leaderboard has no such edition." if number else _NO_BOARD)

    def head(self, any_id: str) -> Edition:
        """The edition on which the next is built. It need not be complete, or a change would undo the one before."""
        return self._first(self._editions.where(_in_board(any_id)).order_by(*_SHOWN_FIRST[1:]))

    def last(self, any_id: str) -> Edition:
        return self._first(self._editions.where(_in_board(any_id)).order_by(_e.number.desc()))

    def coming(self, any_id: str) -> Edition | None:
        """The edition after the newest complete one that is in hand, or else the one that was last cancelled."""
        return next((each for each in (self.head(any_id), self.last(any_id)) if each.state != "done"), None)

    def get(self, edition_id: str | None) -> Edition | None:
        return next(iter(self._select(self._editions.where(_e.id == edition_id))), None)

    def listing(self, *, newest: bool) -> list[Edition]:
        """Every edition, or only the one that each board shows."""
        place = sa.func.row_number().over(partition_by=_e.board, order_by=_SHOWN_FIRST)
        placed = sa.select(_e.id, place.label("place")).subquery()
        wanted = _e.id.in_(sa.select(placed.c.id).where(placed.c.place == 1)) if newest else sa.true()
        return self._select(self._editions.where(wanted).order_by(_e.created.desc(), _e.number.desc()))

    def history(self, board: str, offset: int, limit: int) -> tuple[list[Edition], int]:
        query = self._editions.where(_e.board == board)
        return self._select(query.order_by(_e.number.desc()).offset(offset).limit(limit)), self._count(query)

    def places(
        self, board: str, system: str, offset: int, limit: int
    ) -> tuple[list[tuple[Edition, dict[str, Any]]], int]:
        """A system's rank and scores in each complete edition that has it, the newest first."""
        is_new = sa.func.coalesce(_s.upload != sa.func.lag(_s.upload).over(order_by=_e.number), False)
        columns = [*(_s[name] for name in FIGURES), is_new.label("new_upload")]
        query = self._editions.add_columns(*columns).join(standings, _s.edition == _e.id)
        query = query.where(_e.board == board, _e.state == "done", _s.system == system)
        rows = [row._asdict() for row in self._rows(query.order_by(_e.number.desc()).offset(offset).limit(limit))]
        figures = [{column.name: row.pop(column.name) for column in columns} for row in rows]
        return [(Edition(**row), own) for row, own in zip(rows, figures, strict=True)], self._count(query)

    def open(self, any_id: str | None = None, run: str | None = None) -> list[Edition]:
        """Those of one board, or with one run, that are neither complete nor cancelled. The oldest first."""
        wanted = [_in_board(any_id)] if any_id else [_has_run(runs.c.id == run)] if run else []
        return self._select(self._editions.where(UNFINISHED, *wanted).order_by(_e.created, _e.number))

    def contents(self, edition: Edition) -> Contents:
        row = self._row(edition, _e.settings, _e.summary, _e.notes, _e.changes)
        settings = row.settings and from_stored(Settings, row.settings)
        contents = Contents(settings=settings, summary=None, cases=None, notes=row.notes or [])
        if edition.state != "done":
            return contents
        summary = from_stored(Board, row.summary)
        return replace(contents, summary=summary, cases=row.summary["cases"], changes=row.changes)

    def ranking(self, edition: Edition) -> Board:
        """With each system's score on each question."""
        return Board.from_dict(self._row(edition, _e.ranking).ranking)

    def standings(self, edition: Edition) -> list[Standing]:
        is_active = sa.and_(runs.c.id.is_not(None), _IS_ACTIVE).label("is_active")
        query = sa.select(_s.system, _s.run, _s.upload, is_active, runs.c.cases, runs.c.finished_cases, _s.lacking)
        query = query.add_columns(sa.null().label("summary") if edition.state == "done" else runs.c.summary)
        found = []
        for row in self._rows(query.outerjoin(runs, runs.c.id == _s.run).where(_s.edition == edition.id)):
            own = row._asdict()
            summary, lacking = own.pop("summary"), own.pop("lacking")
            found.append(Standing(**own, unscored=summary and summary["unscored"] + lacking))
        return sorted(found, key=lambda standing: standing.system)

    def uploads(self, edition: Edition, newest: Mapping[str, str]) -> list[Upload]:
        """Those of each system's `newest` runs that the edition lacks."""
        sent = sa.select(_s.system, _s.upload, runs.c.created).outerjoin(runs, runs.c.id == _s.upload)
        present = {row.system: row for row in self._rows(sent.where(_s.edition == edition.id))}
        taken = {row.upload for row in present.values()}
        systems = {run: system for system, run in newest.items() if run not in taken}
        was_ranked = sa.exists().where(
            _s.upload == runs.c.id, _s.edition == _e.id, _e.board == edition.board, _e.state != "cancelled"
        )
        about = runs.c.id.label("run"), runs.c.dataset_version.label("version"), runs.c.judge, runs.c.created
        query: Any = sa.select(*about, _IS_ACTIVE.label("is_scoring"), was_ranked.label("was_ranked"))
        found = []
        for row in self._store.rows_among(query, runs.c.id, list(systems)):
            earlier = present.get(systems[row.run])
            if not (earlier and earlier.created and earlier.created > row.created):
                found.append(Upload(system=systems[row.run], replaces=earlier is not None, **row._mapping))
        return sorted(found, key=lambda upload: upload.created, reverse=True)

    def set_public(self, board: str, public: bool) -> None:
        with self._store.writing() as connection:
            connection.execute(boards.update().where(boards.c.id == board).values(public=public))

    def _rows(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        with self._store.reading() as connection:
            return connection.execute(query).all()

    def _row(self, edition: Edition, *columns: sa.Column[Any]) -> sa.Row[Any]:
        if not (rows := self._rows(sa.select(*columns).where(_e.id == edition.id))):
            raise NotFound(_NO_BOARD)
        return rows[0]

    def _count(self, query: sa.Select[Any]) -> int:
        return int(self._rows(sa.select(sa.func.count()).select_from(query.subquery()))[0][0])

    def _select(self, query: sa.Select[Any]) -> list[Edition]:
        return [Edition(**row._mapping) for row in self._rows(query)]

    def _first(self, query: sa.Select[Any], lacking: str = _NO_BOARD) -> Edition:
        if not (found := self._select(query.limit(1))):
            raise NotFound(lacking)
        return found[0]


# These are parts of a removal's or a renaming's transaction.


def about(connection: sa.Connection, any_id: str) -> tuple[str, str, bool, int]:
    """A board's id, name, whether it is public, and how many editions it has."""
    head = boards.c.id, boards.c.name, boards.c.public
    query = sa.select(*head, sa.func.count()).where(boards.c.id == _e.board, _in_board(any_id)).group_by(*head)
    if (row := connection.execute(query).first()) is None:
        raise NotFound(_NO_BOARD)
    return row[0], row[1], row[2], row[3]


def using(
    connection: sa.Connection, *, run_ids: Sequence[str] = (), dataset: str | None = None
) -> list[tuple[str, str]]:
    """The id and name of each board that needs this dataset, or one of these runs for its next edition."""
    later = editions.alias()
    is_past = sa.exists().where(later.c.board == _e.board, later.c.number > _e.number, later.c.state == "done")
    holding = sa.select(_e.board).where(
        _s.edition == _e.id,
        _s.run.in_(run_ids) | _s.upload.in_(run_ids),
        UNFINISHED | ((_e.state == "done") & ~is_past),
    )
    wanted = boards.c.id.in_(holding) | (boards.c.dataset == dataset if dataset else sa.false())
    query = sa.select(boards.c.id, boards.c.name).where(wanted).order_by(boards.c.created)
    return [(row.id, row.name) for row in connection.execute(query)]


def rename(connection: sa.Connection, any_id: str, name: str) -> None:
    connection.execute(boards.update().where(boards.c.id == about(connection, any_id)[0]).values(name=name))
