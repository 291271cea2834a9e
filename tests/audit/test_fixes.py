"""A fix is audited before it is offered."""

import json

import pytest

from support.model_server import in_turn
from support.scenes import Scene, answer_batch

SCRIPT = """
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, bed TEXT, height INT);
INSERT INTO plant VALUES (1,'fern','north',30), (2,'moss','north',2), (3,'reed','south',90), (4,'iris','south',90);
CREATE TABLE shed(id INTEGER PRIMARY KEY, bed TEXT);
INSERT INTO shed VALUES (1,'north'), (2,'south');
CREATE TABLE sale(plant INT REFERENCES plant, shed INT REFERENCES shed, price INT);
INSERT INTO sale VALUES (1,1,5);
CREATE TABLE tree(name TEXT, age TEXT, rings TEXT);
INSERT INTO tree VALUES ('oak','100','1,200'), ('elm','null','90'), ('ash','9','9'), ('yew','46','300');
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9)
INSERT INTO tree SELECT 'fir', NULL, i FROM n;
"""


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path, SCRIPT)


def dataset(scene, question, gold):
    return scene.arguments([{"question_id": 1, "db_id": "garden", "question": question, "gold_sql": gold}])


def test_a_fix_is_mended_until_it_is_clean(scene, cli):
    gold = "SELECT name FROM plant WHERE bed = 'South' ORDER BY height DESC LIMIT 1"
    (found,) = cli("audit", *dataset(scene, "Which is tallest in the south?", gold), "--json").json["results"]
    assert (sorted(found["fix_result"]["rows"]), found["fix_leaves"]) == ([["iris"], ["reed"]], [])
    assert {each["fix"] for each in found["evidence"]} == {found["fix"], None}
    (again,) = cli("audit", *dataset(scene, found["question"], found["fix"]), "--json").json["results"]
    assert again["tags"] == []


@pytest.mark.parametrize(
    ("gold", "rows"),
    [
        ("SELECT name FROM tree WHERE age IS NOT NULL ORDER BY age LIMIT 1", [["ash"]]),
        ("SELECT name FROM tree WHERE age IS NOT NULL ORDER BY CAST(age AS REAL) LIMIT 1", [["ash"]]),
        ("SELECT name, age + 0 AS years FROM tree WHERE age IS NOT NULL ORDER BY years LIMIT 1", [["ash", 9]]),
        ("SELECT name FROM tree WHERE CAST(age AS INT) < 10", [["ash"]]),
        ("SELECT name FROM tree WHERE age > (SELECT avg(age) FROM tree)", [["oak"]]),
        ("SELECT sum(age + 0) FROM tree", None),
        ("SELECT avg(age) FROM tree WHERE age != 'null'", None),
    ],
)
def test_no_fix_takes_a_mark_for_zero(scene, cli, gold, rows):
    (found,) = cli("audit", *dataset(scene, "Which tree?", gold), "--json").json["results"]
    assert (bool(found["tags"]), found["fix"] and found["fix_result"]["rows"]) == (bool(rows), rows)


def test_a_fix_that_leaves_a_fault_is_marked_partial_everywhere(scene, cli, tmp_path):
    arguments = dataset(scene, "Name those in the south.", "SELECT name FROM plant WHERE bed = 'South' GROUP BY bed")
    files = {kind: tmp_path / f"audit.{kind}" for kind in ("html", "markdown", "csv")}
    shown = cli("audit", *arguments, *(part for kind, path in files.items() for part in (f"--{kind}", path)))
    assert "partial" in shown.out
    for text in (cli("review", arguments[0], 1).out, files["html"].read_text(), files["markdown"].read_text()):
        assert "This fix is partial" in text
    assert "neither grouped nor aggregated" in files["csv"].read_text()
    assert "This fix is partial" in cli("review", arguments[0], 1, "accept", *arguments[1:]).out


@pytest.mark.parametrize(
    ("question", "gold"),
    [
        ("Which short plants are in the south?", "SELECT name FROM plant WHERE bed = 'north' AND height < 40"),
        ("How many short plants are in the south?", "SELECT count(*) FROM plant WHERE bed = 'north' AND height < 40"),
        # A cast would leave out '1,200', which is the most.
        ("Which tree has most rings?", "SELECT name FROM tree ORDER BY rings DESC LIMIT 1"),
        # The table of sales may be idle, or be meant to link the other two.
        (
            "Which plants have a shed?",
            "SELECT name, h.id FROM plant p JOIN shed h ON h.bed = p.bed JOIN sale s ON s.plant = p.id",
        ),
    ],
)
def test_no_fix_is_better_than_an_empty_or_a_doubtful_one(scene, cli, question, gold):
    (found,) = cli("audit", *dataset(scene, question, gold), "--json").json["results"]
    assert (found["tags"], found["fix"], found["fix_result"]) == (["GoldX"], None, None)
    assert not any(each["fix"] for each in found["evidence"])


def test_the_answer_that_outvotes_the_gold_is_audited_too(scene, cli, tmp_path):
    (folder := tmp_path / "submissions").mkdir()
    for name in "abc":
        answer = {"question_id": 1, "predicted_sql": "SELECT name FROM plant ORDER BY height DESC LIMIT 1"}
        (folder / f"{name}.json").write_text(json.dumps([answer]))
    arguments = dataset(scene, "Which is tallest?", "SELECT name FROM plant ORDER BY height LIMIT 1")
    (found,) = cli("audit", *arguments, "--submissions", folder, "--json").json["results"]
    assert (found["kind"], sorted(found["fix_result"]["rows"])) == ("outvoted", [["iris"], ["reed"]])


@pytest.mark.parametrize(
    ("fix", "offered", "partial"),
    [
        ("SELECT name FROM plant WHERE height = 90", True, False),
        ("SELECT name FROM plant ORDER BY height DESC LIMIT 1", True, True),
        ("SELECT name FROM plant WHERE height > 90", False, False),
    ],
)
def test_a_models_fix_is_audited_and_never_rewritten(scene, cli, tmp_path, fix, offered, partial):
    arguments = dataset(scene, "Which is tallest?", "SELECT name FROM plant ORDER BY height LIMIT 1")
    command, given_back = ["audit", *arguments, "--judge", "openai/scripted", "--json", "--batch-out"], []
    reading = {"meaning": "The tallest.", "sql": "SELECT name FROM plant WHERE height = 90", "likelihood": 0.9}
    ruling = {"reason": "Reversed.", "kind": "wrong-condition", "fix": fix, "p_gold_wrong": 0.9, "p_ambiguous": 0}
    for number, reply in enumerate([{"action": "write", "readings": [reading]}, ruling]):
        cli(*command, requests := tmp_path / f"requests-{number}.jsonl", *given_back)
        answer_batch(requests, replies := tmp_path / "replies.jsonl", in_turn(reply))
        given_back = ["--batch-in", replies]
    (found,) = cli(*command, tmp_path / "more.jsonl", *given_back).json["results"]
    assert (found["tags"], found["fix"], bool(found["fix_leaves"])) == (["GoldX"], fix if offered else None, partial)
