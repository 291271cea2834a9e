"""A ruling binds the same query, is evidence for the same answer, and lapses with its question."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rose
from rose.formats.rulings import Ruling, add_rulings, read_rulings, rulings_text
from rose.formats.writing import case_of
from rose.runs import run
from rose.runs.plan import parts_of
from support.model_server import ModelServer
from support.scenes import failing, model_flags, passing, record

QUESTION = "Which plants are tall?"
GOLD = "SELECT name FROM plant WHERE height > 50"
LUCKY = "SELECT name FROM plant WHERE bed = 'south'"
WIDER = "SELECT name FROM plant WHERE height > 20"
ALSO_WIDER = "SELECT name FROM plant WHERE NOT height <= 20"


def case(sql, gold=GOLD, question=QUESTION, question_id=1, **fields):
    return record(sql, gold, question, question_id, **fields)


def person(sql, score, **fields):
    return Ruling.on(case_of(case(sql, **fields)), score, by="ada")


def model(sql, score):
    return Ruling.on(case_of(case(sql)), score, model="judge")


@pytest.fixture
def file(garden):
    return garden.folder / "rulings.jsonl"


@pytest.fixture
def under(garden, file):
    def score(rulings, *cases, **options):
        file.write_text(rulings_text(rulings))
        return garden.score([case(each) if isinstance(each, str) else each for each in cases], rulings=file, **options)

    return score


@pytest.fixture
def rule(garden, cli, file):
    def give(records, *words):
        report = garden.write(cli("score", *garden.arguments(records), "--json").json, "run.json")
        return cli("rule", report, *words, "--rulings", file)

    return give


def outcome(report):
    return report.results[0].score, report.results[0].sure


def test_a_verdict_is_overruled_once_and_for_good(garden, cli, rule, file):
    hinted = {"evidence": "tall is over 20", "dialogue": [{"role": "user", "content": "About the garden."}]}
    ruled = case("SELECT t.name FROM plant AS t WHERE t.height > 20", **hinted)
    assert rule([ruled], 1, "pass", "--author", "ada", "--note", "Ferns count.").code == 0
    assert "fern" not in file.read_text() and len(file.read_text().splitlines()) == 1
    garden.execute("INSERT INTO plant VALUES (4, 'iris', 'east', 40)")
    respelled = case("```sql\nselect p.name AS plant from plant p\nwhere p.height>20;\n```", question_id=7, **hinted)
    done = cli("score", *garden.arguments([respelled]), "--rulings", file, "--json", "--fail-under", 100)
    (result,) = done.json["results"]
    assert (done.code, done.json["warnings"], done.json["summary"]["ruled"]) == (0, [], 1)
    assert [result[name] for name in ("score", "sure", "ex", "stage", "mistake")] == [1, True, 0, "ruling", None]
    assert result["reason"] == "This query was ruled a pass by ada: Ferns count."
    assert result["ruling"]["judge_score"] == 0


def test_a_write_task_of_several_statements_can_be_ruled(garden, rule, file):
    statements = ["DELETE FROM plant WHERE id = 1", "DELETE FROM plant WHERE id = 2"]
    task = case(statements, "DELETE FROM plant WHERE id = 1", "Remove the fern.", writes=True)
    assert rule([task], 1, "pass").code == 0
    (result,) = garden.score([task], rulings=file).results
    assert (result.score, result.judge_score, result.ruling.binds) == (1, 0, True)


def test_ruling_again_replaces_the_line_and_keeps_the_others(rule, file):
    file.write_text(json.dumps(person(LUCKY, 0).record | {"ticket": 12}))
    for word in ("pass", "fail"):
        rule([case(WIDER)], 1, word)
    lines = list(map(json.loads, file.read_text().splitlines()))
    assert [(line["ruling"], line.get("ticket")) for line in lines] == [("fail", 12), ("fail", None)]


def test_rulings_given_at_once_are_all_kept(file):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: add_rulings(file, [person(f"SELECT {n}", 1)]), range(24)))
    assert len(read_rulings(file)) == 24


@pytest.mark.parametrize(
    ("given_case", "question_id", "said"),
    [(case(WIDER), 2, "no case has"), (case("SELECT nothing"), 1, "did not run"), (case(None), 1, "no SQL")],
)
def test_what_cannot_be_ruled_is_refused(rule, file, given_case, question_id, said):
    refused = rule([given_case], question_id, "pass")
    assert (refused.code, said in refused.err, file.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (json.dumps([case(WIDER)]), "line 1: this is not a ruling"),
        ("\n" + json.dumps(case(WIDER, ruling="maybe")), "line 2: ruling is 'maybe'"),
        (json.dumps(case(None, ruling="pass")), "predicted_sql is missing"),
        ("<<<<<<< HEAD\n", "not valid JSON"),
    ],
)
def test_a_bad_file_is_refused_before_any_call_and_never_overwritten(garden, cli, rule, file, text, said):
    file.write_text(text)
    with ModelServer(passing) as server:
        flags = *garden.arguments([case(WIDER)]), *model_flags(server)
        runs = [cli("score", *flags, flag, file) for flag in ("--rulings", "--save-rulings")]
    assert [(each.code, said in each.err) for each in (*runs, rule([case(WIDER)], 1, "pass"))] == [(2, True)] * 3
    assert (file.read_text(), server.calls) == (text, [])


def test_a_query_that_no_longer_runs_fails_whatever_was_ruled(garden, under):
    garden.execute("ALTER TABLE plant DROP COLUMN bed")
    assert outcome(under([person(LUCKY, 1)], LUCKY)) == (0, True)


def test_names_that_change_places_make_another_query(under):
    right, swapped = (f"SELECT min(height) AS {a}, max(height) AS {b} FROM plant" for a, b in ("lh", "hl"))
    assert outcome(under([person(swapped, 0, gold=right)], case(right, right)))[0] == 1


def test_a_passed_answer_passes_from_another_query_while_the_data_agrees(garden, under):
    by_name = "SELECT name FROM plant WHERE height > 25"
    for sql in (ALSO_WIDER, by_name, WIDER.replace("name", "name, height")):
        (result,) = under([person(WIDER, 1)], sql).results
        assert (result.score, result.ruling.binds, result.ruling.sql) == (1, False, WIDER)
    assert outcome(under([model(WIDER, 1)], ALSO_WIDER)) == (1, False)
    garden.execute("INSERT INTO plant VALUES (4, 'iris', 'east', 22)")
    assert outcome(under([person(WIDER, 1)], by_name))[0] == 0


def test_a_failed_answer_settles_a_failure_but_not_its_mended_form(under):
    assert outcome(under([person(WIDER, 0)], ALSO_WIDER)) == (0, True)
    down, up = (f"SELECT name FROM plant ORDER BY {key}" for key in ("height DESC", "height"))
    asked = {"gold": down, "question": "List the plants from tallest to shortest."}
    (result,) = under([person(up, 0, **asked)], case(down + ", id", **asked)).results
    assert (result.score, "ruled" in result.reason) == (1, False)


def test_failing_a_lucky_query_never_fails_a_right_one(under):
    lucky = [person(LUCKY, 0), person("SELECT name FROM plant WHERE id = 3", 0)]
    assert outcome(under(lucky, LUCKY)) == (0, True)
    assert outcome(under(lucky, GOLD)) == (1, True)
    assert outcome(under(lucky, "SELECT name FROM plant WHERE 50 < height"))[0] == 1


def test_a_failed_query_with_the_golds_answer_fails_only_its_own_logic(under):
    failed = [person("SELECT name FROM plant WHERE height > 50 AND id > 0", 0)]
    assert outcome(under(failed, "SELECT p.name FROM plant p WHERE 0 < p.id AND p.height > 50")) == (0, False)
    assert outcome(under(failed, "SELECT name FROM plant WHERE 50 < height")) == (1, True)


def test_failing_the_gold_itself_fails_its_answer(under):
    assert outcome(under([person(GOLD, 0)], "SELECT name FROM (SELECT * FROM plant) WHERE height > 50")) == (0, False)


def test_conflicts(under):
    assert outcome(under([person(WIDER, 1), model(WIDER, 0)], WIDER)) == (1, True)
    assert outcome(under([model(WIDER, 1), model(WIDER, 1), model(WIDER, 0)], WIDER)) == (1, False)
    assert outcome(under([model(WIDER, 1), model(WIDER, 0)], WIDER)) == (0, False)
    assert outcome(under([person(WIDER, 1), person(WIDER + " AND id > 0", 0)], ALSO_WIDER)) == (0, False)
    report = under([person(WIDER, 0), person(WIDER, 1)], WIDER)
    assert (outcome(report), "the later one holds" in report.warnings[0]) == ((1, True), True)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from([person, model]), st.sampled_from([GOLD, LUCKY, WIDER, ALSO_WIDER]), st.booleans())
    )
)
def test_a_persons_last_word_stands_whatever_else_is_ruled(under, given_rulings):
    last = {sql: int(score) for who, sql, score in given_rulings if who is person}
    queries = [GOLD, LUCKY, WIDER, ALSO_WIDER]
    report = under([who(sql, score) for who, sql, score in given_rulings], *(case(q, question_id=q) for q in queries))
    assert {r.question_id: (r.score, r.sure) for r in report.results if r.question_id in last} == {
        sql: (score, True) for sql, score in last.items()
    }
    assert [result.judge_score for result in report.results] == [
        result.score for result in under([], *(case(q, question_id=q) for q in queries)).results
    ]


@pytest.mark.parametrize("change", [{"question": "Which plants are very tall?"}, {"evidence": "tall is over 50"}])
def test_rulings_lapse_with_their_question(under, change):
    report = under([person(WIDER, 1)], case(WIDER, **change))
    assert (outcome(report)[0], "rulings" in parts_of(report.signature)) == (0, False)
    assert "lapsed" in report.warnings[0] and "question_id 1" in report.warnings[0]
    assert under([person(WIDER, 1), person(WIDER, 1, **change)], case(WIDER, **change)).warnings == []


def test_rulings_that_cannot_apply_are_not_passed_over_in_silence(under):
    assert "db_id has changed: question_id 1" in under([person(WIDER, 1, db_id="Garden")], WIDER).warnings[0]
    for rulings in ([], [person(WIDER, 1, question="Another?", question_id=2)]):
        assert under(rulings, WIDER).warnings == ["rulings.jsonl has no ruling on any question of this run."]


def test_a_new_gold_ends_a_models_ruling_but_not_a_persons(under):
    for who, score, said in ((model, 0, "lapsed"), (person, 1, "still hold")):
        report = under([who(WIDER, 1)], case(WIDER, "SELECT name FROM plant WHERE height > 60"))
        assert (outcome(report)[0], said in report.warnings[0]) == (score, True)


def test_the_signature_names_only_what_can_change_the_score(garden, under):
    def signature(*rulings):
        return under(rulings, WIDER).signature

    elsewhere = person(WIDER, 1, question="Another?", question_id=2)
    assert signature() == signature(elsewhere) == garden.score([case(WIDER)]).signature
    assert len({signature(), signature(person(WIDER, 1)), signature(person(WIDER, 0))}) == 3
    assert signature(person(WIDER, 1)) == signature(Ruling.on(case_of(case(WIDER)), 1, by="bo", note="Fine."))


def test_a_ruled_query_that_reads_the_clock_puts_it_in_the_signature(under):
    rulings = [person("SELECT strftime('%Y', 'now')", 1)]
    reports = [under(rulings, "SELECT '2030'", now=f"{year}-01-01") for year in (2030, 2031)]
    assert [outcome(report)[0] for report in reports] == [1, 0]
    assert reports[0].signature != reports[1].signature


def test_only_a_question_whose_rulings_changed_is_examined_again(under, monkeypatch):
    examined, examine = [], run.examine_case
    monkeypatch.setattr(run, "examine_case", lambda *given: examined.append(given[-1].question_id) or examine(*given))
    cases = [case(WIDER, question=f"Tall {n}?", question_id=n) for n in range(3)]
    first, second = (person(WIDER, 1, question=f"Tall {n}?") for n in range(2))
    under([], *cases)
    examined.clear()
    scores = [under(rulings, *cases).summary.passed for rulings in ([first], [first, second], [first], [])]
    assert (scores, examined) == ([1, 2, 1, 0], [0, 1])


def test_a_large_run_takes_its_rulings_to_other_processes(under):
    cases = [case(WIDER, question=f"Tall {n}?", question_id=n) for n in range(run.WORTH_PROCESSES)]
    report = under([person(WIDER, 1, question="Tall 7?")], *cases)
    assert [result.question_id for result in report.results if result.score] == [7]


def test_a_models_verdicts_replay_with_no_model(garden, file, monkeypatch):
    cases = [case(WIDER), case(LUCKY, question_id=2), case(LUCKY, None, "No gold?", 3), case("SELECT x", question_id=4)]
    with ModelServer(lambda call: (failing if "south" in call.content else passing)(call)) as server:
        judged = garden.score(cases, server, rulings=file, save_rulings=file)
        saved, server.calls[:] = file.read_text(), []
        monkeypatch.setenv("ROSE_HOME", str(garden.folder / "another machine"))
        garden.score(cases, server, rulings=file, save_rulings=file)
        assert (server.calls, file.read_text()) == ([], saved)
    replayed = garden.score(cases, rulings=file)
    assert [r.score for r in replayed.results] == [r.score for r in judged.results] == [1, 0, 0, 0]
    assert (replayed.summary.unsure, "Fine." in saved) == (0, False)
    with pytest.raises(rose.InputError, match="--save-rulings"):
        garden.score(cases, save_rulings=file)


def test_saving_never_replaces_a_person(garden, file):
    file.write_text(rulings_text([person(WIDER, 0)]))
    with ModelServer(passing) as server:
        garden.score([case(WIDER)], server, save_rulings=file)
    assert [ruling.by_model for ruling in read_rulings(file)] == [False, True]
    assert outcome(garden.score([case(WIDER)], rulings=file)) == (0, True)


def test_comparing_across_rulings(garden, cli, under):
    cases = case(WIDER), case(GOLD, question="Tall ones?", question_id=2)
    old, new = (garden.write(under(r, *cases).to_dict(), f"{len(r)}.json") for r in ([], [person(WIDER, 1)]))
    assert "--rulings" in cli("compare", new, "--baseline", old).err
    assert cli("compare", new, "--baseline", old, "--common", "--json").json["left_out"] == 1


def test_validation_reads_rulings_as_labels(garden, cli, file):
    file.write_text(rulings_text([person(WIDER, 1), model(WIDER, 0), model(GOLD, 1), person("SELECT 7", 0)]))
    done = cli("validate", file, "--databases", garden.databases, "--json")
    assert (done.json["cases"], done.json["accuracy"]) == (3, 66.67)
    assert "1 of the 3 cases are model-labelled" in done.err
    by_id = cli("validate", file, "--verdicts", garden.write([{"question_id": 1, "score": 1}], "verdicts.json"))
    assert (by_id.code, "a ruling is about one query" in by_id.err) == (2, True)


def test_an_overruled_report_lifts_neither_a_system_nor_a_judge(garden, cli, under):
    cases = case(WIDER, label=1), case("SELECT 7", question="Tall ones?", question_id=2, label=0)
    report, labelled = under([person(WIDER, 1)], *cases).to_dict(), garden.write(cases, "labelled.json")
    assert report["summary"]["rose"] == 50
    assert cli("validate", labelled, "--verdicts", garden.write(report, "run.json"), "--json").json["accuracy"] == 50
    for folder, records in (("systems", cases), ("verdicts", report["results"])):
        (garden.folder / folder).mkdir()
        garden.write(records, f"{folder}/ours.json")
    board = cli(
        "leaderboard",
        garden.folder / "systems",
        "--dataset",
        labelled,
        "--verdicts",
        garden.folder / "verdicts",
        "--json",
    )
    assert board.json["entries"][0]["rose"] == 0


def test_labelled_cases_may_have_a_field_named_ruling(garden, cli):
    cases = garden.write(
        [case(GOLD, label=1, ruling="fail"), case(WIDER, question_id=2, label=0, ruling="fail")], "l.json"
    )
    assert cli("validate", cases, "--databases", garden.databases, "--json").json["accuracy"] == 100
