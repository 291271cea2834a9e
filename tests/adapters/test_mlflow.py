import copy

import pytest

from support.frameworks import COUNT, DATABASES, KNOWN, MEAN, PORTS, judge_down, model_judge, run_snippet
from support.model_server import ModelServer

pytestmark = pytest.mark.extended


@pytest.fixture(autouse=True)
def mlflow(project, tmp_path_factory):
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{tmp_path_factory.getbasetemp()}/mlflow.db")  # one, since it is slow to make
    return mlflow


def scorer_of(*arguments, **options):
    from rose_api.adapters.mlflow import RoseScorer

    return RoseScorer(*arguments, **options)


def feedback_of(mlflow, result):
    """By question, as it is read back from the store."""
    traces = mlflow.search_traces(run_id=result.run_id, return_type="list")
    return {t.data.spans[0].inputs["question"]: t.search_assessments(name="rose")[0] for t in traces}


def test_the_manuals_example():
    result = run_snippet("MLflow")["result"]
    assert (result.metrics, result.passed) == ({"rose/mean": 1}, True)


def test_unscored_rows_are_left_out_of_the_mean(mlflow):
    outputs = {each.question: each.output for each in KNOWN}
    data = [
        {"inputs": {"question": each.question}, "expectations": each.fields | ({"sql": each.gold} if each.gold else {})}
        for each in KNOWN
    ]
    scorers = [copy.deepcopy(scorer_of(DATABASES))]
    result = mlflow.genai.evaluate(data=data, predict_fn=lambda question: outputs[question], scorers=scorers)
    assert result.metrics == {"rose/mean": pytest.approx(MEAN), "rose/error_count": 2}
    feedback = feedback_of(mlflow, result)
    for known in KNOWN:
        each = feedback[known.question]
        assert (each.value, each.metadata.get("mistake"), bool(each.rationale)) == (known.score, known.mistake, True)
        assert each.source.source_type == "CODE"
    assert feedback["How many piers?"].error.error_code == "gold-error"


def test_a_judge_that_is_down_or_a_row_that_cannot_be_read_gives_no_mean_and_no_pass(mlflow):
    row = {"inputs": {"question": PORTS}, "outputs": COUNT, "expectations": {"expected_response": COUNT}}
    with ModelServer(judge_down) as server:
        data = [row, row | {"outputs": {"statement": COUNT}}]
        result = mlflow.genai.evaluate(data=data, scorers=[scorer_of(DATABASES, name="sql", **model_judge(server))])
    assert (result.metrics, result.passed) == ({"sql/error_count": 2}, False)


def test_rows_in_mlflows_usual_shapes(mlflow):
    chat = {"choices": [{"message": {"role": "assistant", "content": f"```sql\n{COUNT}\n```"}}]}
    asked = {"messages": [{"role": "user", "content": PORTS}]}
    data = [
        {"inputs": asked, "outputs": chat, "expectations": {"expected_response": COUNT}},
        {"inputs": {"query": PORTS, "db_id": "ferries"}, "outputs": COUNT, "expectations": {"query": COUNT}},
        {"inputs": {"query": PORTS}, "outputs": {"query": COUNT}, "expectations": {"expected_sql": COUNT}},
        {"inputs": {"question": PORTS}, "outputs": {"predicted_error": "Down."}, "expectations": {"sql": COUNT}},
    ]
    assert mlflow.genai.evaluate(data=data, scorers=[scorer_of(DATABASES)]).metrics == {"rose/mean": 0.75}
