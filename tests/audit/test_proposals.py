"""Proposed golds on a file, and the reader of the file that carries them to the service."""

import json
from dataclasses import replace

import pytest

from rose.audit.proposal_files import paired, read_proposals
from rose.audit.proposals import keep_proposals
from rose.errors import InputError
from rose.formats.submission import read_dataset
from rose.store.store import Store
from support.drafts import DRAFTED, EVERY, NEWER, NORTH, asked, lines, reading, solved

QUESTIONS = [asked("How many plants?", "a"), asked("How many beds?", "b"), asked("One?", "c", gold_sql="SELECT 1")]


@pytest.fixture
def dataset(garden):
    path = garden.write(QUESTIONS, "dev.json")
    propose(path, DRAFTED)
    return path


def propose(path, proposal):
    with Store() as store:
        keep_proposals(store, read_dataset(path).cases, [proposal] * 3)


@pytest.fixture
def review(cli, garden, dataset):
    return lambda *words: cli("review", dataset, *words, "--databases", garden.databases, "--author", "ada")


@pytest.fixture
def golds(cli, dataset):
    def publish():
        out = dataset.with_name("next.json")
        assert cli("publish", dataset, "--out", out).code == 0
        return [case.golds for case in read_dataset(out).cases][:2]

    return publish


def test_a_proposal_is_listed_and_outlasts_an_audit_that_does_not_count_it(cli, garden, dataset, review):
    summary = cli("audit", dataset, "--databases", garden.databases, "--json").json["summary"]
    assert (summary["audited"], summary["GoldX"]) == (1, 0)
    assert "2 proposed golds to decide" in review().out and "1 question audited" in review().out
    found = {each["question_id"]: (each["tags"], bool(each["proposal"])) for each in review("--json").json["results"]}
    assert found == {"a": ([], True), "b": ([], True), "c": ([], False)}
    shown = review("a").out
    assert all(text in shown for text in ("3 of 6 drafts agree", NORTH, "Reading 2", "It counts 3 plants.", "no SQL"))


def test_nothing_unseen_or_undecided_is_published(cli, dataset, review, golds):
    review(), review("--json"), review("b")
    refused = review("a", "accept")
    assert refused.code == 2 and "has not been shown" in refused.err
    assert golds() == [(), ()]
    told = cli("publish", dataset, "--out", dataset.with_name("next.json"), "--json").json["warnings"]
    assert "These proposed golds are not decided on, and are left out: question_id 'a', 'b'." in told


def test_what_is_accepted_is_what_was_shown(dataset, review, golds):
    review("a")
    propose(dataset, NEWER)
    accepted = review("a", "accept", "--json")
    (decision,) = accepted.json["decisions"]
    assert (decision["vote"], decision["result"]["rows"], decision["doubts"]) == ("3 of 6 drafts agree", [[2]], [])
    assert "A newer proposal" in accepted.err
    review("b"), review("b", "accept")
    assert golds() == [(NORTH,), ("SELECT 9",)]


def test_another_reading_an_edit_and_a_dismissal(review, golds):
    review("a")
    for number, problem in ((3, "has no SQL"), (4, "has 3 readings"), (0, "has 3 readings")):
        assert problem in review("a", "accept", "--number", number).err
    review("a", "accept", "--number", 2), review("b", "edit", "--sql", "SELECT 5")
    assert golds() == [(EVERY,), ("SELECT 5",)]
    review("a", "undo"), review("b", "dismiss")
    assert golds() == [(), ()] and "1 proposed gold to decide" in review().out


def test_the_query_is_run_again(dataset, review):
    propose(dataset, replace(DRAFTED, readings=(reading("SELECT age FROM plant", 2, 1), reading(NORTH, 1, 50))))
    review("a")
    assert "no such column" in review("a", "accept").err
    assert "other rows than its proposal showed" in review("a", "accept", "--number", 2).out


def offers(tmp_path, *records):
    (path := tmp_path / "drafts.jsonl").write_text(lines(*records))
    return read_proposals(path)


def test_records_are_paired_by_content(tmp_path):
    said = [[{"role": "user", "content": text}] for text in ("Count the roses.", "Count the beds.")]
    questions = [asked("Plants?", 0), asked("Beds?", 1), asked("Beds?", 2, evidence="By name.")]
    questions += [asked("And now?", 3, dialogue=said[0]), asked("And now?", 4, dialogue=said[1])]
    questions += [asked("Today?", 5, now="2020-01-01"), asked("Twice?", 6, gold_sql="SELECT 1"), asked("Twice?", 7)]
    fitting = [asked(" Beds? ", 0), asked("And now?", 4, dialogue=said[0]), asked("Twice?", 7)]
    others = [asked("Trees?", 0), asked("Plants?", 5, db_id="park"), asked("And now?", 4)]
    others += [asked("Beds?", 2, evidence="By size."), asked("Today?", 8, now="2021-01-01"), asked("Twice?", 9)]
    found, unpaired = paired(offers(tmp_path, *map(solved, fitting + others)), read_dataset(questions).cases)
    assert (found, unpaired) == (dict.fromkeys([1, 3, 7], DRAFTED), [0, 5, 4, 2, 8, 9])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"votes": 3', '"votes": "most"', "proposal.readings.0.votes is not valid"),
        ('"votes": 3', '"votes": 30', "more votes than candidates"),
        ('"votes": 3', '"votes": -3', "needs a vote"),
        (f'"sql": "{NORTH}"', '"sql": null', "first reading has no query"),
        (f'"sql": "{NORTH}"', '"sql": "SELECT \\u0000"', "NUL"),
        ('"rows": [[2]]', '"rows": [[2, 3]]', "do not fit"),
        ('"proposal": {', '"proposal": "x", "was": {', "must be a JSON object"),
    ],
)
def test_a_malformed_proposal_is_refused_with_its_line(tmp_path, old, new, problem):
    good = solved(QUESTIONS[0])
    with pytest.raises(InputError, match=f"line 2: .*{problem}"):
        offers(tmp_path, good, json.loads(json.dumps(good).replace(old, new)))


def test_a_file_cannot_flood_a_card(tmp_path):
    record = solved(QUESTIONS[0])
    result = {"columns": ["n"], "rows": [["x" * 9999]] * 99, "row_count": 500}
    record["proposal"]["readings"][0] |= {"meaning": "y" * 9999, "result": result}
    winner = offers(tmp_path, record)[0].proposal.readings[0]
    assert (len(winner.meaning), winner.result.rows, winner.result.row_count) == (1000, [["x" * 120]] * 5, 500)
