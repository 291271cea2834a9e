"""Named datasets, whose versions never change."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rose.cases import Case, dataset_digest
from rose.formats.fields import Fields, Submitted, other_fields
from rose.formats.records import Record
from rose.formats.writing import case_of, record_of
from rose.store.cache import first_seen
from rose.store.store import Store, utc_now
from rose.store.tables import dataset_versions as versions
from rose.store.tables import datasets
from rose_api.service.errors import NotFound

_VERSIONS = (
    sa.select(*(column for column in versions.c if column.name != "cases"), datasets.c.hidden)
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


class Datasets:
    def __init__(self, store: Store) -> None:
        self._store = store

    def publish(
        self, name: str, cases: Sequence[Case], others: Sequence[Fields], author: str, hidden: bool | None = None
    ) -> DatasetVersion:
        """Adds a version, unless the newest already holds these records. None leaves `hidden` as it is."""
        plain = json.loads(json.dumps(list(others)), parse_constant=lambda _: None)  # PostgreSQL's JSON has no NaN
        records = [record_of(case) | other for case, other in zip(cases, plain, strict=True)]
        named = datasets.c.name == name
        digest = dataset_digest(cases)
        newest = versions.select().where(versions.c.name == name).order_by(versions.c.version.desc()).limit(1)
        with self._store.writing() as connection:
            self._store.insert_new(connection, datasets, [{"name": name, "hidden": bool(hidden)}])
            # This also locks the name, so that two uploads cannot take one number.
            connection.execute(
                datasets.update().where(named).values(hidden=datasets.c.hidden if hidden is None else hidden)
            )
            last = connection.execute(newest).first()
            number = last.version if last else 0
            if last is None or last.cases != records:
                number += 1
                row = {"name": name, "version": number, "digest": digest, "size": len(cases), "cases": records}
                connection.execute(versions.insert().values(**row, author=author, created=utc_now()))
        first_seen(self._store, digest)
        return self.find(name, number)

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

    def cases(self, dataset: DatasetVersion) -> list[Case]:
        return [Submitted().to(case_of(record)) for record in self._records(dataset)]

    def others(self, dataset: DatasetVersion) -> list[Fields]:
        """The fields of each uploaded record that are no case's, which an export gives back."""
        return [other_fields(Record(dataset.name, "", record)) for record in self._records(dataset)]

    def _records(self, dataset: DatasetVersion) -> list[dict[str, Any]]:
        query = sa.select(versions.c.cases).where(
            versions.c.name == dataset.name, versions.c.version == dataset.version
        )
        with self._store.reading() as connection:
            return list(connection.execute(query).scalar_one())

    def hide(self, name: str, hidden: bool) -> DatasetVersion:
        with self._store.writing() as connection:
            connection.execute(datasets.update().where(datasets.c.name == name).values(hidden=hidden))
        return self.find(name)
