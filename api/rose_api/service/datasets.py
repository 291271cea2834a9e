"""Named datasets, whose versions never change, and whose questions keep their identity from version to version."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rose.cases import Case, dataset_digest, question_digest
from rose.formats.fields import Fields, Submitted, other_fields
from rose.formats.identity import Pairing, follow
from rose.formats.records import Record
from rose.formats.rulings import asked_digest
from rose.formats.writing import case_of, record_of
from rose.store.cache import first_seen
from rose.store.store import Store, utc_now
from rose.store.tables import dataset_versions as versions
from rose.store.tables import datasets, questions
from rose_api.service.errors import NotFound

_VERSIONS = (
    sa.select(*(column for column in versions.c if column.name != "layout"), datasets.c.hidden)
    .join(datasets, datasets.c.name == versions.c.name)
    .order_by(versions.c.name, versions.c.version.desc())
)


@dataclass(frozen=True, slots=True)
class DatasetVersion:
    name: str
    version: int
    digest: str
    size: int
    author: str
    created: datetime
    hidden: bool  # holds for every version of the name


@dataclass(frozen=True, slots=True)
class Question:
    """A question as one version has it."""

    identity: str
    position: int
    digest: str
    case: Case

    @classmethod
    def of(cls, row: sa.Row[Any]) -> "Question":
        """From a row of the table `questions`."""
        return cls(row.identity, row.position, row.digest, _case(row.record))


def matching(dataset: DatasetVersion, words: str = "", db_id: str | None = None) -> sa.ColumnElement[bool]:
    """Selects a version's rows of `questions`: those that hold every word, in the id, database, text or golds."""
    found = (questions.c.search.contains(word, autoescape=True) for word in _plain(words).casefold().split()[:50])
    on_database = questions.c.db_id == _plain(db_id) if db_id else sa.true()
    return sa.and_(questions.c.dataset == dataset.name, questions.c.version == dataset.version, on_database, *found)


