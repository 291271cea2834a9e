"""Roles, the options in a URL, and its secrets."""

import json
import sys
from importlib import import_module
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import rose
from rose.engines import REGISTRY
from rose.execution.urls import without_secrets
from support.engines import MariadbServer, MysqlServer, postgres_roles
from support.scenes import PLANTS, record

TABLE = "CREATE TABLE plant(id INTEGER, name VARCHAR(20)); INSERT INTO plant VALUES (1, 'fern')"
CASES = [record("SELECT name FROM plant", "SELECT name FROM plant")]


@pytest.fixture(scope="module", params=[MysqlServer, MariadbServer])
def mysql(request):
    with request.param() as server:
        server.execute(f"CREATE DATABASE garden; USE garden; {TABLE}")
        server.execute("CREATE ROLE reading; CREATE ROLE writing; CREATE ROLE both_ways")
        server.execute("GRANT SELECT ON garden.* TO reading; GRANT UPDATE (name) ON garden.plant TO writing")
        server.execute("GRANT reading TO both_ways; GRANT writing TO both_ways")
        to = "TO" if request.param is MysqlServer else "FOR"
        for user, role in (("reader", "reading"), ("writer", "both_ways")):
            server.execute(f"CREATE USER {user}; GRANT {role} TO {user}; SET DEFAULT ROLE {role} {to} {user}")
        yield server


def test_a_mysql_role_counts_by_what_it_allows(mysql):
    assert rose.score(CASES, mysql.url("garden", "reader")).summary.rose == 100
    with pytest.raises(rose.InputError, match="has UPDATE"):
        rose.score(CASES, mysql.url("garden", "writer"))


def test_a_mysql_url_takes_the_drivers_options(mysql):
    url = mysql.url("garden", "reader")
    assert rose.score(CASES, f"{url}?connect_timeout=10&read_timeout=60&ssl_disabled=true").summary.rose == 100
    for option, message in (("connect_timeout=soon", "connect_timeout must be a whole number"), ("colour=1", "colour")):
        with pytest.raises(rose.InputError, match=message):
            rose.score(CASES, f"{url}?{option}")


@pytest.mark.parametrize("grant", ["UPDATE (name) ON plant", "INSERT (id) ON plant", "DELETE ON ferns"])
def test_a_postgres_role_that_can_write_anything_is_refused(postgres, grant):
    reader, owner = postgres_roles(postgres, f"{TABLE}; CREATE VIEW ferns AS TABLE plant")
    with psycopg.connect(owner) as connection:
        connection.execute(f"GRANT {grant} TO {sa.make_url(reader).username}")
    with pytest.raises(rose.InputError, match=f"can write to {grant.split()[-1]}"):
        rose.score(CASES, reader)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://me@127.0.0.1/shop?probes=maybe", "probes=on or probes=off"),
        ("postgresql://me@127.0.0.1/shop?max_scan_gib=5", "cannot limit what PostgreSQL scans"),
        ("postgresql://me:hush@hush@127.0.0.1/shop", "%40"),
        ("postgresql://me:hush@hush/hush@127.0.0.1/shop", "%40"),
        ("postgresql://me:hush@hush?hush@127.0.0.1/shop", "%40"),
    ],
)
def test_a_bad_url_is_refused_before_any_connection(url, message):
    with pytest.raises(rose.InputError, match=message) as refusal:
        rose.score(CASES, url)
    assert "hush" not in str(refusal.value)


TALKATIVE = """
import os
from dataclasses import replace
from rose.engines.driver import QueryFault, Unreachable
from support.toy_engine import TOY, ToyDriver

class Talkative(ToyDriver):
    def __init__(self, address, seconds, memory_mib):
        self.told = f"{address} {os.environ['WAREHOUSE_TOKEN']}"
        if address["db_id"] == "locked":
            raise Unreachable(f"no entry for {self.told}")
        super().__init__(address, seconds, memory_mib)

    def query(self, sql, now):
        if "fault" in sql:
            raise QueryFault(f"a bad query by {self.told}")
        return super().query(sql, now)

replace(TOY, name="talkative", schemes=("talkative",), driver=Talkative, metered=True, caps_scans=True)
"""


@pytest.fixture
def talkative(tmp_path, monkeypatch):
    """The URL of a metered engine whose messages quote all that its driver knows."""
    (tmp_path / "talkative.py").write_text(TALKATIVE)
    (tmp_path / "garden.sql").write_text(PLANTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("WAREHOUSE_TOKEN", "hush-variable")
    import_module("talkative")
    options = {"token": "hush-token", "private_key": "hush-one\nhush-two", "extra": '{"client_secret": "hush nested"}'}
    query = "&".join(f"{name}={quote(value)}" for name, value in options.items())
    yield f"talkative://me:hush%40word@127.0.0.1/{tmp_path}/garden.sql?{query}&warehouse=small"
    del sys.modules["talkative"], REGISTRY["talkative"]
    REGISTRY.pop("toy", None)


def test_no_secret_reaches_a_message_a_report_or_the_store(talkative, tmp_path, home, cli):
    cases = [record("SELECT fault", "SELECT 1"), record("SELECT 1", "SELECT fault", question_id=2)]
    locked = record("SELECT 1", "SELECT 1", question_id=3, db_id="locked")
    outputs = []
    for records in ([*cases, locked], [locked]):
        (tmp_path / "cases.json").write_text(json.dumps(records))
        for command in ("score", "audit"):
            run = cli(command, tmp_path / "cases.json", "--databases", talkative, "--json")
            outputs += run.out, run.err
    shown = " ".join(outputs)
    assert all(text in shown for text in ("a bad query by", "no entry for", "'warehouse': 'small'"))
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert ("hush" in shown, b"a bad query by" in stored, b"hush" in stored) == (False, True, False)


def test_a_metered_engine_runs_only_the_cases_own_queries(talkative, jobs):
    ranked = "SELECT name FROM plant WHERE bed = 'north' AND height > 1 + 1 ORDER BY bed, height LIMIT 1"
    cases = [record(ranked.replace("north", "south"), ranked)]
    report = rose.score(cases, talkative)
    assert len([job for job in jobs if "sql" in job]) == 2
    assert (report.results[0].sure, jobs[0]["address"]["max_scan_bytes"]) == (False, 10 << 30)
    report = rose.score(cases, f"{talkative}&probes=on&max_scan_gib=0.5")
    assert report.signature.endswith("engine:toy-1,probes=on,max_scan_gib=0.5")
    assert (report.results[0].sure, jobs[-1]["address"]["max_scan_bytes"]) == (True, 1 << 29)
    assert jobs[-1]["address"]["options"].keys().isdisjoint({"probes", "max_scan_gib"})


@given(st.text(st.characters(exclude_characters="*", exclude_categories=["Cs", "Cc", "Z"]), min_size=8))
def test_a_secret_is_hidden_however_a_driver_writes_it(secret):
    url = sa.URL.create("postgresql", "me", query={"sslpassword": secret})
    for written in (secret, quote(secret, safe=""), repr(secret)[1:-1]):
        assert without_secrets(f"sent {written} today", url) == "sent *** today"
