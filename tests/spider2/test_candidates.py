import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.candidates.voting import vote
from rose.cases import Table
from support.deployment import Deployment
from support.scenes import answer_batch, record

GOLD, SWAPPED = "SELECT name, bed FROM plant", "SELECT bed, name FROM plant"
WRONG = "SELECT name, bed FROM plant WHERE height > 50"


def asked(candidates, **fields):
    return record(None, GOLD, "List each plant's name and bed.", candidates=candidates, **fields)


def row(*cells):
    return Table(("c",) * len(cells), [cells])


@pytest.mark.parametrize(
    ("left", "right", "agree"),
    [
        (row("['North  Bed']"), row("north bed"), True),
        (row("1.005", None), row(1), True),
        (row(1), row(2, 1), True),
        (row(1.02), row(1), False),
        (row("thunderbird lanes"), row("thunderbird lane"), True),
        (row("2017-09-18"), row("2017-09-19"), False),
        (row("2017-09-18"), row("2017-09-18 00:00:00"), True),
        (Table(("c",), [(1,), (None,)]), Table(("c",), [(1,), (0,)]), False),
    ],
)
def test_agreement_in_the_vote(left, right, agree):
    assert vote([left, right], ()).groups == ([[0, 1]] if agree else [[0], [1]])


def test_the_vote_prefers_size_then_width_then_the_earliest_and_within_a_group_sql():
    assert vote([row(1, 2), row(3), row(3)], ()).chosen == 1
    assert vote([row(1), row(2, 3), row(4, 5)], ()).chosen == 1
    assert vote([row(1), row(1, 2)], ()).chosen == 1
    assert vote([row(1, 2), row(1)], {1}).chosen == 1
    assert vote([None, Table(("c",), [])], ()).chosen is None


@given(st.lists(st.integers(0, 3), min_size=1))
def test_the_commonest_answer_wins(answers):
    assert answers[vote([row(answer) for answer in answers], ()).chosen] == max(answers, key=answers.count)


def test_pass_and_majority_under_rose_and_ex(garden, cli):
    offers = [[WRONG, SWAPPED, SWAPPED], [WRONG, WRONG, GOLD], ["SELEC", None, GOLD], []]
    arguments = garden.arguments([asked(offer, question_id=n) for n, offer in enumerate(offers)])
    run = cli("candidates", *arguments, "--json")
    assert run.code == 0
    assert run.json["summary"]["pass_at_k"] == {"rose": 75, "ex": 50}
    assert run.json["summary"]["majority_at_k"] == {"rose": 50, "ex": 25}
    assert cli("candidates", *arguments, "--json", "-k", 2).json["summary"]["pass_at_k"] == {"rose": 25, "ex": 0}
    assert "Majority@3" in cli("candidates", *arguments).out


def test_records_pair_with_a_dataset_by_id(garden, cli):
    dataset = garden.write([asked(None, question_id=n) for n in (1, 2)], "dev.json")
    result = {"columns": ["n", "b"], "rows": [["fern", "north"], ["moss", "north"], ["reed", "south"]]}
    arguments = garden.arguments([{"question_id": 2, "candidates": [result]}])
    run = cli("candidates", *arguments, "--dataset", dataset, "--json")
    assert [question["pass_at_k"]["rose"] for question in run.json["questions"]] == [0, 1]


def test_unscored_is_not_zero_and_batch_files_finish_the_run(garden, cli, tmp_path):
    requests, replies = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    command = ["candidates", *garden.arguments([asked([WRONG])]), "--judge", "openai/o3", "--json"]
    run = cli(*command, "--batch-out", requests)
    assert (run.code, run.json["summary"]["pass_at_k"]) == (3, {})
    assert run.json["questions"][0]["majority_at_k"] == {"rose": None, "ex": 0}
    for _ in ("prover", "refuter"):
        answer_batch(requests, replies)
        run = cli(*command, "--batch-in", replies, "--batch-out", requests)
    assert (run.code, run.json["summary"]["pass_at_k"]) == (0, {"rose": 100, "ex": 0})


@pytest.mark.parametrize(
    ("records", "flags", "message"),
    [
        ([record(GOLD, GOLD)], [], "no record has candidates"),
        ([asked(GOLD)], [], "must be a list"),
        ([asked([GOLD]), asked([WRONG])], [], "different content"),
        ([asked([GOLD])], ["-k", 0], "at least 1"),
    ],
)
def test_bad_input(garden, cli, records, flags, message):
    run = cli("candidates", *garden.arguments(records), *flags)
    assert run.code == 2
    assert message in run.err


def test_the_route(garden):
    reply = f"<think>```sql\n{WRONG}\n```</think>{SWAPPED}"
    with Deployment(garden.folder, "--databases", garden.databases) as service:
        body = service.admin.post("/v1/candidates", json=asked([WRONG, SWAPPED, reply])).json()
        assert (body["majority_at_k"], body["groups"]) == ({"rose": 1, "ex": 0}, [["1"], ["2", "3"]])
        assert service.admin.post("/v1/candidates", json=asked([])).status_code == 422
        assert service.client().post("/v1/candidates", json=asked([GOLD])).status_code == 401
