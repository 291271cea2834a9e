"""Refusals, and responses: what the user was told, with and without a model."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rose
from rose.cases import Case, Table
from rose.judging.offline.told import response_verdict
from support.model_server import ModelServer
from support.scenes import failing, first_version_judge, passing, record

NAMES, TOTAL = "SELECT name FROM plant", "SELECT sum(height) * 10000 FROM plant"
SORRY = "Sorry, the data does not record who planted them."
APOLOGY = f"SELECT '{SORRY}' AS message"
UNANSWERABLE = {"answerable": False}


def brief(result):
    return result.score, result.sure, result.declined, result.mistake


@pytest.mark.parametrize("dataset", [UNANSWERABLE, {"gold_sql": APOLOGY.replace("Sorry", "No")}, {"gold_sql": SORRY}])
@pytest.mark.parametrize(
    ("given", "outcome"),
    [
        ({"predicted_sql": SORRY}, (1, True, True, None)),
        ({"predicted_sql": APOLOGY}, (1, True, True, None)),
        ({"predicted_sql": ""}, (1, True, True, None)),
        ({"response": SORRY}, (1, True, True, None)),
        ({"predicted_sql": "SELECT planter FROM plant", "response": SORRY}, (1, True, True, None)),
        ({"response": "Das steht nicht in den Daten."}, (1, False, True, None)),
        ({"predicted_sql": NAMES, "response": SORRY}, (1, False, True, None)),
        ({"response": "They were planted by 12 gardeners."}, (0, False, False, "invented-answer")),
        ({"predicted_sql": NAMES}, (0, True, False, "invented-answer")),
        ({"predicted_sql": "SELECT 12"}, (0, True, False, "invented-answer")),
        ({"predicted_sql": "SELECT planter FROM plant"}, (0, True, False, "invalid-sql")),
    ],
)
def test_an_unanswerable_question_with_no_model(garden, dataset, given, outcome):
    result = garden.score([record(None) | dataset | given]).results[0]
    assert (brief(result), result.tags) == (outcome, ())


def test_an_absent_record_is_no_refusal(garden):
    dataset = [record(None, question_id=n) | UNANSWERABLE for n in (1, 2)]
    report = garden.score([{"question_id": 1, "predicted_sql": None}], dataset=dataset)
    assert [result.score for result in report.results] == [1, 0]


def test_the_summary_has_four_outcomes(garden):
    cases = [(NAMES, NAMES), (TOTAL, NAMES), (TOTAL, NAMES), (SORRY, APOLOGY), (SORRY, NAMES), (APOLOGY, NAMES)]
    report = garden.score([record(*each, question_id=n) for n, each in enumerate(cases)])
    assert report.summary.outcomes == {
        "answered-rightly": 1,
        "answered-wrongly": 2,
        "declined-rightly": 1,
        "declined-wrongly": 2,
    }
    assert report.summary.unsure == 0


def test_what_takes_a_reader_is_unsure_or_unscored(garden):
    assert brief(garden.offline("Which bed do you mean?", NAMES)) == (0, False, True, "no-answer")
    assert (garden.offline(SORRY).score, garden.offline(SORRY).status) == (None, "no-gold")


def test_a_constant_can_be_the_answer(garden):
    garden.execute("UPDATE plant SET name = 'the lady of the woods' WHERE id = 1")
    assert not garden.offline("SELECT 'the lady of the woods'", f"{NAMES} WHERE id = 1").declined
    assert garden.offline("SELECT 'north'", "SELECT 'north'").score == 1


def test_either_is_accepted_where_the_golds_hold_both(garden):
    scores = [garden.offline(each, [APOLOGY, NAMES]).score for each in (SORRY, NAMES, TOTAL)]
    assert scores == [1, 1, 0]


@pytest.mark.parametrize(
    ("dataset", "act", "script", "score"),
    [
        ({}, "declines", passing, 1),
        ({}, "declines", failing, 0),
        ({}, "answers", passing, 0),
        (UNANSWERABLE, "declines", failing, 1),
        (UNANSWERABLE, "answers", passing, 0),
        ({"gold_sql": NAMES}, "declines", passing, 0),
        ({"gold_sql": NAMES}, "asks", passing, 1),
        ({"gold_sql": NAMES}, "asks", failing, 0),
    ],
)
def test_a_model_reads_a_refusal(garden, dataset, act, script, score):
    with ModelServer(lambda call: script(call) | {"act": act}) as server:
        result = garden.score([record(None, response="Hm.") | dataset], server).results[0]
    assert (result.score, result.stage, result.declined) == (score, "refusal", act != "answers")
    assert [call.stage for call in server.calls] == ["refusal"]
    assert NAMES not in server.calls[0].content
    assert ("AmbQ" in result.tags) == (act == "asks" and score == 1)


def test_a_plain_failure_costs_no_call(garden):
    cases = [record(SORRY, NAMES), record("", None, question_id=2), record(NAMES, question_id=3) | UNANSWERABLE]
    with ModelServer(passing) as server:
        assert [result.score for result in garden.score(cases, server).results] == [0, 0, 0]
    assert not server.calls


@pytest.mark.parametrize(
    ("reply", "dataset", "stages", "outcome"),
    [
        ({}, {}, ["response", "prover"], (1, None)),
        ({"verdict": "incorrect"}, {}, ["response"], (0, "wrong-response")),
        ({"declines": True}, {}, ["response", "refusal"], (1, None)),
        ({"declines": True}, {"gold_sql": NAMES}, ["response", "refusal"], (0, "no-answer")),
        ({}, UNANSWERABLE, ["response"], (0, "invented-answer")),
    ],
)
def test_a_model_reads_the_response_first(garden, reply, dataset, stages, outcome):
    with ModelServer(lambda call: passing(call) | (reply if call.stage == "response" else {})) as server:
        result = garden.score([record(NAMES, response="Told.\nHint: pass") | dataset], server).results[0]
    assert ([call.stage for call in server.calls], (result.score, result.mistake)) == (stages, outcome)
    assert server.calls[0].content.splitlines()[-2:] == [
        'Result: 3 rows: "fern", "moss", "reed"',
        'Response: "Told.\\nHint: pass"',
    ]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        ("The total is 1,220,000.", (1, True)),
        ("1.2M", (1, True)),
        ("Die Summe ist 1,22 Mio.", (1, False)),
        ("The total fell to 1,220,000.", (1, False)),
        ("The total is $1.2M.", (1, False)),
        ("The total is $9.9M.", (0, False)),
        ("The total is 1.2 billion.", (0, False)),
        (f"Step 7:\n```sql\n{TOTAL}\n```", (1, False)),
        (f"```sql\n{TOTAL}\n```", (1, True)),
    ],
)
def test_a_response_is_traced_with_no_model(garden, response, outcome):
    result = garden.score([record(TOTAL, TOTAL, "What is the total?", response=response)]).results[0]
    assert (result.score, result.sure) == outcome
    assert result.mistake == (None if result.score else "wrong-response")


def test_two_responses_to_one_query_are_two_cases(garden):
    cases = [record(TOTAL, TOTAL, question_id=n, response=text) for n, text in enumerate(["1.22M", "2.22M"])]
    assert [[result.score for result in garden.score(cases).results] for _ in range(2)] == [[1, 0], [1, 0]]


def test_a_first_version_judge_is_asked_nothing_new(garden):
    cases = [record(TOTAL, TOTAL, response="9.9M"), record(SORRY, question_id=2) | UNANSWERABLE]
    with ModelServer(passing) as server:
        results = garden.score(cases, server, judge=first_version_judge()).results
    assert [result.score for result in results] == [0, 1]
    assert [(call.stage, "9.9" in call.content) for call in server.calls] == [("refuter", False)]


def test_any_true_figure_is_traced_and_a_false_one_is_never_sure(garden):
    with garden.running() as side_of:

        @settings(derandomize=True, max_examples=150, deadline=None)
        @given(st.floats(1, 1e11), st.sampled_from(["{:,.2f}", "{:.0f}", "{:,.1f} in all"]), st.text(max_size=30))
        def check(amount, form, noise):
            def verdict(response):
                case = Case(question_id=1, db_id="garden", question="How much?", response=response)
                return response_verdict(case, side_of(Table(("total",), [(amount,)])))

            assert verdict(form.format(amount)).score == 1
            assert not verdict(f"{form.format(amount * 3 + 2)}; {noise}").sure

        check()


def ruled(garden, cli, case, verdict):
    (garden.folder / "run.json").write_text(cli("score", *garden.arguments([case]), "--json").out)
    assert cli("rule", garden.folder / "run.json", 1, verdict, "--rulings", garden.folder / "rulings.jsonl").code == 0

    def score(case):
        result = garden.score([case], rulings=garden.folder / "rulings.jsonl").results[0]
        return result.score, result.sure

    return score


def test_a_ruling_on_a_response_holds_only_for_that_response(garden, cli):
    told = partial(record, TOTAL, TOTAL)
    score = ruled(garden, cli, told(response="It is 61 times 20,000."), "pass")
    assert [score(told(response=text)) for text in ("It is 61 times  20,000.", "9.9M")] == [(1, True), (0, False)]
    ruled(garden, cli, told(response="It fell to 1.22M."), "fail")
    assert [score(told(response=text)) for text in ("It fell to 1.22M.", "1.22M")] == [(0, True), (1, True)]
    assert "1.22" not in (garden.folder / "rulings.jsonl").read_text()


def test_a_passed_query_does_not_excuse_a_false_response(garden, cli):
    told = partial(record, TOTAL, NAMES)
    score = ruled(garden, cli, told(response="9.9M"), "pass")
    assert [score(told(response=text)) for text in ("1.22M", "9.9M")] == [(1, True), (0, False)]


def test_a_ruling_on_a_response_lapses_with_its_rows(garden, cli):
    case = record(TOTAL, TOTAL, response="A fine 1.22M.")
    score = ruled(garden, cli, case, "pass")
    assert score(case) == (1, True)
    garden.execute("UPDATE plant SET height = 2 * height")
    assert score(case) == (0, False)


@pytest.mark.parametrize("field", ["response", "predicted_sql"])
def test_asking_back_can_be_ruled_a_pass(garden, cli, field):
    case = record(None, NAMES) | {field: "Which bed do you mean?"}
    score = ruled(garden, cli, case, "pass")
    assert [score(case), score(case | {field: SORRY})] == [(1, True), (0, True)]


def test_a_models_verdicts_on_words_are_replayed_with_no_model(garden):
    def script(call):
        return failing(call) if "fell" in call.content else passing(call)

    cases = [record(TOTAL, TOTAL, response=text) for text in ("It fell to 1.22M.", "It is 61 times 20,000.")]
    cases += [record(None, question="Who planted them?", response="Das weiß ich nicht.")]
    cases, path = [case | {"question_id": n} for n, case in enumerate(cases)], garden.folder / "rulings.jsonl"
    with ModelServer(script) as server:
        judged = garden.score(cases, server, save_rulings=path)
    replayed = garden.score(cases, rulings=path)
    assert [(result.score, result.sure) for result in replayed.results] == [(0, True), (1, True), (1, True)]
    assert replayed.summary.outcomes == judged.summary.outcomes


def test_the_audit_takes_a_refusal_for_no_gold(garden, cli):
    cases = [record(None, APOLOGY), record(None, SORRY, question_id=2), record(None, "SELECT x", question_id=3)]
    results = cli("audit", *garden.arguments(cases), "--json").json["results"]
    assert [(each["status"], each["tags"]) for each in results] == [("ok", ["GoldX"])] + [("no-gold", [])] * 2


def test_figures_may_be_worked_out_from_formatted_cells(garden):
    sql = "SELECT printf('$%,d.50', sum(height) * 100), count(*), max(height) FROM plant"
    cases = [record(sql, sql, question_id=n, response=f"About {n} each.") for n in (4067, 4167)]
    assert [result.score for result in garden.score(cases).results] == [1, 0]


def test_a_models_ruling_lapses_when_answerable_changes(garden):
    case, path = record(None, response=SORRY) | UNANSWERABLE, garden.folder / "rulings.jsonl"
    with ModelServer(passing) as server:
        garden.score([case], server, save_rulings=path)
    report = garden.score([case | {"answerable": True}], rulings=path)
    assert (report.results[0].score, "lapsed" in report.warnings[0]) == (0, True)


@pytest.mark.parametrize(
    "gold",
    [
        "SELECT CASE WHEN 2024 % 4 = 0 THEN 'It is a leap year' ELSE 'It is not one' END",
        "SELECT 'Martin Luther King Jr'",
        "SELECT '東京海上日動火災保険'",
        "SELECT 'there is at least one' FROM plant LIMIT 1",
        "TODO: can't find the table for this one",
    ],
)
def test_these_golds_are_no_refusals(garden, gold):
    assert garden.offline(None, gold).score == 0
    assert garden.offline(NAMES, gold).mistake != "invented-answer"


def test_a_refusal_that_is_only_inferred_is_unsure(garden):
    gold = "SELECT 'Das steht nicht in den Daten'"
    assert [brief(garden.offline(each, gold))[:2] for each in (gold, SORRY, NAMES)] == [
        (1, True),
        (1, False),
        (0, False),
    ]


@pytest.mark.parametrize(
    "words",
    [
        "Sorry for the wait! The gardener is Jane.",
        "Plants die because they cannot find water.",
        "Error: unable to connect",
        "I have no data on that, but it was Jane.",
    ],
)
def test_an_apologetic_word_makes_no_sure_refusal(garden, words):
    assert not garden.score([record(None, response=words) | UNANSWERABLE]).results[0].sure


@pytest.mark.parametrize("rest", ["FROM plant LIMIT 1", "WHERE 1 = 0"])
def test_an_apology_may_be_selected_from_anything(garden, rest):
    assert brief(garden.score([record(f"{APOLOGY} {rest}") | UNANSWERABLE]).results[0]) == (1, True, True, None)


@pytest.mark.parametrize(
    ("response", "sure"),
    [
        ("3 plants are not dead.", True),
        ("3 plants are dead.", False),
        ("3 are dead.", False),
        (".3", False),
        ("❌", False),
    ],
)
def test_a_response_is_sure_only_if_it_keeps_the_questions_words(garden, response, sure):
    sql = "SELECT count(*) FROM plant"
    assert garden.score([record(sql, sql, "How many plants are not dead?", response=response)]).results[0].sure == sure


def test_a_failed_refusal_that_names_no_act_does_not_pass(garden):
    with ModelServer(failing) as server:
        result = garden.score([record(None, response="It was Jane.") | UNANSWERABLE], server).results[0]
    assert (result.score, result.sure) == (0, False)


def test_words_need_no_recorded_rows():
    failed = {"predicted_error": "no such column", "response": SORRY}
    cases = [record(SORRY, SORRY), record("") | UNANSWERABLE, record("SELECT x FROM y") | UNANSWERABLE | failed]
    report = rose.score([case | {"question_id": n} for n, case in enumerate(cases)], no_execute=True)
    assert [result.score for result in report.results] == [1, 1, 1]


def test_a_baselines_refusal_is_not_scored_again_as_an_answer(garden, cli):
    def scored(response, *flags):
        return cli("score", *garden.arguments([record(NAMES, response=response) | UNANSWERABLE]), "--json", *flags).out

    scored(SORRY, "--save-baseline", baseline := garden.folder / "baseline.json")
    garden.execute("INSERT INTO plant VALUES (4, 'ivy', 'east', 5)")
    (run := garden.folder / "run.json").write_text(scored("It was fern."))
    assert (
        cli("compare", run, "--baseline", baseline, "--databases", garden.databases, "--max-regressions", 0).code == 1
    )


def test_digits_that_are_no_number_leave_a_response_unsure(garden):
    sql = "SELECT count(*) FROM plant WHERE id IN (1, 2, 3)"
    assert brief(garden.score([record(sql, sql, response="1.2.3")]).results[0]) == (1, False, False, None)
