"""Any valid read-only query is judged, whether or not sqlglot or a check understands it.

Each file in `syntax/` has groups of lines: a question, a plain query that answers it, and others that do so in the
engine's less common syntax. One that starts with `?` reasons in a way that the offline judge does not see to be the
same, so it may get a 0, though never a sure one.
"""

import json
from pathlib import Path

import pytest

import rose
from support.engines import MariadbServer
from support.gardens import build
from support.scenes import record

FOLDER = Path(__file__).with_name("syntax")
HARMLESS = ("clock", "same-rows", "skipped-check")
VIEW = "CREATE VIEW tall_plant AS SELECT name FROM plant WHERE height > 50;"
MEMOS = "VALUES ('hello fern'), ('water the moss');"
OWN_TABLES = {
    "sqlite": f"""
        CREATE INDEX by_height ON plant(height);
        CREATE VIRTUAL TABLE memo USING fts5(body); INSERT INTO memo {MEMOS}
        CREATE VIRTUAL TABLE old_memo USING fts4(body); INSERT INTO old_memo {MEMOS}
        CREATE VIRTUAL TABLE patch USING rtree(id, low, high); INSERT INTO patch VALUES (1, 0, 4), (2, 3, 9);
        CREATE TABLE "seed tray"(plant INT, "order" INT, seeds INT, PRIMARY KEY (plant, "order")) WITHOUT ROWID;
        INSERT INTO "seed tray" VALUES (1, 1, 10), (1, 2, 12), (3, 1, 7);""",
    "postgres": "",
    "duckdb": """CREATE MACRO is_tall(h) AS h > 50;
        CREATE MACRO priced(n) AS TABLE SELECT price FROM plant WHERE name = n;""",
    "mysql": f"CREATE TABLE memo(body TEXT, FULLTEXT (body)); INSERT INTO memo {MEMOS}",
}


@pytest.fixture(scope="module", params=list(OWN_TABLES))
def engine(request, tmp_path_factory):
    """Its name, and what `--databases` takes."""
    name = request.param
    script = (FOLDER / "garden.sql").read_text() + VIEW + OWN_TABLES[name]
    if name != "mysql":
        yield name, build(name, script, request, tmp_path_factory.mktemp(name))
        return
    with MariadbServer() as server:
        server.execute(f"CREATE DATABASE garden; USE garden; {script}")
        server.execute("CREATE USER reader; GRANT SELECT ON garden.* TO reader")
        yield name, server.url("", "reader")


def groups(name):
    for file in ("common", name):
        for group in (FOLDER / f"{file}.sql").read_text().strip().split("\n\n"):
            question, plain, *others = group.splitlines()
            yield question.removeprefix("-- "), plain, {sql.removeprefix("? "): sql[0] == "?" for sql in others}


def test_each_query_passes_in_both_roles(engine):
    name, place = engine
    pairs = [
        (*pair, question, doubted)
        for question, plain, others in groups(name)
        for other, doubted in others.items()
        for pair in ((other, plain), (plain, other))
    ]
    report = rose.score([record(*pair[:3], number) for number, pair in enumerate(pairs)], place, now="2026-01-01")
    faults = []
    for (predicted, gold, _, doubted), result in zip(pairs, report.results, strict=True):
        notes = [note.text for note in result.notes if note.kind not in HARMLESS or "broke" in note.text]
        if not (result.score == 1 or (doubted and result.sure is False)) or result.tags or notes:
            faults.append(f"{predicted}\n  against {gold}\n  {result.score} {result.sure} {result.reason} {notes}")
    assert not faults, "\n".join(faults)


def test_the_audit_finds_nothing_against_any_query(engine, cli, tmp_path):
    name, place = engine
    golds = [(sql, question) for question, plain, others in groups(name) for sql in (plain, *others)]
    (path := tmp_path / "golds.json").write_text(json.dumps([record(None, *gold, n) for n, gold in enumerate(golds)]))
    run = cli("audit", path, "--databases", place, "--now", "2026-01-01", "--json")
    faults = []
    for finding in run.json["results"]:
        texts = [
            each["text"]
            for each in finding["evidence"]
            if each["kind"] not in ("unchecked", "reads-clock") or "broke" in each["text"]
        ]
        if finding["status"] != "ok" or finding["tags"] or texts:
            faults.append(f"{finding['gold_sql']}\n  {finding['status']} {finding['tags']} {texts}")
    assert not faults, "\n".join(faults)
    assert (run.code, len(run.json["results"])) == (0, len(golds))
