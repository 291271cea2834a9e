import copy

import pytest

from support.frameworks import COUNT, DATABASES, KNOWN, MEAN, PORTS, SCORED, judge_down, model_judge, run_snippet
from support.model_server import ModelServer

pytestmark = pytest.mark.extended


@pytest.fixture
def dspy(project):
    import dspy

    with dspy.context(lm=scripted_model()):
        yield dspy


def scripted_model():
    from dspy.utils import DummyLM

    replies = {e.question: e.output if isinstance(e.output, dict) else {"sql": e.output, "response": ""} for e in KNOWN}
    return DummyLM(replies)


def examples(dspy, known):
    return [dspy.Example(question=e.question, sql=e.gold, **e.fields).with_inputs("question") for e in known]


def metric_of(*arguments, **options):
    from rose_api.adapters.dspy import RoseMetric

    return RoseMetric(*arguments, **options)


def program(dspy):
    return dspy.Predict("question -> sql, response")


def test_the_manuals_example(dspy):
    with dspy.context(lm=dspy.utils.DummyLM([{"sql": COUNT}])):
        assert run_snippet("DSPy")["result"].score == 100


@pytest.mark.parametrize("threads", [1, 4])
def test_evaluate_gives_the_mean(dspy, threads):
    metric = copy.deepcopy(metric_of(DATABASES))
    evaluate = dspy.Evaluate(devset=examples(dspy, SCORED), metric=metric, num_threads=threads, save_as_json="out.json")
    result = evaluate(program(dspy))
    assert (result.score, [score for *_, score in result.results]) == (100 * MEAN, [each.score for each in SCORED])


def gepa(dspy, metric):
    reflection = dspy.utils.DummyLM([{"new_instruction": "Write SQL."}] * 9)
    return dspy.GEPA(metric, max_metric_calls=10, reflection_lm=reflection, reflection_minibatch_size=5)


RUNS = {
    "Evaluate": lambda dspy, metric, data: dspy.Evaluate(devset=data, metric=metric, num_threads=1)(program(dspy)),
    "threads": lambda dspy, metric, data: dspy.Evaluate(devset=data, metric=metric, num_threads=4)(program(dspy)),
    "BootstrapFewShot": lambda dspy, metric, data: dspy.BootstrapFewShot(metric).compile(program(dspy), trainset=data),
    "SIMBA": lambda dspy, metric, data: dspy.SIMBA(metric=metric, bsize=2).compile(program(dspy), trainset=data),
    "GEPA": lambda dspy, metric, data: gepa(dspy, metric).compile(program(dspy), trainset=data),
}


@pytest.mark.parametrize("run", RUNS)
def test_an_unscored_example_stops_the_run(dspy, run):
    from rose_api.adapters.dspy import Unscored

    with pytest.raises(Unscored, match=r"gold-error.*How many piers\?"):
        RUNS[run](dspy, metric_of(DATABASES), examples(dspy, [KNOWN[0], KNOWN[5]]))


def test_a_judge_that_is_down_or_an_example_that_cannot_be_read_stops_it_too(dspy):
    from rose_api.adapters.dspy import Unscored

    with ModelServer(judge_down) as server, pytest.raises(Unscored, match="judge-error"):
        RUNS["threads"](dspy, metric_of(DATABASES, **model_judge(server)), examples(dspy, KNOWN[:1]))
    with pytest.raises(Unscored, match="not a plain name"):
        RUNS["threads"](dspy, metric_of(DATABASES), examples(dspy, [KNOWN[0]._replace(fields={"db_id": "a/b"})]))


def test_a_program_that_raised_scores_0_even_where_declining_is_right(dspy):
    assert [metric_of(DATABASES)(each, None) for each in examples(dspy, [KNOWN[0], KNOWN[3]])] == [0, 0]


def test_sql_that_is_an_input_is_no_gold(dspy):
    example = dspy.Example(question=PORTS, sql="SELECT 1", sql_query=COUNT).with_inputs("question", "sql")
    assert metric_of(DATABASES)(example, dspy.Prediction(sql_query="SELECT 1")) == 0


def test_only_right_answers_are_bootstrapped(dspy):
    optimizer = dspy.BootstrapFewShot(metric_of(DATABASES), max_labeled_demos=0)
    compiled = optimizer.compile(program(dspy), trainset=examples(dspy, KNOWN[:3]))
    assert [demo.question for demo in compiled.demos] == [PORTS]


def test_gepa_reflects_on_the_reasons(dspy):
    optimizer = gepa(dspy, metric_of(DATABASES))
    optimizer.compile(program(dspy), trainset=examples(dspy, SCORED))
    prompt = str(optimizer.reflection_lm.history[0]["messages"])
    assert all(text in prompt for text in ("invalid-sql", "no such table: harbour", "wrong-response"))