class Datasets:
    def __init__(self, store: Store) -> None:
        self._store = store

    def publish(
        self,
        name: str,
        cases: Sequence[Case],
        others: Sequence[Fields],
        author: str,
        hidden: bool | None = None,
        *,
        identities: Sequence[str] | None = None,
    ) -> DatasetVersion:
        """Adds a version, unless the newest already holds these records. None leaves `hidden` as it is."""
        with self._store.writing() as connection:
            number = self.publish_in(connection, name, cases, others, author, hidden, identities=identities)
        first_seen(self._store, dataset_digest(cases))
        return self.find(name, number)

    def publish_in(
        self,
        connection: sa.Connection,
        name: str,
        cases: Sequence[Case],
        others: Sequence[Fields],
        author: str,
        hidden: bool | None = None,
        *,
        identities: Sequence[str] | None = None,
    ) -> int:
        """As part of a transaction. Returns the version's number. Without `identities`, the content shows them."""
        plain = json.loads(json.dumps(list(others)), parse_constant=lambda _: None)  # PostgreSQL's JSON has no NaN
        records = [record_of(case) | other for case, other in zip(cases, plain, strict=True)]
        self._store.insert_new(connection, datasets, [{"name": name, "hidden": bool(hidden)}])
        # This also locks the name, so that two uploads cannot take one number.
        hiding = datasets.update().values(hidden=datasets.c.hidden if hidden is None else hidden)
        connection.execute(hiding.where(datasets.c.name == name))
        last = connection.scalar(sa.select(sa.func.max(versions.c.version)).where(versions.c.name == name)) or 0
        known = _last_seen(connection, name)
        if [row.record for row in known if row.version == last] == records:
            return last
        about = {"name": name, "version": last + 1, "digest": dataset_digest(cases), "size": len(cases)}
        connection.execute(versions.insert().values(**about, author=author, created=utc_now()))
        rows = [
            {"dataset": name, "version": last + 1, "position": position, "record": records[position]}
            | {"identity": identity or f"{last + 1}-{position}", **_indexed(cases[position])}
            for position, identity in enumerate(identities or _followed(known, last, cases))
        ]
        connection.execute(questions.insert(), rows)
        return last + 1

    def all(self) -> list[DatasetVersion]:
        with self._store.reading() as connection:
            return [DatasetVersion(**row._mapping) for row in connection.execute(_VERSIONS)]

    def find(self, name: str, version: int | None = None) -> DatasetVersion:
        """By default the newest version."""
        query = _VERSIONS.where(versions.c.name == name, versions.c.version == version if version else sa.true())
        with self._store.reading() as connection:
            row = connection.execute(query.limit(1)).first()
        if row is None:
            raise NotFound(f"There is no dataset {name}{f'@{version}' if version else ''}.")
        return DatasetVersion(**row._mapping)

    def named(self, reference: str) -> DatasetVersion:
        """By NAME or NAME@VERSION."""
        name, _, version = reference.partition("@")
        return self.find(name, int(version) if version else None)

    def hide(self, name: str, hidden: bool) -> DatasetVersion:
        with self._store.writing() as connection:
            connection.execute(datasets.update().where(datasets.c.name == name).values(hidden=hidden))
        return self.find(name)

    def cases(self, dataset: DatasetVersion) -> list[Case]:
        return [_case(record) for (record,) in self._each(dataset, "record")]

    def others(self, dataset: DatasetVersion) -> list[Fields]:
        """The fields of each uploaded record that are no case's, which an export gives back."""
        return [other_fields(Record(dataset.name, "", record)) for (record,) in self._each(dataset, "record")]

    def identities(self, dataset: DatasetVersion) -> list[str]:
        return [identity for (identity,) in self._each(dataset, "identity")]

    def _each(self, dataset: DatasetVersion, *columns: str) -> Sequence[sa.Row[Any]]:
        query = sa.select(*(questions.c[name] for name in columns)).where(matching(dataset))
        with self._store.reading() as connection:
            return connection.execute(query.order_by(questions.c.position)).all()

    def page(
        self, dataset: DatasetVersion, offset: int, limit: int, *, words: str = "", db_id: str | None = None
    ) -> tuple[list[Question], int]:
        """Some of the questions that match, and how many do. One whose id is the words comes first."""
        wanted = matching(dataset, words, db_id)
        order = [questions.c.question_id != _plain(words).strip()] * bool(words)
        query = questions.select().where(wanted).order_by(*order, questions.c.position).offset(offset).limit(limit)
        with self._store.reading() as connection:
            total = connection.execute(sa.select(sa.func.count()).where(wanted)).scalar_one()
            return list(map(Question.of, connection.execute(query))), total

    def question(self, dataset: DatasetVersion, identity: str) -> Question:
        query = questions.select().where(matching(dataset), questions.c.identity == _plain(identity))
        with self._store.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise NotFound("This version of the dataset has no such question.")
        return Question.of(row)

    def db_ids(self, dataset: DatasetVersion) -> list[str]:
        with self._store.reading() as connection:
            return sorted(connection.scalars(sa.select(questions.c.db_id).where(matching(dataset)).distinct()))

    def paired(self, old: DatasetVersion, new: DatasetVersion) -> Pairing:
        """Any two versions. The questions of two different datasets are paired by their content."""
        if old.name != new.name:
            return Pairing.between(self.cases(old), self.cases(new))
        was, now = (self._each(each, "identity", "asked", "digest") for each in (old, new))
        positions = {row.identity: position for position, row in enumerate(was)}
        before, after = ([(row.asked, row.digest) for row in rows] for rows in (was, now))
        return Pairing.of([positions.get(row.identity) for row in now], before, after)


def _last_seen(connection: sa.Connection, name: str) -> Sequence[sa.Row[Any]]:
    """Every question that the dataset has had, as it last was."""
    later, c = questions.alias(), questions.c
    goes_on = sa.exists().where(later.c.dataset == name, later.c.identity == c.identity, later.c.version > c.version)
    query = sa.select(c.version, c.identity, c.asked, c.record).where(c.dataset == name, ~goes_on)
    return connection.execute(query.order_by(c.version.desc(), c.position)).all()


def _followed(known: Sequence[sa.Row[Any]], last: int, cases: Sequence[Case]) -> list[str | None]:
    """The identity of each question that is not new. One that was dropped may come back, if it asks the same."""
    present = [row for row in known if row.version == last]
    returning = set(map(asked_digest, cases)) - {row.asked for row in present}
    rows = present + [row for row in known if row.asked in returning]
    return [None if at is None else rows[at].identity for at in follow([_case(row.record) for row in rows], cases)]


def _indexed(case: Case) -> dict[str, str]:
    question_id, queries = _plain(str(case.question_id)), [gold for gold in case.golds if isinstance(gold, str)]
    search = _plain("\n".join([question_id, case.db_id, case.question, case.evidence, *queries])).casefold()
    digests = {"asked": asked_digest(case), "digest": question_digest(case)}
    return {"question_id": question_id, "db_id": case.db_id, "search": search, **digests}


def _plain(text: str) -> str:
    return text.replace("\0", "")  # PostgreSQL's text cannot hold it


def _case(record: dict[str, Any]) -> Case:
    return Submitted().to(case_of(record))
