"""Named datasets, whose versions never change, and whose questions keep their identity from version to version."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from rose.cases import Case, dataset_digest, question_digest
from rose.errors import InputError
from rose.formats.fields import Fields, Submitted, other_fields
from rose.formats.identity import Pairing, follow
from rose.formats.layout import Layout
from rose.formats.mismatches import OUT_OF_STEP
from rose.formats.reading import Reading
from rose.formats.records import Record
from rose.formats.rulings import asked_digest
from rose.formats.submission import PredictionSource, read_submission
from rose.formats.writing import case_of, record_of
from rose.store.cache import first_seen
from rose.store.locks import lock_out_removal
from rose.store.store import Store, from_stored, utc_now
from rose.store.tables import dataset_versions as versions
from rose.store.tables import datasets, former_names, questions
from rose_api.service.errors import NotFound

Change = Literal["same", "corrected", "reworded", "added", "dropped"]
_RECENT = 5
_NAMED = re.compile(r"(?:question\s+#?|#)(\S*\d\S*)", re.IGNORECASE)  # an id, as pages and people write it
_CURLY = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_VERSIONS = (
    sa.select(*(column for column in versions.c if column.name not in ("layout", "warnings")), datasets.c.hidden)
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
    found = map(_has_word, searched(words).casefold().split()[:50])
    on_database = questions.c.db_id == _plain(db_id) if db_id else sa.true()
    return sa.and_(questions.c.dataset == dataset.name, questions.c.version == dataset.version, on_database, *found)


def searched(words: str) -> str:
    words = _plain(words).strip()
    return named[1] if (named := _NAMED.fullmatch(words)) else words


def _has_word(word: str) -> sa.ColumnElement[bool]:
    """A curly quotation mark is the same as a straight one, whichever side has it."""
    text: sa.ColumnElement[str] = questions.c.search
    word = word.translate(str.maketrans(_CURLY))
    for curly, straight in _CURLY.items():
        if straight in word:
            text = sa.func.replace(text, curly, straight, type_=sa.Text)
    return text.contains(word, autoescape=True)


def has_field(name: str) -> sa.ColumnElement[bool]:
    """Looks in the record's text, since PostgreSQL's JSON operators refuse a record that holds a NUL."""
    return sa.cast(questions.c.record, sa.Text).contains(f'"{name}":', autoescape=True)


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
        layout: Layout | None = None,
        also: Callable[[sa.Connection, int], None] | None = None,
    ) -> DatasetVersion:
        """Adds a version, unless the newest already holds these records.

        Args:
            hidden: None leaves it as it is, and so for `layout`.
            identities: Each question's, if they are known. Otherwise the content shows them.
            also: More work for the same transaction, given the number of a version that was added.
        """
        plain = json.loads(json.dumps(list(others)), parse_constant=lambda _: None)  # PostgreSQL's JSON has no NaN
        records = [record_of(case) | other for case, other in zip(cases, plain, strict=True)]
        indexed, digest, named = list(map(_indexed, cases)), dataset_digest(cases), versions.c.name == name
        newest = sa.select(versions.c.version, versions.c.layout).where(named).order_by(versions.c.version.desc())
        with self._store.writing() as connection:
            lock_out_removal(connection)
            self._store.insert_new(connection, datasets, [{"name": name, "hidden": bool(hidden)}])
            # This also locks the name, so that two uploads cannot take one number.
            hiding = datasets.update().values(hidden=datasets.c.hidden if hidden is None else hidden)
            connection.execute(hiding.where(datasets.c.name == name))
            number, laid_out = connection.execute(newest.limit(1)).first() or (0, None)
            laid_out, known = asdict(layout) if layout else laid_out, _last_seen(connection, name)
            if [row.record for row in known if row.version == number] == records:
                connection.execute(versions.update().where(named, versions.c.version == number).values(layout=laid_out))
            else:
                followed, number = identities or _followed(known, number, cases), number + 1
                about = {"name": name, "version": number, "digest": digest, "size": len(cases), "layout": laid_out}
                connection.execute(versions.insert().values(**about, author=author, created=utc_now()))
                rows = [
                    {"dataset": name, "version": number, "position": position, "record": records[position]}
                    | {"identity": identity or f"{number}-{position}", **indexed[position]}
                    for position, identity in enumerate(followed)
                ]
                connection.execute(questions.insert(), rows)
                if also:
                    also(connection, number)
        first_seen(self._store, digest)
        return self.find(name, number)

    def all(self) -> list[DatasetVersion]:
        with self._store.reading() as connection:
            return [DatasetVersion(**row._mapping) for row in connection.execute(_VERSIONS)]

    def listing(self, offset: int, limit: int, name: str | None = None) -> tuple[list[DatasetVersion], int]:
        """Some versions of one dataset, or else the newest of some datasets, and how many there are."""
        other = versions.alias()
        is_newest = ~sa.exists().where(other.c.name == versions.c.name, other.c.version > versions.c.version)
        query = _VERSIONS.where(versions.c.name == name if name else is_newest)
        with self._store.reading() as connection:
            total = connection.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
            rows = connection.execute(query.offset(offset).limit(limit))
            return [DatasetVersion(**row._mapping) for row in rows], total

    def find(self, name: str, version: int | None = None) -> DatasetVersion:
        """By default the newest version."""
        query = _VERSIONS.where(versions.c.name == name, versions.c.version == version if version else sa.true())
        with self._store.reading() as connection:
            row = connection.execute(query.limit(1)).first()
            if row is None and (now := connection.scalar(sa.select(former_names.c.dataset).filter_by(name=name))):
                raise NotFound(f"The dataset {name} has been renamed to {now}.")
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

    def layout(self, dataset: DatasetVersion) -> Layout | None:
        """That of the uploaded file. An earlier release did not keep it."""
        with self._store.reading() as connection:
            stored = connection.scalar(sa.select(versions.c.layout).where(_is(dataset)))
        return from_stored(Layout, stored) if stored else None

    def warnings(self, dataset: DatasetVersion) -> list[str]:
        with self._store.reading() as connection:
            return connection.scalar(sa.select(versions.c.warnings).where(_is(dataset))) or []

    def keep_warnings(self, dataset: DatasetVersion, warnings: Sequence[str]) -> None:
        with self._store.writing() as connection:
            connection.execute(versions.update().where(_is(dataset)).values(warnings=warnings))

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
        order = [questions.c.question_id != searched(words)] * bool(words)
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

    def has_all_queries(self, dataset: DatasetVersion) -> bool:
        """Whether every question has a gold query."""
        with self._store.reading() as connection:
            return not connection.scalar(sa.select(sa.exists().where(matching(dataset), ~has_field("gold_sql"))))

    def first_alike(self, dataset: DatasetVersion) -> int:
        """The number of the earliest version with the same questions and golds, which may be this one."""
        query = sa.select(sa.func.min(versions.c.version)).filter_by(name=dataset.name, digest=dataset.digest)
        with self._store.reading() as connection:
            return int(connection.execute(query).scalar_one())

    def paired(self, old: DatasetVersion, new: DatasetVersion) -> Pairing:
        """Any two versions. The questions of two different datasets are paired by their content."""
        if old.name != new.name:
            return Pairing.between(self.cases(old), self.cases(new))
        was, now = (self._each(each, "identity", "asked", "digest") for each in (old, new))
        positions = {row.identity: position for position, row in enumerate(was)}
        before, after = ([(row.asked, row.digest) for row in rows] for rows in (was, now))
        return Pairing.of([positions.get(row.identity) for row in now], before, after)

    def fitting(self, dataset: DatasetVersion, predictions: PredictionSource, reading: Reading) -> str:
        """For predictions that do not fit this version: a sentence that names a recent one which they do, if any."""
        for other in self.listing(0, _RECENT, dataset.name)[0]:
            with suppress(InputError):
                if other.version != dataset.version:
                    read = read_submission(predictions, self.cases(other), reading=reading)
                    if not any(OUT_OF_STEP in warning for warning in read.warnings):
                        return f"They fit {other.name}@{other.version}, so choose that version."
        return ""

    def changes(self, old: DatasetVersion, new: DatasetVersion) -> dict[Change, int]:
        """How many questions have each kind of change, between two versions of one dataset."""
        each = _changes(old, new)
        with self._store.reading() as connection:
            counts = connection.execute(sa.select(each.c.change, sa.func.count()).group_by(each.c.change))
            return dict.fromkeys(get_args(Change), 0) | dict(counts.all())

    def changed_twice(self, old: DatasetVersion, new: DatasetVersion) -> int:
        """How many of the reworded questions have other golds too."""
        now, was = questions.c, questions.alias().c
        same = was.dataset == old.name, was.version == old.version, was.identity == now.identity
        query = sa.select(was.record, now.record).where(matching(new), *same, was.asked != now.asked)
        with self._store.reading() as connection:
            return sum(golds_differ(*records) for records in connection.execute(query))

    def changed(
        self, old: DatasetVersion, new: DatasetVersion, offset: int, limit: int, only: Change | None = None
    ) -> list[tuple[Change, Question | None, Question | None]]:
        """Some of the questions that differ, each as it was and as it is."""
        each = _changes(old, new)
        query = sa.select(each).where(each.c.change == only if only else each.c.change != "same")
        with self._store.reading() as connection:
            rows = connection.execute(query.order_by(each.c.position, each.c.change).offset(offset).limit(limit)).all()
        was, now = (self._among(version, [row.identity for row in rows]) for version in (old, new))
        return [(row.change, was.get(row.identity), now.get(row.identity)) for row in rows]

    def _among(self, dataset: DatasetVersion, identities: Sequence[str]) -> dict[str, Question]:
        rows = self._store.rows_among(questions.select().where(matching(dataset)), questions.c.identity, identities)
        return {row.identity: Question.of(row) for row in rows}


def golds_differ(record: Fields, other: Fields) -> bool:
    return any(record.get(name) != other.get(name) for name in ("gold_sql", "gold_result"))


def _is(dataset: DatasetVersion) -> sa.ColumnElement[bool]:
    return sa.and_(versions.c.name == dataset.name, versions.c.version == dataset.version)


def _changes(old: DatasetVersion, new: DatasetVersion) -> sa.Subquery:
    """The identity, position and change of each question that either version has."""
    here, there = questions.c, (other := questions.alias()).c

    def beside(version: DatasetVersion) -> sa.Join:
        on = there.dataset == version.name, there.identity == here.identity, there.version == version.version
        return questions.outerjoin(other, sa.and_(*on))

    change = sa.case(
        (there.identity.is_(None), "added"),
        (there.asked != here.asked, "reworded"),
        (there.digest != here.digest, "corrected"),
        else_="same",
    )
    present = sa.select(here.identity, here.position, change.label("change")).select_from(beside(old))
    dropped = sa.select(here.identity, here.position, sa.literal("dropped")).select_from(beside(new))
    return sa.union_all(present.where(matching(new)), dropped.where(matching(old), there.identity.is_(None))).subquery()


def _last_seen(connection: sa.Connection, name: str) -> Sequence[Any]:
    """Every wording that each of the dataset's questions has had, as it last was. The newest come first."""
    later, c = questions.alias().c, questions.c
    same = later.dataset == name, later.identity == c.identity, later.asked == c.asked
    goes_on = sa.exists().where(*same, later.version > c.version)
    query = sa.select(c.version, c.identity, c.asked, c.record).where(c.dataset == name, ~goes_on)
    return connection.execute(query.order_by(c.version.desc(), c.position)).all()


