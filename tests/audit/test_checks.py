"""Each check finds its fault and proves it, and stays quiet on a sound twin."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.audit.checks import check_gold
from rose.audit.observations import THRESHOLD, Inquiry, p_gold_wrong
from rose.cases import Case, Table
from support.scenes import ENDLESS, Scene

SCRIPT = """
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, bed TEXT, height INT, price TEXT, parent INT, weight INT);
INSERT INTO plant VALUES (1,'fern','north',30,'9',NULL,4), (2,'moss','north',2,'12',1,0),
                         (3,'reed','south',90,'3',1,8), (4,'iris','south',90,'5',2,NULL);
CREATE TABLE visit(plant INT REFERENCES plant(id), insect TEXT, seen TEXT);
INSERT INTO visit VALUES (1,'bee','2020-05-01 10:00'), (1,'bee','2020-05-02 10:00'), (1,'moth','2020-05-03 10:00'),
                         (2,'moth','2020-05-03 11:00'), (3,'bee','2020-05-04 10:00');
"""
JOINED = "FROM plant p JOIN visit v ON v.plant = p.id"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with Scene(tmp_path_factory.mktemp("audit"), SCRIPT).running(timeout_seconds=2) as run:

        def inquiry(gold, question="Which plants?", hint=""):
            case = Case(question_id=1, db_id="garden", question=question, evidence=hint, golds=(gold,))
            return Inquiry(case, run(gold), run)

        yield inquiry


# The kind, the question and hint, the faulty gold, what its fix returns, and a sound gold.
FAULTS = [
    ("tie-at-limit", "Which plant is tallest?", "SELECT name FROM plant ORDER BY height DESC LIMIT 1",
     [("iris",), ("reed",)], "SELECT bed FROM plant ORDER BY height DESC LIMIT 1"),
    ("null-first", "Which plant is lightest?", "SELECT name FROM plant ORDER BY weight LIMIT 1",
     [("moss",)], "SELECT name FROM plant WHERE weight IS NOT NULL ORDER BY weight LIMIT 1"),
    ("text-numbers", "Which is dearest?", "SELECT name FROM plant ORDER BY price DESC LIMIT 1",
     [("moss",)], "SELECT name FROM plant ORDER BY price + 0 DESC LIMIT 1"),
    ("counts-everything", "How many are in the north?", "SELECT count(bed = 'north') FROM plant",
     [(2,)], "SELECT sum(bed = 'north') FROM plant"),
    ("absent-literal", "Where is the fern?", "SELECT bed FROM plant WHERE name = 'Fern'",
     [("north",)], "SELECT bed FROM plant WHERE name = 'fern'"),
    ("missing-brackets", "Which fern or reed is in the south?",
     "SELECT id FROM plant WHERE name = 'fern' OR name = 'reed' AND bed = 'south'",
     [(3,)], "SELECT id FROM plant WHERE (name = 'fern' OR name = 'reed') AND bed = 'south'"),
    ("counted-twice", "How many plants had a bee?", f"SELECT count(*) {JOINED} WHERE insect = 'bee'",
     [(2,)], f"SELECT count(DISTINCT p.id) {JOINED} WHERE insect = 'bee'"),
    ("counted-twice", "Among the plants with a visit, how many of them are in the north?",
     f"SELECT sum(CASE WHEN bed = 'north' THEN 1 ELSE 0 END) {JOINED}",
     [(2,)], f"SELECT count(DISTINCT p.id) {JOINED} WHERE bed = 'north'"),
    ("weighted-by-join", "What is the mean height of plants with a bee?",
     f"SELECT avg(height) {JOINED} WHERE insect = 'bee'",
     [(60.0,)], "SELECT avg(height) FROM plant WHERE id IN (SELECT plant FROM visit WHERE insect = 'bee')"),
    ("idle-join", "Which plants are in the south?", f"SELECT name {JOINED} WHERE bed = 'south'",
     [("iris",), ("reed",)], "SELECT name FROM plant WHERE bed = 'south'"),
    ("some-for-none", "Which visited plants did not have a moth?",
     f"SELECT DISTINCT name {JOINED} WHERE insect != 'moth'",
     [("reed",)], f"SELECT DISTINCT name {JOINED} WHERE p.id NOT IN (SELECT plant FROM visit WHERE insect = 'moth')"),
    ("integer-division", "What share is the fern?", "SELECT sum(name = 'fern') / count(*) FROM plant",
     [(0.25,)], "SELECT 1.0 * sum(name = 'fern') / count(*) FROM plant"),
    ("bare-column", "Name the plants of each bed.", "SELECT name, count(*) FROM plant GROUP BY bed",
     None, "SELECT name, count(*) FROM plant GROUP BY id"),
    ("null-test", "Which has no parent?", "SELECT name FROM plant WHERE parent = NULL",
     [("fern",)], "SELECT name FROM plant WHERE parent IS NULL"),
    ("null-test", "Which are no parent?", "SELECT id FROM plant WHERE id NOT IN (SELECT parent FROM plant)",
     [(3,), (4,)], "SELECT id FROM plant WHERE id NOT IN (SELECT plant FROM visit)"),
    ("last-day-lost", "How many visits were there until 2020-05-02?",
     "SELECT count(*) FROM visit WHERE seen <= '2020-05-02'",
     [(2,)], "SELECT count(*) FROM visit WHERE date(seen) <= '2020-05-02'"),
    ("wrong-boundary", "Which are at least 30 tall?", "SELECT id FROM plant WHERE height > 30",
     [(1,), (3,), (4,)], "SELECT id FROM plant WHERE height >= 30"),
    ("wrong-boundary", "Which are tall?|tall refers to height > = 30", "SELECT id FROM plant WHERE height > 30",
     [(1,), (3,), (4,)], "SELECT id FROM plant WHERE height >= 30"),
    ("other-literal", "Which are in the south?", "SELECT id FROM plant WHERE bed = 'north'",
     [(3,), (4,)], "SELECT id FROM plant WHERE bed = 'south'"),
    ("other-literal", "Which are taller than 50?", "SELECT id FROM plant WHERE height > 20",
     [(3,), (4,)], "SELECT id FROM plant WHERE height >= 51"),
    ("ignored-hint", "Which are shaded?|shaded refers to bed = 'north'", "SELECT id FROM plant",
     None, "SELECT id FROM plant WHERE bed LIKE 'north'"),
    ("count-per-group", "How many beds hold more than 1 plant?",
     "SELECT count(*) FROM plant GROUP BY bed HAVING count(*) > 1",
     [(2,)], "SELECT count(*) FROM (SELECT 1 FROM plant GROUP BY bed HAVING count(*) > 1)"),
    ("not-distinct", "List the distinct beds.", "SELECT bed FROM plant", [("north",), ("south",)],
     "SELECT DISTINCT bed FROM plant"),
    ("repeated-answer", "Which bed had a visit from a moth?", f"SELECT bed {JOINED} WHERE insect = 'moth'",
     [("north",)], f"SELECT DISTINCT bed {JOINED} WHERE insect = 'moth'"),
    ("half-answered", "Which has more, north or south? By how many?",
     "SELECT sum(bed = 'north') - sum(bed = 'south') FROM plant",
     None, "SELECT 'neither', sum(bed = 'north') - sum(bed = 'south') FROM plant"),
    ("echoed-column", "Give the height of plants in the north bed.",
     "SELECT height, bed FROM plant WHERE bed = 'north'",
     [(2,), (30,)], "SELECT height FROM plant WHERE bed = 'north'"),
    ("not-percent", "What percentage is fern?", "SELECT total(name = 'fern') / count(*) FROM plant",
     [(25.0,)], "SELECT 100 * total(name = 'fern') / count(*) FROM plant"),
    ("not-rounded", "Give the mean parent to two decimal places.", "SELECT avg(parent) FROM plant",
     [(1.33,)], "SELECT round(avg(parent), 2) FROM plant"),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "wording", "faulty", "mended", "sound"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_proved_and_mended(ask, kind, wording, faulty, mended, sound):
    inquiry = ask(faulty, *wording.split("|"))
    evidence = check_gold(inquiry)
    (found,) = (item for item in evidence if item.suggests)
    assert (found.kind, found.suggests) == (kind, "GoldX")
    assert p_gold_wrong(evidence) >= THRESHOLD
    proof = inquiry.run(found.sql).table.rows
    assert found.rows.row_count == len(proof)
    assert all(tuple(row) in proof for row in found.rows.rows)
    assert (found.fix and sorted(inquiry.run(found.fix).table.rows)) == mended
    assert not [item for item in check_gold(ask(sound, *wording.split("|"))) if item.suggests]


@pytest.mark.parametrize(
    ("kinds", "wording", "gold"),
    [
        (["counted-twice"], "How many plants had a moth?", f"SELECT count(*) {JOINED} WHERE insect = 'moth'"),
        (["multiplied-rows"], "How many visits were by a bee?", f"SELECT count(p.id) {JOINED} WHERE insect = 'bee'"),
        (["wrong-boundary"], "Which are at least 40 tall?", "SELECT id FROM plant WHERE height > 40"),
        (["repeated-rows"], "List the beds.", "SELECT bed FROM plant"),
        (["gold-empty"], "Which are over 100 tall?", "SELECT id FROM plant WHERE height > 100"),
        (["reads-clock"], "What year is it?", "SELECT strftime('%Y', 'now')"),
        (["gold-timeout"], "How many?", ENDLESS),
        ([], "Which are 30 or more tall?|height > 30", "SELECT id FROM plant WHERE height >= 30"),
        ([], "Which is shortest in each bed?", "SELECT name, min(height) FROM plant GROUP BY bed"),
        ([], "How many plants are in each bed?", "SELECT count(*) FROM plant GROUP BY bed"),
        ([], "Which plants?", Table(("name",), [("fern",)])),
    ],
)
def test_what_does_not_change_the_answer_or_may_be_meant_is_at_most_a_warning(ask, kinds, wording, gold):
    evidence = check_gold(ask(gold, *wording.split("|")))
    assert [(item.kind, item.suggests, item.fix) for item in evidence] == [(kind, None, None) for kind in kinds]
    assert p_gold_wrong(evidence) < THRESHOLD


def test_a_gold_that_fails_is_wrong(ask):
    (found,) = check_gold(ask("SELECT colour FROM plant"))
    assert (found.kind, found.suggests, found.strength) == ("gold-fails", "GoldX", 1)
    assert "colour" in found.text


def test_zero_is_missing_only_where_the_description_says_so(tmp_path):
    scene = Scene(tmp_path, SCRIPT)
    (notes := scene.path.with_name("database_description")).mkdir()
    (notes / "plant.csv").write_text("original_column_name,column_description\nweight,0 means that it is unknown\n")
    with scene.running() as run:
        case = Case(question_id=1, db_id="garden", question="What is the mean?")
        (found,) = check_gold(Inquiry(case, run("SELECT avg(weight), avg(height) FROM plant"), run))
        assert found.kind == "missing-as-zero"
        assert run(found.fix).table.rows == [(6.0, 53.0)]


@settings(max_examples=80)
@given(
    shown=st.sampled_from(["*", "count()", "name, bed", "count(*)", "avg(height)", "sum(height) / 7", "min(id, 2)"]),
    source=st.sampled_from(["FROM plant p", JOINED, "FROM (SELECT * FROM plant) p, visit"]),
    test=st.sampled_from(
        ["1", "height > 30", "bed != 'north'", 'name = "Fern"', "id NOT IN (SELECT parent FROM plant)"]
    ),
    end=st.sampled_from(["", "GROUP BY bed", "ORDER BY height DESC LIMIT 1", "GROUP BY bed HAVING count(*) > 1"]),
    question=st.sampled_from([fault[1] for fault in FAULTS]) | st.text(max_size=30),
)
def test_every_fix_runs_and_changes_the_result(ask, shown, source, test, end, question):
    inquiry = ask(f"SELECT {shown} {source} WHERE {test} {end}", question, question)
    evidence = check_gold(inquiry)
    assert evidence == check_gold(inquiry)
    for item in evidence:
        assert not inquiry.run(item.sql).failure
        if item.fix:
            assert inquiry.run(item.fix).table.rows != inquiry.gold.table.rows
