"""Removes runs, leaderboards, datasets and databases, with all that is stored for them alone.

Each kind has a function that finds its `Remains`. The same remains are counted for a preview, and deleted.
A row belongs to a run or a dataset by a column's name, so a new table needs nothing here.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from rose.audit.proposals import proposals_of
from rose.errors import RoseError
from rose.phrases import counted, listed
from rose.store import tables
from rose.store.holds import REQUESTS, Chosen, count_held, release
from rose.store.locks import lock_for_removal
from rose.store.tables import blobs, datasets, questions, responses, runs, uploads
from rose_api.service import boards
from rose_api.service.databases import URL_PREFIX
from rose_api.service.errors import Conflict, Forbidden, NotFound
from rose_api.service.keys import Key
from rose_api.service.runs import ACTIVE, StoredRun
from rose_api.service.service import Service, is_hidden_from

Rows = list[tuple[sa.Table, sa.ColumnElement[bool]]]
# The tables whose rows a person would count.
_COUNTED = {
    "dataset_versions": "versions",
    "editions": "editions",
    "uploads": "uploads",
    "runs": "runs",
    "run_cases": "cases",
    "findings": "findings",
    "dataset_decisions": "decisions",
    "rulings": "rulings",
}


@dataclass(frozen=True)
class User:
    """Something that needs what is to be removed."""

    kind: Literal["run", "leaderboard", "dataset"]
    id: str
    name: str


@dataclass(frozen=True)
class Removal:
    name: str
    removed: dict[str, int]  # how many things of each kind go
    shared: int  # the results and replies that stay, because something else uses them too
    refusal: str | None
    used_by: list[User]


@dataclass
class Remains:
    name: str
    rows: Rows = field(default_factory=list)
    runs: Sequence[str] = ()
    holds: Chosen | None = None  # other than those of the runs
    mention: str = ""  # a pattern for the stored responses that are about it
    users: list[User] = field(default_factory=list)
    refusal: RoseError | None = None

    def all_rows(self) -> Rows:
        of_runs = [runs.c.id, *columns_named("run_id"), *columns_named("audit")]
        return [*((column.table, column.in_(self.runs)) for column in of_runs), *self.rows]

    def is_held(self, hold: Any) -> sa.ColumnElement[bool]:
        return sa.or_(hold.holder.in_(self.runs), self.holds(hold) if self.holds else sa.false())


Finder = Callable[[sa.Connection], Remains]


def preview(service: Service, find: Finder) -> Removal:
    with service.store.reading() as connection:
        return _counted(connection, find(connection))


def remove(service: Service, find: Finder) -> Removal:
    with service.store.writing() as connection:
        lock_for_removal(connection)
        remains = find(connection)
        if remains.refusal:
            raise remains.refusal
        removal = _counted(connection, remains)
        delete(connection, remains)
    service.databases.sweep()
    return removal


def delete(connection: sa.Connection, remains: Remains, *, keep_replies: bool = False) -> None:
    keep_owners(connection, runs.c.id.in_(remains.runs))
    release(connection, remains.is_held, keep_replies=keep_replies)
    for table, condition in remains.all_rows():
        connection.execute(table.delete().where(condition))
    forget_responses(connection, "|".join(filter(None, [remains.mention, *remains.runs])))


def _counted(connection: sa.Connection, remains: Remains) -> Removal:
    removed, shared = {}, 0
    for name, noun in _COUNTED.items():
        if conditions := [condition for table, condition in remains.all_rows() if table.name == name]:
            query = sa.select(sa.func.count()).select_from(tables.metadata.tables[name])
            removed[noun] = sum(connection.scalar(query.where(each)) or 0 for each in conditions)
    for table in (tables.results, tables.replies):
        removed[table.name], kept = count_held(connection, table, remains.is_held)
        shared += kept
    refusal = str(remains.refusal) if remains.refusal else None
    return Removal(remains.name, {noun: n for noun, n in removed.items() if n}, shared, refusal, remains.users)


def of_run(key: Key, run: StoredRun, connection: sa.Connection) -> Remains:
    if is_hidden_from(run, key):  # or repeated guesses at the golds would leave no trace
        return Remains(run.name, refusal=Forbidden("Only an admin may remove a run on a hidden dataset."))
    if connection.scalar(sa.select(runs.c.state).where(runs.c.id == run.id)) in ACTIVE:
        return Remains(run.name, refusal=Conflict("The run is still in progress. Cancel it first."))
    users = users_of_runs(connection, [run.id])
    if users and not key.acts_as("curator"):  # a submitter may not know of private boards or of audits
        return Remains(run.name, refusal=Conflict("The curators are using this run. Ask one of them."))
    mends = {"leaderboard": "Withdraw or replace its system there first.", "run": "Let the audit end first."}
    mend = " ".join(dict.fromkeys(mends[user.kind] for user in users))
    return Remains(run.name, runs=[run.id], users=users, refusal=_in_use(users, mend))


def users_of_runs(connection: sa.Connection, run_ids: Sequence[str]) -> list[User]:
    users = [User("leaderboard", *board) for board in boards.using(connection, run_ids=run_ids)]
    pooled = pooled_runs(connection)
    return users + list(dict.fromkeys(pooled[run_id] for run_id in run_ids if run_id in pooled))


def pooled_runs(connection: sa.Connection) -> dict[str, User]:
    """The runs whose predictions an audit in progress reads."""
    audits = sa.select(runs.c.id, runs.c.name, runs.c.plan).where(runs.c.kind == "audit", runs.c.state.in_(ACTIVE))
    rows = connection.execute(audits)
    return {each: User("run", row.id, row.name) for row in rows for each in row.plan["audit"]["systems"].values()}


def of_board(key: Key, any_id: str, connection: sa.Connection) -> Remains:
    """The copies that it re-scored go with it. The runs that were sent for it stay."""
    board_id, name, public, _ = boards.about(connection, any_id)
    if public and not key.acts_as("admin"):
        return Remains(name, refusal=Forbidden("Only an admin may remove a public leaderboard."))
    standings = tables.standings
    own = sa.select(tables.editions.c.id).where(tables.editions.c.board == board_id)
    is_own = standings.c.edition.in_(own)
    elsewhere = sa.exists().where(~is_own, (standings.c.run == runs.c.id) | (standings.c.upload == runs.c.id))
    copies = runs.c.id.in_(sa.select(standings.c.run).where(is_own)), runs.c.copy_of.is_not(None), ~elsewhere
    rows: Rows = [(standings, is_own), (tables.editions, tables.editions.c.board == board_id)]
    rows += [(tables.boards, tables.boards.c.id == board_id)]
    mention = "|".join([board_id, *connection.scalars(own)])
    return Remains(name, rows, connection.scalars(sa.select(runs.c.id).where(*copies)).all(), mention=mention)


def of_dataset(key: Key, name: str, agreed_runs: int | None, connection: sa.Connection) -> Remains:
    """Its runs go with it if their number is agreed to, so that one sent in the meantime is not lost."""
    if not connection.scalar(sa.select(datasets.c.name).where(datasets.c.name == name)):
        raise NotFound(f"There is no dataset {name}.")
    on_it = connection.execute(sa.select(*runs.c["id", "name", "state", "key_id"]).where(runs.c.dataset == name)).all()
    # Earlier formats did not say whose a decision was.
    old = tables.decisions.c
    ours, others = (sa.select(questions.c.digest).where((questions.c.dataset == name) == is_) for is_ in (True, False))
    rows: Rows = [(tables.decisions, old.file.is_(None) & old.question.in_(ours) & old.question.not_in(others))]
    rows += [(tables.findings, proposals_of(name))]  # before the rows that say whose they are
    rows += [(column.table, column == name) for column in dataset_columns() if column is not runs.c.dataset]
    remains = Remains(name, rows, [run.id for run in on_it], mention=mention_of_dataset(name))
    remains.users = [User("leaderboard", *board) for board in boards.using(connection, dataset=name)]
    remains.users += [User("run", run.id, run.name) for run in on_it if run.state in ACTIVE]
    remains.refusal = _in_use(remains.users, "A leaderboard must be removed first, and a run in progress must end.")
    if not remains.refusal:
        users = [User("run", run.id, run.name) for run in on_it]
        if not key.acts_as("admin") and (theirs := {run.id for run in on_it if run.key_id != key.id}):
            remains.users = [user for user in users if user.id in theirs]
            remains.refusal = _in_use(remains.users, "Only an admin may remove other keys' runs with it.")
        elif agreed_runs is not None and agreed_runs != len(on_it):
            mend = f"Remove them first, or agree to remove {counted(len(on_it), 'run')} with it."
            remains.refusal = _in_use(users, mend) if users else None
    return remains


def dataset_columns() -> list[sa.Column[Any]]:
    """Those that hold a dataset's name."""
    named = [column for column in columns_named("dataset") if column.table is not tables.clocks]  # that is a digest
    return [datasets.c.name, tables.dataset_versions.c.name, *named]


