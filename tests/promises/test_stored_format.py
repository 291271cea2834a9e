"""Stored data keeps opening. Each dump was written by the release whose format it names, and is never edited.

`make_store.py` wrote store-0001-full and -history with commit 945d4ac. The JSON beside each is what it then showed.
"""

import json
import re
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from rose.store import tables
from rose.store.store import REVISION, Store
from support.deployment import Deployment
from support.model_server import ModelServer
from support.scenes import passing

HERE = Path(__file__).parent
DUMPS = sorted(HERE.glob("store-*.sql"))
MODEL_URL = re.compile(r"http://127\.0\.0\.1:\d+/v1")
NOW = "2026-01-15"


def restore(dump, home, model_url="http://127.0.0.1:1/v1"):
    """Loads a dump, with its judge pointed at this test's model. Returns the number of rows in each table."""
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(MODEL_URL.sub(model_url, dump.read_text()))
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in names}


def forget_results(home):
    """Leaves the stored replies as the only way to avoid a call."""
    with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
        connection.execute("DELETE FROM results")


class Reopened:
    """Today's service on a released store."""

    def __init__(self, service, model):
        self.service, self.model = service, model

    def get(self, path, **query):
        return self.service.admin.get(path, params=query).raise_for_status().json()

    def run(self, path, **body):
        return self.service.finished(self.service.admin.post(path, json=body).raise_for_status().json()["id"])

    def run_named(self, name):
        (run,) = (run for run in self.get("/v1/runs")["items"] if run["name"] == name)
        return run

    def results(self, run):
        return self.get(f"/v1/runs/{run['id']}/results")["items"]


def copied(home, url):
    """Puts a restored store's rows into PostgreSQL, in the tables that the release makes there."""
    source = sa.create_engine(f"sqlite:///{home}/store.sqlite", poolclass=sa.NullPool)
    target = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with source.connect() as old, target.begin() as new:
        settings = config.Config(attributes={"connection": new})
        settings.set_main_option("script_location", "rose.store:migrations")
        command.upgrade(settings, "0001")
        released = sa.MetaData()
        released.reflect(old, only=lambda name, _: name != "alembic_version")
        for table in released.sorted_tables:
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
            if table.name in ("decisions", "uploads", "validations"):
                new.execute(sa.select(sa.func.setval(f"{table.name}_id_seq", sa.func.max(table.c.id))))
    return url


@contextmanager
def reopened(name, folder, postgres=None):
    with ModelServer(passing) as model:
        restore(HERE / f"{name}.sql", folder / "server", model.url)
        url = postgres and copied(folder / "server", postgres.new_database())
        with Deployment(folder, store_url=url) as service:
            yield Reopened(service, model)


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


