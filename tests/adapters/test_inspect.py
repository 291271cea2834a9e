import json
import math

import pytest

import rose
from support.frameworks import COUNT, DATABASES, KNOWN, MEAN, PORTS, judge_down, model_judge, run_snippet
from support.model_server import ModelServer
from support.scenes import passing

pytestmark = pytest.mark.extended


def evaluated(task, replies, **options):
    """The log as it is read back from disk. `replies` are the mock model's, by question."""
    import inspect_ai
    from inspect_ai.log import read_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def reply(messages, *_):
        said = replies[messages[-1].text]
        output = ModelOutput.from_content("mockllm", said if isinstance(said, str) else json.dumps(said))
        output.usage = ModelUsage()  # or the mock would download a tokenizer to count with
        return output

    model = get_model("mockllm/model", custom_outputs=reply, memoize=False)
    (log,) = inspect_ai.eval(task, model=model, display="none", log_dir="logs", **options)
    return read_eval_log(log.location)


def task_of(samples, *arguments, solver=None, **options):
    from inspect_ai import Task
    from inspect_ai.dataset import Sample

    from rose_api.adapters.inspect import rose_scorer

    dataset = [Sample(**sample) for sample in samples]
    return Task(dataset, scorer=rose_scorer(*arguments, **options), **({"solver": solver} if solver else {}))


def test_the_manuals_example():
    log = evaluated(run_snippet("Inspect")["task"], {PORTS: COUNT})
    assert log.results.scores[0].metrics["accuracy"].value == 1


@pytest.mark.parametrize("epochs", [1, 2])
def test_unscored_samples_are_left_out_of_the_accuracy(epochs):
    samples = [{"input": each.question, "target": each.gold or "", "metadata": each.fields} for each in KNOWN]
    log = evaluated(task_of(samples, DATABASES), {each.question: each.output for each in KNOWN}, epochs=epochs)
    (summary,) = log.results.scores
    assert (summary.metrics["accuracy"].value, summary.unscored_samples) == (pytest.approx(MEAN), 2)
    for sample in log.samples:
        known, score = KNOWN[sample.id - 1], sample.scores["rose_scorer"]
        assert math.isnan(score.value) if known.score is None else score.value == "IC"[known.score]
        assert (score.metadata["mistake"], bool(score.explanation)) == (known.mistake, True)


def test_a_judge_that_is_down_gives_no_accuracy():
    with ModelServer(judge_down) as server:
        log = evaluated(task_of([{"input": PORTS, "target": COUNT}], DATABASES, **model_judge(server)), {PORTS: COUNT})
    assert math.isnan(log.results.scores[0].metrics["accuracy"].value)
    assert log.samples[0].scores["rose_scorer"].reason == "grader_failed"


def test_a_dialogue_a_hint_and_several_targets_reach_the_judge(project):
    from inspect_ai.model import ChatMessageAssistant, ChatMessageUser

    said = [ChatMessageUser(content="List the ports."), ChatMessageAssistant(content="SELECT name FROM port")]
    golds = ["SELECT count(*) FROM vessel", COUNT]
    sample = {
        "input": [*said, ChatMessageUser(content="How many?")],
        "target": golds,
        "metadata": {"hint": "Any quay."},
    }
    with ModelServer(passing) as server, rose.Evaluator(DATABASES, **model_judge(server)) as evaluator:
        log = evaluated(task_of([sample], evaluator), {"How many?": COUNT})
        assert evaluator.usage.calls == len(server.calls) == 1
    assert all(text in server.calls[0].content for text in ("List the ports.", "Any quay.", "How many?"))
    assert log.samples[0].scores["rose_scorer"].metadata["ex"] == 1
    assert "example" not in log.eval.model_dump_json(include={"scorers"})


def test_an_agents_stored_query_is_judged_with_its_last_message(project):
    from inspect_ai.solver import solver
    from inspect_ai.util import store

    @solver
    def agent():
        async def solve(state, generate):
            store().set("predicted_sql", COUNT)
            return await generate(state)

        return solve

    (project / "rose.toml").write_text(f'databases = "{DATABASES}"')
    replies = {PORTS: "There are 5 ports.", "Count the ports.": "There are 99 ports."}
    log = evaluated(task_of([{"input": each, "target": COUNT} for each in replies], solver=agent()), replies)
    assert [sample.scores["rose_scorer"].metadata["mistake"] for sample in log.samples] == [None, "wrong-response"]
