"""The checks find the same faults, and the same fixes, on every engine."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.analysis.checks.facts import Fact
from rose.analysis.checks.version_1 import first_facts
from rose.audit.checks import check_gold
from rose.audit.fixes import audited_fix
from rose.audit.observations import Inquiry
from rose.cases import Case
from rose.probing.excerpts import Catalog, MessageBudget
from rose.probing.probes import Probe
from rose.probing.tools import Tools
from support.gardens import ENGINES, build, running
from support.model_server import ModelServer
from support.scenes import Scene, first_version_judge, passing, record

SCRIPT = """
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, bed TEXT, height INT, price TEXT, age TEXT, mass FLOAT);
INSERT INTO plant VALUES (1,'fern','north',30,'9','9',1.5), (2,'moss','north',2,'12','1',2.25),
                         (3,'reed','south',91,'null','5',0.125), (4,'iris','south',91,'n/a','9',NULL);
CREATE TABLE visit(plant INT REFERENCES plant(id), insect TEXT, seen TIMESTAMP, minutes INT);
INSERT INTO visit VALUES (1,'bee','2020-05-01 10:00:00',150), (1,'bee','2020-05-02 10:00:00',20),
    (1,'moth','2020-05-03 10:00:00',5), (2,'moth','2020-05-03 11:00:00',5), (3,'bee','2020-05-04 10:00:00',130);
