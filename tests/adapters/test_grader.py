"""What all the adapters share. It needs no framework."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import rose
from rose.cases import question_digest
from rose.errors import InputError
from rose.formats.records import FIELDS
from rose_api.adapters._grader import Grader, explanation
from support.frameworks import COUNT, DATABASES, KNOWN, PORTS

ASKED = {"question": PORTS, "gold_sql": COUNT}
SQL, TOLD = "SELECT count(id) FROM port", "There are 5."


@dataclass
class Reply:
    sql: str
    response: str


class Message(BaseModel):
    role: str = "assistant"
    content: str


@pytest.fixture
def grader():
    return Grader(DATABASES, {})


def test_known_answers_get_their_verdicts(grader):
    for each in KNOWN:
        result = grader.score(grader.case(each.fields, each.output, question=each.question, gold_sql=each.gold))
        assert (result.score, result.mistake) == (each.score, each.mistake)
        assert (each.mistake or "") in explanation(result)
        assert ("could not score" in explanation(result)) == (each.score is None)
        assert json.loads(json.dumps(grader.details(result)))["sure"] == result.sure


def test_outputs_are_read_in_their_usual_shapes(grader):
    both = json.dumps({"sql": SQL, "response": TOLD})
    for output, expected in [
        (SQL, (SQL, None)),
        (None, (None, None)),
        ("", (None, None)),
        ({"reasoning": "Not SELECT name FROM port.", "sql_query": SQL, "id": 7}, (SQL, None)),
        ({"query": SQL, "response": TOLD}, (SQL, TOLD)),
        ({"sql": None, "response": TOLD}, (None, TOLD)),
        ({"response": TOLD}, (None, TOLD)),
        ({"predicted_error": "timed out"}, (None, None)),
        (both, (SQL, TOLD)),
        (Reply(SQL, TOLD), (SQL, TOLD)),
        (Message(content=SQL), (SQL, None)),
        ({"choices": [{"message": {"role": "assistant", "content": both}}]}, (SQL, TOLD)),
        ({"messages": [{"role": "user", "content": PORTS}, Message(content=SQL)]}, (SQL, None)),
        ({"output": [{"type": "reasoning"}, {"content": [{"type": "output_text", "text": SQL}]}]}, (SQL, None)),
    ]:
        case = grader.case(ASKED, output)
        assert (case.prediction, case.response, case.golds) == (*expected, (COUNT,)), output


def test_an_output_in_an_unknown_shape_is_refused_and_does_not_score_0(grader):
    call = {"function": {"name": "run", "arguments": json.dumps({"sql": SQL})}}
    for output in [
        {"statement": SQL},
        {"statement": SQL, "response": TOLD},
        {"sql": {"text": SQL}},
        {"sql": SQL, "response": {"text": TOLD}},
        {"choices": [{"message": {"content": None, "tool_calls": [call]}}]},
        [call],
        {},
        7,
    ]:
        with pytest.raises(InputError, match="the output"):
            grader.case(ASKED, output)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from([*FIELDS, "id", "hint", "SQL"]), st.text(max_size=5)))
def test_an_output_never_changes_what_was_asked(grader, extra):
    extra.pop("predicted_result", None)
    assert question_digest(grader.case(ASKED, extra | {"predicted_sql": SQL})) == question_digest(
        grader.case(ASKED, SQL)
    )


def test_fields_come_before_the_frameworks_places_and_hold_no_prediction(grader):
    fields = {"Question": PORTS, "SQL": COUNT, "hint": "A port is a row.", "predicted_sql": "SELECT 1", "response": "1"}
    case = grader.case(fields, SQL, question="A whole prompt", gold_sql="5", question_id="a")
    assert (case.question_id, case.question, case.evidence) == ("a", PORTS, "A port is a row.")
    assert (case.golds, case.prediction, case.response) == ((COUNT,), SQL, None)


def test_query_is_the_question_only_where_there_is_no_other(grader):
    assert grader.case({"query": PORTS, "expected_sql": COUNT}, SQL) == grader.case(ASKED, SQL)
    assert grader.case({"query": COUNT}, SQL, question=PORTS) == grader.case(ASKED, SQL)


def test_sql_that_is_no_label_is_a_gold_only_if_the_user_says_so(grader):
    for key in ("sql", "SQL", "query", "sql_query"):
        fields = {"question": PORTS, key: SQL}
        assert grader.case(fields, SQL, unlabelled=fields).golds == ()
        assert grader.case(fields, SQL, unlabelled=fields, gold_sql=COUNT).golds == (COUNT,)
    assert Grader(DATABASES, {"field": {"gold_sql": key}}).case(fields, SQL, unlabelled=fields).golds == (SQL,)
    assert grader.case({"query": PORTS}, SQL, unlabelled=["query"]).question == PORTS


def test_messages_become_a_dialogue(grader):
    said = [("system", "Write SQL."), ("user", "List the ports."), ("assistant", "SELECT 1"), ("user", "How many?")]
    case = grader.case({"messages": [{"role": role, "content": text} for role, text in said]}, SQL)
    assert (case.question, case.context.dialogue) == ("How many?", tuple(said[1:3]))


def test_field_names_each_side_apart():
    grader = Grader(
        DATABASES, {"field": {"question": "nl", "gold_sql": "code", "predicted_sql": "code", "response": "a"}}
    )
    case = grader.case({"nl": PORTS, "code": COUNT}, {"code": SQL, "a": TOLD})
    assert (case.question, case.golds, case.prediction, case.response) == (PORTS, (COUNT,), SQL, TOLD)
    assert grader.case({}, {"sql": SQL, "a": TOLD}, question=PORTS, gold_sql=COUNT) == case
    with pytest.raises(InputError, match="code"):
        grader.case({"nl": PORTS}, SQL)


def test_a_field_that_cannot_be_read_is_refused(grader):
    for name, value in [("now", {}), ("Answerable", "perhaps")]:
        with pytest.raises(InputError, match=f"the test case: {name.lower()} is"):
            grader.case(ASKED | {name: value}, SQL)


def test_a_gold_under_an_unknown_name_is_warned_of_once(grader, caplog):
    for _ in range(2):
        grader.score(grader.case({"question": PORTS, "reference": COUNT}, SQL))
    assert sum("gold_sql=reference" in record.message for record in caplog.records) == 1


def test_options_beside_an_evaluator_are_refused():
    with rose.Evaluator(DATABASES) as evaluator, pytest.raises(InputError, match="judge is given beside"):
        Grader(evaluator, {"judge": "offline"})


def test_the_lines_that_users_copies_of_the_promptfoo_file_send_are_answered(project):
    (project / "rose.toml").write_text(f'databases = "{DATABASES}"')
    asked = [ASKED, ASKED | {"db_id": "absent"}, {}]
    lines = "".join(json.dumps({"id": n, "output": SQL, "vars": each}) + "\n" for n, each in enumerate(asked))
    command = [sys.executable, "-m", "rose_api.adapters.promptfoo", "--serve"]
    run = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    passed, unscored, unread = map(json.loads, sorted(run.stdout.splitlines()))
    assert (passed["result"]["pass"], passed["result"]["namedScores"]) == (True, {"ROSE": 1})
    assert "database-missing" in unscored["error"]
    assert "question is missing" in unread["error"]