def _followed(known: Sequence[Any], last: int, cases: Sequence[Case]) -> list[str | None]:
    """The identity of each question that is not new.

    One that was dropped may come back if it asks the same, and so may an earlier wording whose question is still free.
    """
    asked, present = list(map(asked_digest, cases)), [row for row in known if row.version == last]
    returning, staying = set(asked) - {row.asked for row in present}, {row.identity for row in present}
    dropped = [row for row in known if row.asked in returning and row.identity not in staying]
    found = _identities(present + dropped, cases)
    left, taken = [at for at, identity in enumerate(found) if identity is None], set(found)
    wanted = {asked[at] for at in left}
    free = [row for row in known if row.asked in wanted and row.identity not in taken]
    for at, identity in zip(left, _identities(free, [cases[at] for at in left]), strict=True):
        found[at] = identity
    return found


def _identities(rows: Sequence[Any], cases: Sequence[Case]) -> list[str | None]:
    """Only the first row of each identity counts, so that no two questions take one."""
    firsts: dict[str, Any] = {}
    for row in rows:
        firsts.setdefault(row.identity, row)
    identities, old = list(firsts), [_case(row.record) for row in firsts.values()]
    return [None if at is None else identities[at] for at in follow(old, cases)]


def _indexed(case: Case) -> dict[str, str]:
    question_id, queries = _plain(str(case.question_id)), [gold for gold in case.golds if isinstance(gold, str)]
    search = _plain("\n".join([question_id, case.db_id, case.question, case.evidence, *queries])).casefold()
    digests = {"asked": asked_digest(case), "digest": question_digest(case)}
    return {"question_id": question_id, "db_id": case.db_id, "search": search, **digests}


def _plain(text: str) -> str:
    return text.replace("\0", "")  # PostgreSQL's text cannot hold it


def _case(record: dict[str, Any]) -> Case:
    return Submitted().to(case_of(record))
