"""Reads a dataset's questions with their findings and decisions. The store filters, counts and sorts them.

A decision holds from the version on which it was made until it is published, wherever its question has the same
text and golds. It therefore follows the question through an upload, or lapses, and no earlier version sees it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from rose.audit.finding import is_newest, newest_findings
from rose.audit.proposals import IS_PROPOSAL
from rose.audit.review import Decision, Review
from rose.store.store import Store, from_stored
from rose.store.tables import dataset_decisions, dataset_findings, dataset_versions, questions
from rose_api.service.datasets import DatasetVersion, Question, has_field, matching, searched

Show = Literal["all", "audited", "unaudited", "no-gold", "flagged", "undecided", "corrected", "doubted", "lapsed"]
Fate = Literal["pending", "published", "carried", "lapsed"]  # of a correction, in the version after this one
_asked, _found, _made = questions.c, dataset_findings.c, dataset_decisions.c


@dataclass(frozen=True, slots=True)
class Entry:
    question: Question
    review: Review
    revision: str  # changes with each decision on the question
    fate: Fate | None
    earlier: list[tuple[int, Decision]]  # decisions that no longer hold, each with the version that it was made on


class Counts(NamedTuple):
    audited: int
    flagged: int
    undecided: int
    corrected: int
    doubted: int  # of the corrections
    doubted_dismissals: int
    no_gold: int
    unaudited: int  # of those with a gold
    proposed: int
    last_correction: int | None

    @property
    def revision(self) -> str:
        """Corrections change by a new decision, which has the highest id, or else only by becoming fewer."""
        return f"{self.corrected}-{self.last_correction or 0}"


class Reviews:
    def __init__(self, store: Store, dataset: DatasetVersion) -> None:
        self._store, self.dataset = store, dataset
        self._holds = (_made.version <= dataset.version) & (
            _made.published.is_(None) | (_made.published > dataset.version)
        )
        self._joined = questions.outerjoin(dataset_findings, is_newest(dataset.name, _asked.digest)).outerjoin(
            dataset_decisions, _made.id == self._last_decision()
        )
        corrected, has_gold = _made.state == "corrected", has_field("gold_sql") | has_field("gold_result")
        self._fate = sa.case((corrected, self._fate_of_correction()))
        is_audited = _found.id.is_not(None) & ~IS_PROPOSAL
        self._shows: dict[Show, sa.ColumnElement[bool]] = {
            "all": sa.true(),
            "audited": is_audited,
            "unaudited": _found.id.is_(None) & has_gold,
            "no-gold": ~is_audited & ~has_gold,  # the first test spares most records from being read
            "flagged": _found.flagged | _made.id.is_not(None),
            "undecided": _found.flagged & (sa.func.coalesce(_made.state, "open") == "open"),
            "corrected": corrected,
            "doubted": _made.doubted,
            "lapsed": self._fate == "lapsed",
        }

    def _last_decision(self) -> sa.ScalarSelect[Any]:
        same = _made.dataset == self.dataset.name, _made.identity == _asked.identity, _made.question == _asked.digest
        return sa.select(sa.func.max(_made.id)).where(*same, self._holds).correlate(questions).scalar_subquery()

    def _fate_of_correction(self) -> sa.ColumnElement[str]:
        name, following, later = self.dataset.name, self.dataset.version + 1, questions.alias()
        is_closed = sa.exists().where(dataset_versions.c.name == name, dataset_versions.c.version == following)
        same = later.c.dataset == name, later.c.identity == _asked.identity, later.c.digest == _asked.digest
        goes_on = sa.exists().where(*same, later.c.version == following).correlate(questions)
        fates = (~is_closed, "pending"), (_made.published == following, "published"), (goes_on, "carried")
        return sa.case(*fates, else_="lapsed")

    def _select(self, *columns: Any) -> sa.Select[Any]:
        return sa.select(*columns).select_from(self._joined).where(matching(self.dataset))

    def counts(self, connection: sa.Connection | None = None) -> Counts:
        if connection is None:
            with self._store.reading() as own:
                return self.counts(own)
        shows = self._shows
        counted = [shows["audited"], _found.flagged, shows["undecided"], shows["corrected"]]
        counted += [_made.doubted & shows["corrected"], _made.doubted & ~shows["corrected"]]
        counted += [shows["no-gold"], shows["unaudited"], IS_PROPOSAL]
        each = (sa.func.count().filter(kind) for kind in counted)
        row = connection.execute(self._select(*each, sa.func.max(_made.id).filter(shows["corrected"]))).one()
        return Counts._make(row)

    def fates(self) -> dict[Fate, int]:
        """How many of the corrections met each fate."""
        decided = sa.select(_made.identity).where(_made.dataset == self.dataset.name).correlate(None)
        each = self._select(self._fate.label("fate")).where(_asked.identity.in_(decided)).subquery()
        with self._store.reading() as connection:
            rows = connection.execute(sa.select(each.c.fate, sa.func.count()).group_by(each.c.fate))
            return {fate: count for fate, count in rows if fate}

    def reverted(self) -> list[int | str]:
        """The ids of the questions that this version puts back as they were before a published correction."""
        name, number, before = self.dataset.name, self.dataset.version, questions.alias().c
        same = _made.dataset == name, _made.identity == _asked.identity, _made.question == _asked.digest
        as_before = before.dataset == name, before.identity == _asked.identity, before.digest == _asked.digest
        query = questions.select().where(
            matching(self.dataset),
            sa.exists().where(*same, _made.published < number),
            ~sa.exists().where(*as_before, before.version == number - 1),
        )
        with self._store.reading() as connection:
            return [Question.of(row).case.question_id for row in connection.execute(query.order_by(_asked.position))]

    def total(self, show: Show, words: str = "", db_id: str | None = None) -> int:
        query = self._select(sa.func.count()).where(self._shows[show], matching(self.dataset, words, db_id))
        with self._store.reading() as connection:
            return int(connection.execute(query).scalar_one())

    def page(
        self, show: Show, offset: int, limit: int | None, words: str = "", db_id: str | None = None
    ) -> list[Entry]:
        """An id that is searched for leads, and then the likeliest wrong gold.

        Among corrections, those with a warning lead, and then the newest.
        """
        urgent = [sa.func.coalesce(column, -1).desc() for column in (_found.p_gold_wrong, _found.p_ambiguous)]
        order = [_asked.question_id != searched(words)] * bool(words)
        query = self._select(_asked.position).where(self._shows[show], matching(self.dataset, words, db_id))
        query = query.order_by(
            *order, *([_made.doubted.desc(), _made.id.desc()] if show == "corrected" else urgent), _asked.position
        )
        with self._store.reading() as connection:
            positions = connection.scalars(query.offset(offset).limit(limit)).all()
        found = {entry.question.position: entry for entry in self._entries(_asked.position, positions)}
        return [found[position] for position in positions if position in found]

    def at(self, position: int) -> Entry | None:
        return next(iter(self._entries(_asked.position, [position])), None)

    def with_id(self, question_id: object) -> Entry | None:
        return next(iter(self._entries(_asked.question_id, [_as_stored(question_id)])), None)

    def decisions(self) -> dict[int, list[Decision]]:
        """Those that hold, by their question's position."""
        same = (
            (_made.dataset == _asked.dataset) & (_made.identity == _asked.identity) & (_made.question == _asked.digest)
        )
        query = sa.select(_asked.position, _made.decision).join_from(questions, dataset_decisions, same)
        made = defaultdict(list)
        with self._store.reading() as connection:
            for row in connection.execute(query.where(matching(self.dataset), self._holds).order_by(_made.id)):
                made[row.position].append(from_stored(Decision, row.decision))
        return made

    def revision_of(self, connection: sa.Connection, question: Question) -> str:
        return str(connection.scalar(self._select(_made.id).where(_asked.position == question.position)) or 0)

    def _entries(self, column: sa.Column[Any], keys: Sequence[object]) -> list[Entry]:
        rows = list(self._store.rows_among(self._select(questions, self._fate.label("fate")), column, keys))
        asked = list(map(Question.of, rows))
        history = sa.select(dataset_decisions, self._holds.label("holds")).order_by(_made.id)
        history = history.where(_made.dataset == self.dataset.name, _made.version <= self.dataset.version)
        made = defaultdict(list)
        for row in self._store.rows_among(history, _made.identity, [question.identity for question in asked]):
            made[row.identity].append(row)
        found = newest_findings(self._store, [question.case for question in asked], self.dataset.name)
        entries = []
        for row, question, finding in zip(rows, asked, found, strict=True):
            holding, earlier, revision = [], [], 0
            for each in made[question.identity]:
                if each.holds and each.question == question.digest:
                    holding.append(from_stored(Decision, each.decision))
                    revision = each.id
                else:
                    earlier.append((each.version, from_stored(Decision, each.decision)))
            entries.append(Entry(question, Review(question.case, finding, holding), str(revision), row.fate, earlier))
        return entries


def _as_stored(question_id: object) -> str:
    return str(question_id).replace("\0", "")
