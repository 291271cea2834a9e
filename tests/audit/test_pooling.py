"""Votes among submissions, and judges' tags."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.audit.observations import THRESHOLD, Inquiry, p_ambiguous, p_gold_wrong
from rose.audit.pooling import pool_evidence
from rose.cases import Case, Table
from rose.runs.result import Preview, Result
from support.scenes import PLANTS, Scene

SCRIPT = PLANTS + "INSERT INTO plant VALUES (4,'iris','south',90);"
NORTH, SOUTH = (f"SELECT name FROM plant WHERE bed = '{bed}'" for bed in ("north", "south"))


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with Scene(tmp_path_factory.mktemp("audit"), SCRIPT).running(timeout_seconds=2) as run:

        def inquiry(gold, *submitted, judged=()):
            case = Case(question_id=1, db_id="garden", question="Which plants?", golds=(gold,))
            return Inquiry(case, run(gold), run, {f"s{n}": run(sql) for n, sql in enumerate(submitted)}, judged)

        yield inquiry


def kinds(inquiry):
    return {item.kind: item for item in pool_evidence(inquiry)}


def verdict(query, *tags, score=1, rows=((1,),)):
    shown = Preview.of(Table(("a",) * len(rows[0]), rows))
    fields = {"score": score, "tags": tags, "query_digest": query, "predicted_result": shown}
    return Result(question_id=1, db_id="garden", status="ok", reason="Because.", **fields)


def test_systems_that_agree_against_the_gold_propose_their_query(ask):
    inquiry = ask(NORTH, f"{SOUTH} ORDER BY name", SOUTH, SOUTH.replace("name", "id, name"), SOUTH, NORTH, "SELEC")
    found = kinds(inquiry)["outvoted"]
    assert (found.suggests, found.fix, found.rows.row_count) == ("GoldX", SOUTH, 2)
    assert found.text.startswith("4 of 5 systems")
    assert p_gold_wrong(pool_evidence(inquiry)) >= THRESHOLD


def test_a_minority_only_warns_and_agreement_speaks_for_the_gold(ask):
    split = ask(NORTH, SOUTH, SOUTH, NORTH, NORTH, NORTH)
    assert (kinds(split)["rival-answer"].suggests, kinds(split)["rival-answer"].fix) == (None, None)
    assert p_gold_wrong(pool_evidence(ask(NORTH, NORTH, NORTH))) < p_gold_wrong([]) < p_gold_wrong(pool_evidence(split))


@pytest.mark.parametrize(
    ("gold", "submitted"),
    [
        ("SELECT name, bed FROM plant", "SELECT bed, id, name FROM plant ORDER BY name"),
        ("SELECT DISTINCT bed FROM plant", "SELECT bed FROM plant"),
        ("SELECT sum(height) / 7.0 FROM plant", "SELECT round(sum(height) / 7.0, 2) FROM plant"),
        ("SELECT name FROM plant ORDER BY height DESC LIMIT 1", "SELECT name FROM plant WHERE height = 90"),
        (NORTH, Table(("plant",), [("moss",), ("fern",)])),
    ],
)
def test_another_form_of_the_golds_answer_is_no_vote_against_it(ask, gold, submitted):
    assert list(kinds(ask(gold, *[submitted] * 4))) == ["confirmed"]


@pytest.mark.parametrize("broken", ["SELECT name FROM plant WHERE 0", "SELECT 0", "SELECT NULL", "SELECT x", None])
def test_broken_queries_do_not_vote(ask, broken):
    assert not kinds(ask(NORTH, *[broken] * 5))


def test_scattered_answers_only_warn(ask):
    assert [(e.kind, e.suggests) for e in pool_evidence(ask(NORTH, "SELECT 1", "SELECT 2", "SELECT 3"))] == [
        ("unconfirmed", None)
    ]


def test_systems_mend_a_gold_that_fails(ask):
    assert kinds(ask("SELECT x", SOUTH, SOUTH))["outvoted"].fix == SOUTH


@settings(max_examples=15)
@given(st.permutations([NORTH, SOUTH, SOUTH, f"{SOUTH} ORDER BY 1", "SELECT 7", "SELECT x"]))
def test_the_vote_does_not_depend_on_who_submitted_what(ask, submitted):
    assert kinds(ask(NORTH, *submitted))["outvoted"].text.startswith(
        "3 of 5 systems agree on another answer, against 1"
    )


@pytest.mark.parametrize(("tag", "probability"), [("GoldX", p_gold_wrong), ("AmbQ", p_ambiguous)])
def test_a_distinct_query_counts_once(ask, tag, probability):
    once, repeated, twice = (
        probability(pool_evidence(ask(NORTH, judged=[verdict(query, tag) for query in queries])))
        for queries in ("a", "aaaaa", "ab")
    )
    assert probability([]) < once == repeated < THRESHOLD < twice


def test_accepted_answers_that_differ_suggest_ambiguity(ask):
    first, other = verdict("a", rows=[(12.3456,)]), verdict("b", rows=[(7,)])
    assert kinds(ask(NORTH, judged=[first, other]))["accepted-differ"].suggests == "AmbQ"
    for harmless in (replace(other, score=0), replace(other, tags=("GoldX",)), verdict("b", rows=[("fern", 12.35)])):
        assert "accepted-differ" not in kinds(ask(NORTH, judged=[first, harmless]))
