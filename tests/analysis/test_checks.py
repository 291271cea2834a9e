import pytest

from rose.analysis.checks import CHECKS
from support.scenes import Scene, counting

SCRIPT = """
CREATE TABLE bed(id INTEGER PRIMARY KEY, name TEXT, area INT, code TEXT);
INSERT INTO bed VALUES (1,'North',10,'9'), (2,'South',10,'12'), (3,'East',NULL,'100');
CREATE TABLE plant(id INTEGER PRIMARY KEY, bed_id INT REFERENCES bed, height INT);
INSERT INTO plant VALUES (1,1,30), (2,1,2), (3,2,90);
"""
JOINED = "FROM bed b JOIN plant p ON p.bed_id = b.id"


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("SELECT name, area a FROM bed ORDER BY a DESC LIMIT 1", "tie-at-limit"),
        ("SELECT 1 FROM plant WHERE bed_id = (SELECT id FROM bed ORDER BY area DESC LIMIT 1)", "tie-at-limit"),
        ("SELECT area FROM bed ORDER BY 1 DESC LIMIT 1", None),
        ("SELECT name FROM bed ORDER BY area DESC LIMIT 2", None),
        ("SELECT name FROM bed ORDER BY area, id LIMIT 1", "null-first"),
        ("SELECT name FROM bed ORDER BY area, id", None),
        ("SELECT name FROM bed WHERE code > 50", "text-numbers"),
        ("SELECT max(name) FROM bed", None),
        ("SELECT count(height > 5) FROM plant", "counts-everything"),
        ("SELECT count(iif(height > 5, 1, 0)) FROM plant", "counts-everything"),
        ("SELECT count(CASE WHEN height > 5 THEN 1 END) FROM plant", None),
        (f"SELECT count(b.id) {JOINED}", "multiplied-rows"),
        (f"SELECT sum(area) {JOINED}", "multiplied-rows"),
        (f"SELECT b.name, avg(area) {JOINED} GROUP BY 1", None),
        (f"SELECT avg(b.id) {JOINED}", "multiplied-rows"),
        (f"SELECT count(DISTINCT b.id), sum(height) {JOINED}", None),
        ("SELECT id FROM bed WHERE name = 'north'", "absent-literal"),
        ("SELECT id FROM bed WHERE name IN ('North', \"West\")", "absent-literal"),
        ("SELECT id FROM bed WHERE name = 'North'", None),
        ('SELECT "nmae" FROM bed', "quoted-text"),
        ('SELECT "n" FROM (SELECT "name" AS n FROM bed)', None),
    ],
)
def test_a_pattern_is_noted_only_where_it_matters(tmp_path, sql, kind):
    notes = Scene(tmp_path, SCRIPT).offline(sql, "SELECT 1").notes
    assert [note.kind for note in notes] == ([kind] if kind else [])


def test_a_check_that_did_not_run_differs_from_one_that_found_nothing(tmp_path, monkeypatch):
    clean = "SELECT name FROM bed ORDER BY id LIMIT 1"
    correlated = "SELECT (SELECT height FROM plant WHERE bed_id = b.id ORDER BY height LIMIT 1) FROM bed b"
    many = f"SELECT id FROM bed WHERE name IN ({', '.join([repr('North')] * 13)})"
    failed = {"ranking": "a probe failed or ran out of its budget"}
    with Scene(tmp_path, SCRIPT + f"CREATE TABLE seed AS {counting(50_000)}").running() as run:
        assert (run(clean).facts, run(clean).skipped_checks) == ([], {})
        assert (run(correlated).facts, run(correlated).skipped_checks) == ([], failed)
        assert run(many).skipped_checks == {"absent-literals": "it stopped at the limit of 12 suspects"}
        assert list(run("SELECT absent FROM bed").skipped_checks.values()) == ["it has no result"] * len(CHECKS)
        # A probe's budget follows its query's cost, so only a cheap query's can run out.
        monkeypatch.setattr("rose.execution.sqlite._PROBE_SECONDS", 0.001)
        assert run("SELECT i FROM seed ORDER BY i DESC LIMIT 1").skipped_checks == {}
        cheap = run("SELECT i FROM seed WHERE rowid = 1 AND i != 'none'")
        assert cheap.skipped_checks == {"absent-literals": failed["ranking"]}
