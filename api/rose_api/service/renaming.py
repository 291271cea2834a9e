"""Renames runs, leaderboards, datasets and databases. No score or signature changes."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from rose.errors import InputError
from rose.store.locks import lock_for_removal
from rose.store.tables import datasets, former_names, holds, runs, uploads
from rose_api.service import boards
from rose_api.service.databases import upload_digest
from rose_api.service.errors import Forbidden, NotFound
from rose_api.service.keys import Key
from rose_api.service.removal import dataset_columns, forget_responses, keep_owners, mention_of_dataset, of_database
from rose_api.service.runs import StoredRun
from rose_api.service.service import Service


def rename_run(service: Service, run: StoredRun, name: str) -> None:
    """Both names keep their owners, so an early run cannot be renamed to take a rival's system."""
    with _alone(service) as connection:
        keep_owners(connection, (runs.c.id == run.id) | ((runs.c.dataset == run.dataset) & (runs.c.name == name)))
        connection.execute(runs.update().where(runs.c.id == run.id).values(name=name))


def rename_board(service: Service, key: Key, board_id: str, name: str) -> None:
    with _alone(service) as connection:
        _, _, public, _ = boards.about(connection, board_id)
        if public and not key.acts_as("admin"):
            raise Forbidden("Only an admin may rename a public leaderboard.")
        boards.rename(connection, board_id, name)


def rename_dataset(service: Service, old: str, new: str) -> None:
    with _alone(service) as connection:
        found = connection.scalars(sa.select(datasets.c.name).where(datasets.c.name.in_([old, new]))).all()
        if old not in found:
            raise NotFound(f"There is no dataset {old}.")
        if old == new:
            return
        if new in found:
            raise InputError(f"there is a dataset {new} already", source="name", mend="Choose another.")
        for column in dataset_columns():
            connection.execute(column.table.update().where(column == old).values({column: new}))
        audits = runs.update().where(runs.c.dataset == new, runs.c.kind == "audit")
        connection.execute(audits.values(name=sa.func.replace(runs.c.name, f" {old}@", f" {new}@")))
        connection.execute(former_names.delete().where(former_names.c.name.in_([old, new])))
        connection.execute(former_names.insert().values(name=old, dataset=new))
        forget_responses(connection, mention_of_dataset(old))


def present_name(service: Service, dataset: str) -> str:
    """What a dataset that had this name is called now."""
    renamed = sa.select(former_names.c.dataset).where(
        former_names.c.name == dataset, ~sa.exists().where(datasets.c.name == dataset)
    )
    with service.store.reading() as connection:
        return connection.scalar(renamed) or dataset


def rename_database(service: Service, old: str, new: str) -> None:
    """A dataset's versions and a run's cases never change, so a database that they name keeps its name."""
    in_folder = service.databases.in_folder()
    with _alone(service) as connection:
        remains = of_database(old, old in in_folder, connection)
        if old == new:
            return
        if remains.refusal:
            raise remains.refusal
        if new in in_folder or connection.scalar(sa.select(sa.exists().where(uploads.c.db_id == new))):
            raise InputError(f"there is a database {new} already", source="name", mend="Choose another.")
        names = {f"{old}{suffix}": f"{new}{suffix}" for suffix in (".sqlite", ".duckdb")}
        for row in connection.execute(uploads.select().where(uploads.c.db_id == old)).all():
            files = {names.get(name, name): content for name, content in row.files.items()}
            moved = {"db_id": new, "files": files, "digest": upload_digest(new, files) if files else row.digest}
            connection.execute(uploads.update().where(uploads.c.id == row.id).values(moved))
        connection.execute(holds.update().where(holds.c.db_id == old).values(db_id=new))
        forget_responses(connection, remains.mention)
    service.databases.sweep()


@contextmanager
def _alone(service: Service) -> Iterator[sa.Connection]:
    with service.store.writing() as connection:
        lock_for_removal(connection)
        yield connection