def mention_of_dataset(name: str) -> str:
    """A response from an earlier format has no path, so it may be about anything."""
    return rf'^None |^(/v1)?/datasets/{re.escape(name)}[/ ]|"(dataset|name)": ?"{re.escape(name)}["@]'


def of_database(db_id: str, in_folder: bool, connection: sa.Connection) -> Remains:
    """Every upload under the id goes. A server is only forgotten."""
    ours = uploads.c.db_id == db_id
    stored = connection.execute(sa.select(uploads.c.digest, uploads.c.files).where(ours)).all()
    if not stored and in_folder:
        mend = "Change its files on the service's machine."
        raise Conflict(f"{db_id} is in the service's folder, so it cannot be renamed or removed here. {mend}")
    if not stored:
        raise NotFound(f"There is no database {db_id}.")
    naming = sa.select(questions.c.dataset).where(questions.c.db_id == db_id).distinct().order_by(questions.c.dataset)
    users = [] if in_folder else [User("dataset", name, name) for name in connection.scalars(naming)]
    users += dict.fromkeys(user for row in stored for user in runs_pinning(connection, db_id, row.digest))
    parts = {each for row in stored for each in row.files.values()} - files_in_use(connection, ~ours)
    return Remains(
        db_id,
        [(uploads, ours), (blobs, blobs.c.digest.in_(parts))],
        holds=lambda hold: (hold.holder == REQUESTS) & hold.db_id.is_not_distinct_from(db_id),
        mention=f'"db_id": ?"{re.escape(db_id)}"',
        users=users,
        refusal=_in_use(users, "Remove those first."),
    )