def lost(old, new, path=""):
    """The places where `new` no longer says what `old` said. New fields are allowed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key, "absent"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for at, pair in enumerate(zip(old, new, strict=True)) for place in lost(*pair, f"{path}[{at}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def test_the_current_format_has_a_dump():
    assert f"store-{REVISION}.sql" in [dump.name for dump in DUMPS]


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_opening_loses_no_row(dump, home):
    counts = restore(dump, home)
    if "editions" not in counts:  # what was a board is now an edition
        counts["editions"] = counts.pop("boards")
    with Store() as store, store.reading() as connection:
        for name, table in tables.metadata.tables.items():
            assert len(connection.execute(table.select()).all()) >= counts.get(name, 0), name


def test_a_released_run_can_be_overruled(tmp_path, server):
    with reopened("store-0001-full", tmp_path, server) as api:
        path = f"/v1/runs/{api.run_named('careless')['id']}"
        assert api.get(f"{path}/results", sure=True)["total"] == 2
        assert api.service.admin.put(f"{path}/results/1/ruling", json={"ruling": "pass"}).json() == {"applied": True}
        assert (api.get(path)["summary"]["rose"], api.model.calls) == (100, [])


def test_a_stored_ruling_still_binds(tmp_path):
    with reopened("store-0002", tmp_path) as api:
        later = api.run("/v1/runs", dataset="plants@1", predictions=[None, "select 'moss'"], now=NOW)
        for run in (api.run_named("careless"), later):
            assert api.results(run)[1]["reason"].endswith("Moss will do.")


def shown_by_the_release(name, api):
    saved = json.loads(MODEL_URL.sub(api.model.url, (HERE / f"{name}.json").read_text()))
    for run in saved["shown"]["/v1/runs"]["items"]:
        if run["name"].startswith(("Audit of", "labels")):  # these are not scores, so only their counts are kept
            run["summary"] = {key: run["summary"][key] for key in ("cases", "scored", "unscored", "tags")}
        if run["name"].startswith("Audit of"):  # a signature names a score
            del run["signature"]
    return saved


def test_versions_decisions_and_rescored_boards_are_as_the_release_showed_them(tmp_path, server):
    with reopened("store-0001-history", tmp_path, server) as api:
        shown = shown_by_the_release("store-0001-history", api)["shown"]
        # The release also showed a decision on version 2 in the record of version 1.
        later = shown["/v1/datasets/plants/1/findings"]["items"][1].pop("decisions")
        assert later in [finding["decisions"] for finding in shown["/v1/datasets/plants/2/findings"]["items"]]
        assert [place for path, old in shown.items() for place in lost(old, api.get(path), path)] == []


def test_the_service_shows_all_that_the_release_showed(tmp_path, server):
    with reopened("store-0001-full", tmp_path, server) as api:
        saved = shown_by_the_release("store-0001-full", api)
        del saved["shown"]["/v1/judges"]["items"][0]["fingerprint"]  # the offline judge is installed, not stored
        assert [place for path, old in saved["shown"].items() for place in lost(old, api.get(path), path)] == []
        for role, status in (("submitter", 200), ("curator", 401)):  # the curator's key was revoked
            with api.service.client(saved["secrets"][role]) as client:
                assert client.get("/v1/me").status_code == status
        assert api.model.calls == []


def test_no_kind_of_run_pays_for_a_stored_reply_again(tmp_path):
    with reopened("store-0001-full", tmp_path) as api:
        audit, labels, unscored = map(api.run_named, ("Audit of plants@1", "labels", "unscored"))

        # An audit shows its model the stored results as evidence, so they are forgotten only after it.
        again = api.run("/v1/audits", dataset="plants@1", threshold=0.6, now=NOW)
        old, new = (api.get(f"/v1/audits/{run['id']}")["results"] for run in (audit, again))
        assert [each["tags"] for each in new] == [each["tags"] for each in old] == [["GoldX"], []]
        assert again["usage"]["reused"] == audit["usage"]["calls"] == 4
        forget_results(tmp_path / "server")

        cases = [result["case"] | {"label": result["score"]} for result in api.results(labels)]
        again = api.run("/v1/validations", cases=cases, now=NOW)
        assert api.get(f"/v1/validations/{again['id']}")["measurement"]["kappa"] == 100

        for run in map(api.run_named, ("careful", "careless")):
            again = api.run("/v1/runs", cases=[result["case"] for result in api.results(run)], now=NOW)
            assert [each["steps"] for each in api.results(again)] == [each["steps"] for each in api.results(run)]
            assert (again["judge"], again["summary"]["rose"]) == (run["judge"], run["summary"]["rose"])
        assert api.model.calls == []

        # The one case that had no reply is the only one that reaches the model.
        assert api.run(f"/v1/runs/{unscored['id']}/retry")["summary"]["rose"] == 100
        assert ["Shortest?" in call.content for call in api.model.calls] == [True]


def test_the_commands_find_the_judge_and_its_replies(home, cli, garden):
    shown = json.loads((HERE / "store-0001-full.json").read_text())["shown"]
    (run,) = (run for run in shown["/v1/runs"]["items"] if run["name"] == "careless")
    results = shown[f"/v1/runs/{run['id']}/results"]["items"]
    with ModelServer(passing) as model:
        restore(HERE / "store-0001-full.sql", home, model.url)
        assert cli("judges", "list", "--json").json["official"] == run["judge"]
        report = cli("score", *garden.arguments([result["case"] for result in results]), "--json").json
    assert [result["steps"] for result in report["results"]] == [result["steps"] for result in results]
    assert (report["validated"], report["summary"]["rose"], model.calls) == (True, 50, [])


def test_a_store_with_custom_prompts_and_an_offline_audit_is_read(tmp_path):
    with reopened("store-0001", tmp_path) as api:
        assert api.get("/v1/me")["role"] == "admin"
        assert [judge["validated"] for judge in api.get("/v1/judges")["items"]] == [False, True]
        assert api.get("/v1/promotions")["items"][0]["forced"] == "a trial"
        finding = api.get("/v1/datasets/plants/1/findings")["items"][0]
        assert (finding["tags"], finding["decisions"][0]["action"]) == (["GoldX"], "accept")
        board = api.get(f"/v1/leaderboards/{api.get('/v1/leaderboards')['items'][0]['id']}")
        result = api.get(f"/v1/runs/{board['runs']['ours']}/results/0")
        assert (board["entries"][0]["rose"], result["stage"]) == (100, "refuter")
        assert "north bed" in result["exchanges"][0]["content"]

        forget_results(tmp_path / "server")
        again = api.run("/v1/runs", cases=[result["case"]], judge=board["judge"])
        assert (again["summary"]["rose"], api.model.calls) == (100, [])