CREATE TABLE "Seed Tray"("Row" INT, "order" INT, "Kind" TEXT, seeds INT, plant INT, PRIMARY KEY ("Row", "order"));
INSERT INTO "Seed Tray" VALUES (1,1,'Clay',10,1), (1,2,'Peat',10,1), (2,1,'Peat',7,3);
CREATE TABLE shed(id INTEGER PRIMARY KEY, bed TEXT, colour TEXT, "user" TEXT);
INSERT INTO shed VALUES (1,'north','red','ada'), (2,'north','green','bo'), (3,'south','red','bo');
CREATE TABLE potted(plant INT REFERENCES plant(id), shed INT REFERENCES shed(id));
INSERT INTO potted VALUES (1,1), (2,2);
CREATE TABLE pond(id INTEGER PRIMARY KEY, depth TEXT);
INSERT INTO pond VALUES (1,'9.50'), (2,'7');
"""
JOINED = "FROM plant p JOIN visit v ON v.plant = p.id"
TRAYS = 'FROM "Seed Tray" "T" JOIN visit v ON v.plant = "T".plant'


@pytest.fixture(scope="module", params=ENGINES)
def run(request, tmp_path_factory):
    with running(build(request.param, SCRIPT, request, tmp_path_factory.mktemp("engines"))) as run:
        yield run


def ask(run, question, gold):
    inquiry = Inquiry(Case(question_id=1, db_id="garden", question=question, golds=(gold,)), run(gold), run)
    assert not inquiry.gold.failure
    return inquiry


def faults(inquiry):
    return [each for each in check_gold(inquiry) if each.suggests]


# The first finding, the question, the gold, and the rows of the audited fix.
WRONG = [
    ("tie-at-limit", "Which is tallest?", "SELECT name FROM plant ORDER BY height DESC LIMIT 1",
     [("iris",), ("reed",)]),
    ("tie-at-limit", "Which kind has most?",
     'SELECT "Kind" FROM "Seed Tray" GROUP BY 1 ORDER BY max(seeds) DESC LIMIT 1',
     [("Clay",), ("Peat",)]),
    ("text-numbers", "Which is cheapest?", "SELECT name FROM plant ORDER BY price LIMIT 1", [("fern",)]),
    ("text-numbers", "Which is dearest?",
     "SELECT name, price AS p FROM plant ORDER BY p DESC LIMIT 1", [("moss", "12")]),
    ("text-numbers", "Which is cheapest?", "SELECT name FROM plant WHERE price = (SELECT min(price) FROM plant)",
     [("fern",)]),
    ("text-numbers", "Which is cheapest?",
     "WITH m AS (SELECT min(price) AS low FROM plant) SELECT name FROM plant, m WHERE price = low", [("fern",)]),
    ("text-numbers", "Label the highest price.", "SELECT max(price) || ' p' FROM plant", [("12 p",)]),
    ("absent-literal", "How many seeds are in clay?",
     """SELECT seeds FROM "Seed Tray" WHERE "Kind" = 'clay'""", [(10,)]),
    ("other-literal", "Which are in the south?", "SELECT id FROM plant WHERE bed = 'north'", [(3,), (4,)]),
    ("other-literal", "Which insects came to plant 3?", "SELECT insect FROM visit WHERE plant = 2", [("bee",)]),
    ("other-literal", "Which trays have 7 seeds?", 'SELECT "Row" FROM "Seed Tray" WHERE seeds = 10', [(2,)]),
    ("counted-twice", "How many plants had a bee?", f"SELECT count(*) {JOINED} WHERE insect = 'bee'", [(2,)]),
    ("counted-twice", "How many plants had a bee?",
     f"SELECT sum(CASE WHEN insect = 'bee' THEN 1 ELSE 0 END) {JOINED}", [(2,)]),
    ("counted-twice", "How many seed trays had a visit?", f"SELECT count(*) {TRAYS}", [(3,)]),
    ("counted-twice", "How many visits were near a shed?", f"SELECT count(*) {JOINED} JOIN shed s ON s.bed = p.bed",
     [(5,)]),
    ("weighted-by-join", "How many seeds are in the trays with a visit?", f'SELECT sum("T".seeds) {TRAYS}', [(27,)]),
    ("some-for-none", "Which visited plants did not have a moth?",
     f"SELECT DISTINCT name {JOINED} WHERE insect != 'moth'", [("reed",)]),
    ("half-joined", "Which plants are in the red shed?",
     "SELECT name FROM plant p JOIN shed s ON s.bed = p.bed JOIN potted t ON t.plant = p.id WHERE colour = 'red'",
     [("fern",)]),
    ("last-day-lost", "How many came until 2020-05-02?",
     "SELECT count(*) FROM visit WHERE seen <= '2020-05-02'", [(2,)]),
    ("count-per-group", "How many beds hold more than 1 plant?",
     "SELECT count(*) FROM plant GROUP BY bed HAVING count(*) > 1", [(2,)]),
    ("not-rounded", "Give the mean mass to two decimal places.", "SELECT avg(mass) FROM plant", [(1.29,)]),
    # Two faults, of which the first hides the second.
    ("absent-literal", "Which had a bee and no moth?",
     "SELECT plant FROM visit WHERE insect = 'Bee' EXCEPT SELECT plant FROM visit WHERE insect = 'Moth'", [(3,)]),
    ("counted-twice", "How many plants that are at least 2 tall had a visit?",
     f"SELECT count(*) {JOINED} WHERE height > 2", [(3,)]),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "question", "gold", "rows"), WRONG, ids=[case[0] for case in WRONG])
def test_a_fault_is_found_and_wholly_mended(run, kind, question, gold, rows):
    inquiry = ask(run, question, gold)
    first = faults(inquiry)[0]
    fix = audited_fix(inquiry, first.fix, repair=True)
    assert (first.kind, sorted(run(fix.sql).table.rows), fix.leaves) == (kind, rows, ())


@pytest.mark.parametrize(
    ("question", "gold"),
    [
        ("How many times is each ten reached?", "SELECT height / 10 * 10, count(*) FROM plant GROUP BY 1"),
        ("What is the average in each band?", "SELECT floor(height / 7), avg(mass) FROM plant GROUP BY 1"),
        (
            "What is the average mass in each ten?",
            "WITH x AS (SELECT height / 10 AS ten, mass FROM plant) SELECT ten, avg(mass) FROM x GROUP BY ten",
        ),
        ("What is the average for a ten?", "SELECT 1.0 * count(*) / count(DISTINCT height / 100) FROM plant"),
        ("What is the rate of each?", "SELECT CASE height / 50 WHEN 0 THEN 'low' ELSE 'high' END FROM plant"),
        ("How many shifts of an hour are needed?", "SELECT (sum(minutes) + 59) / 60 FROM visit"),
        ("In which hour did the longest visit end?", "SELECT max(minutes) / 60 + 1 FROM visit"),
        ("How long in all?", "SELECT sum(minutes) / 60, sum(minutes) - sum(minutes) / 60 * 60 FROM visit"),
        ("Which were found the year before 2004?", "SELECT name FROM plant WHERE height + 1973 = 2003"),
        ("Label the greatest depth.", "SELECT max(depth) || ' m' FROM pond"),
        ("Which pond is 9.50 at its deepest?", "SELECT id FROM pond GROUP BY id HAVING max(depth) = '9.50'"),
        ("How many full hours did visits take?", "SELECT sum(minutes) / 60 FROM visit"),
        ("What is the ratio?", "SELECT (avg(height) - avg(id)) / avg(id) FROM plant"),
        ("List the 3 longest visits to the moss.", "SELECT minutes FROM visit WHERE plant = 2"),
        ("List that plant's 3 longest visits.", "SELECT minutes FROM visit WHERE plant = 2"),
        ("Give the 3 heaviest tall plants.", "SELECT name FROM plant WHERE height > 20"),
        ("Which visits took more than 2 hours?", "SELECT insect, minutes FROM visit WHERE minutes > 120"),
        ("How old is the oldest?", "SELECT max(age) FROM plant"),
        ("Which are oldest?", "SELECT name FROM plant WHERE age = (SELECT max(age) FROM plant)"),
        ("Which are big?", "WITH plant AS (SELECT 'Fern' AS name) SELECT name FROM plant WHERE name = 'Fern'"),
        ("Which shed is ada's?", "SELECT id FROM shed s WHERE s.user = 'ada'"),
        ("How many plants had a visit?", f"SELECT count(DISTINCT p.id), count(*) AS visits {JOINED}"),
        ("Which are in the south?", "SELECT id FROM plant WHERE bed != 'north'"),
        ("How many are in the south?", "SELECT bed, count(*) FROM plant WHERE bed = 'south' GROUP BY bed"),
        (
            "How long was each bed's plant visited?",
            "SELECT bed, sum(m) FROM plant JOIN (SELECT plant, minutes AS m FROM visit) v ON v.plant = id GROUP BY bed",
        ),
        ("Which percentile is the least?", "SELECT min(mass) / max(mass) FROM plant"),
    ],
)
def test_a_right_gold_is_not_flagged(run, question, gold):
    evidence = check_gold(ask(run, question, gold))
    assert [each.kind for each in evidence if each.suggests or each.kind == "unchecked"] == []


def test_a_repair_that_only_picks_another_tied_row_proves_nothing(run):
    gold = "SELECT name FROM plant ORDER BY height DESC LIMIT 1"
    inquiry = ask(run, "Which is tallest?", gold)
    (picked,) = inquiry.gold.table.rows
    other = run(f"SELECT name FROM plant WHERE height = 91 AND name != '{picked[0]}'").table

    def check_other_pick(subject, wording):
        yield Fact("counted-twice", "another row", True, gold, repaired=other)

    with patch("rose.audit.checks._CHECKS", (check_other_pick,)):
        assert [each.kind for each in faults(inquiry)] == ["tie-at-limit"]


def test_division_is_a_fault_only_where_the_engine_drops_the_fraction(run):
    gold = "SELECT count(*) FILTER (WHERE bed = 'north') / (count(*) - 1) FROM plant"
    found = [run(each.fix).table.rows[0][0] for each in faults(ask(run, "What share?", gold))]
    assert found == ([pytest.approx(2 / 3)] if run(gold).table.rows == [(0,)] else [])


@settings(max_examples=20)
@given(
    call=st.sampled_from(["count", "sum"]),
    column=st.sampled_from(["p.height", "p.mass", "v.minutes"]),
    test=st.sampled_from(["insect = 'bee'", "insect = 'moth'", "p.id > 1", "p.id > 0"]),
    place=st.sampled_from(["WHERE {}", "WHERE {} GROUP BY bed"]),
)
def test_rows_are_said_to_be_multiplied_exactly_when_they_are(run, call, column, test, place):
    side = run(f"SELECT {call}({column}) {JOINED} {place.format(test)}")
    plants = run(f"SELECT p.id {JOINED} WHERE {test}").table.rows
    repeated = column.startswith("p.") and len(set(plants)) < len(plants)
    assert ([fact.kind for fact in side.facts], side.skipped_checks) == (["multiplied-rows"] * repeated, {})


def test_rows_that_a_filter_or_a_group_keeps_apart_are_not_multiplied(run):
    filtered = run(f"SELECT sum(height) FILTER (WHERE insect = 'moth') {JOINED}")
    grouped = run(f"SELECT seen, sum(height) {JOINED} GROUP BY 1")
    assert [(side.facts, side.skipped_checks) for side in (filtered, grouped)] == [([], {})] * 2


def test_cascade_version_1_is_told_only_what_it_always_was(run):
    told = [
        [fact.kind for fact in first_facts(run(sql).subject) if fact.worth_telling]
        for sql in (
            f"SELECT sum(height) {JOINED}",
            "SELECT id FROM plant WHERE name = 'Fern'",
            "SELECT max(age) FROM plant",
        )
    ]
    always = {
        "sqlite": [["multiplied-rows"], ["absent-literal"], ["text-numbers"]],
        "postgres": [[], [], []],
        "duckdb": [[], ["absent-literal"], []],
    }
    assert told == always[run("SELECT 1").database.dialect.name]


def test_a_table_without_rowid_is_checked_but_changes_no_request(tmp_path):
    scene = Scene(tmp_path, SCRIPT.replace('"order"));', '"order")) WITHOUT ROWID;'))
    sql = f'SELECT sum("T".seeds) {TRAYS}'
    with ModelServer(passing) as server:
        (result,) = scene.score([record(sql, "SELECT 1")], judge=first_version_judge(), base_url=server.url).results
    shown = {call.stage: call.content for call in server.calls}
    assert [note.kind for note in result.notes] == ["multiplied-rows"]
    assert "fact:" not in shown["prover"] + shown["refuter"]


def test_a_check_that_cannot_run_is_reported(run):
    gold = "SELECT (SELECT minutes FROM visit WHERE plant = p.id ORDER BY minutes LIMIT 1) FROM plant p WHERE id = 1"
    (note,) = check_gold(ask(run, "How long?", gold))
    assert (note.kind, note.suggests, note.strength, "ranking" in note.text) == ("unchecked", None, 0, True)


def test_the_auditing_model_can_look_at_values(run):
    database = run("SELECT 1").database
    table = database.schema.relation("Seed Tray")
    tools = Tools(database, run)
    tools.answer(Probe(tool, '"Seed Tray"', "order", "1") for tool in ("distinct_values", "find_rows"))
    values, rows = tools.show(MessageBudget(), 9_000)
    assert ("=> 1 distinct, page 1: 1 x" in values, "of (Row, order, Kind" in rows) == (True, True)
    (note,) = Catalog(database, run("SELECT 1").probe, "").notes([(table, table.column("Kind"))])
    assert "distinct in 3 rows" in note