def runs_pinning(connection: sa.Connection, db_id: str, upload: str) -> list[User]:
    """The runs that began with this upload. They hold rows of it, and need it for a retry or a ruling."""
    mentions = sa.cast(runs.c.plan, sa.Text).contains(f'"{upload}"', autoescape=True)
    named = sa.select(runs.c.id, runs.c.name).where(mentions).order_by(runs.c.created)
    if not upload.startswith(URL_PREFIX):
        return [User("run", *row) for row in connection.execute(named)]
    rows = connection.execute(named.add_columns(runs.c.plan))  # one variable may serve several ids
    return [User("run", row.id, row.name) for row in rows if row.plan["databases"].get(db_id, {}).get("upload")]


def files_in_use(connection: sa.Connection, among: sa.ColumnElement[bool]) -> set[str]:
    return {each for files in connection.scalars(sa.select(uploads.c.files).where(among)) for each in files.values()}


def keep_owners(connection: sa.Connection, among: sa.ColumnElement[bool]) -> None:
    """A system's name belongs to the key of its first run. This settles that before such runs change or go."""
    owners, sent = tables.system_owners, sa.and_(runs.c.kind == "score", runs.c.copy_of.is_(None))
    names = sa.select(runs.c.dataset, runs.c.name).where(among, sent, runs.c.dataset.is_not(None)).distinct()
    for dataset, name in connection.execute(names).all():
        if not connection.scalar(sa.select(sa.exists().where(owners.c.dataset == dataset, owners.c.name == name))):
            same = sa.select(runs.c.key_id).where(sent, runs.c.dataset == dataset, runs.c.name == name)
            first = connection.scalar(same.order_by(runs.c.created).limit(1))
            connection.execute(owners.insert().values(dataset=dataset, name=name, key_id=first))


def forget_responses(connection: sa.Connection, mention: str) -> None:
    """Spares the answer to this very request, which a double click is about to ask for."""
    if not mention:
        return
    stored = sa.select(*responses.c["key", "path", "body"]).execution_options(yield_per=100)
    keys = [
        {"gone": key}
        for key, path, body in connection.execute(stored)
        if re.search(mention, f"{path} {body.decode()}") and not str(path).endswith(("/remove", "/rename"))
    ]
    if keys:
        connection.execute(responses.delete().where(responses.c.key == sa.bindparam("gone")), keys)


def columns_named(name: str) -> list[sa.Column[Any]]:
    return [table.c[name] for table in tables.metadata.tables.values() if name in table.c]


def _in_use(users: Sequence[User], mend: str) -> Conflict | None:
    names = {user.kind: [each.name or each.id for each in users if each.kind == user.kind] for user in users}
    kinds = " and by ".join(f"{counted(len(each), kind)} ({listed(each, 5)})" for kind, each in names.items())
    return Conflict(f"It is used by {kinds}. {mend}") if users else None
