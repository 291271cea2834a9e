import json

import pytest

import rose
from rose.errors import InputError
from support.frameworks import COUNT, DATABASES, KNOWN, MEAN, PORTS, SCORED, judge_down, model_judge, run_snippet
from support.model_server import ModelServer

pytestmark = pytest.mark.extended
in_both_modes = pytest.mark.parametrize("run_async", [True, False])


def case_of(known):
    from deepeval.test_case import LLMTestCase

    output, fields = known.output, known.fields
    if isinstance(output, dict):
        output, fields = output["response"], fields | {"predicted_sql": output["sql"]}
    return LLMTestCase(input=known.question, actual_output=output, expected_output=known.gold, metadata=fields)


def metric_of(*arguments, **options):
    from rose_api.adapters.deepeval import RoseMetric

    return RoseMetric(*arguments, **options)


def evaluated(known, metric, run_async=True, ignore_errors=False, use_cache=False):
    """The metric's data, by question."""
    from deepeval import evaluate
    from deepeval.evaluate import AsyncConfig, CacheConfig, ErrorConfig

    result = evaluate(
        list(map(case_of, known)),
        [metric],
        async_config=AsyncConfig(run_async=run_async),
        error_config=ErrorConfig(ignore_errors=ignore_errors),
        cache_config=CacheConfig(use_cache=use_cache),
    )
    return {each.input: each.metrics_data[0] for each in result.test_results}


def test_the_manuals_example():
    (result,) = run_snippet("DeepEval")["result"].test_results
    assert (result.success, result.metrics_data[0].score) == (True, 1)


@in_both_modes
def test_an_unscored_case_stops_the_run(run_async):
    from rose_api.adapters.deepeval import Unscored

    with pytest.raises(Unscored, match="gold-error"):
        evaluated(KNOWN[:6], metric_of(DATABASES), run_async)


@in_both_modes
def test_with_errors_ignored_an_unscored_case_is_left_out_of_the_average(run_async, capsys):
    from deepeval.test_run import global_test_run_manager

    data = evaluated(KNOWN, metric_of(DATABASES), run_async, ignore_errors=True)
    for known in KNOWN:
        assert data[known.question].score == known.score
        assert ("could not score" in (data[known.question].error or "")) == (known.score is None)
    assert [json.loads(data[each.question].verbose_logs)["mistake"] for each in SCORED] == [e.mistake for e in SCORED]
    run = global_test_run_manager.get_test_run()
    run.construct_metrics_scores()
    (total,) = run.metrics_scores
    assert (total.passes, total.fails, total.errors) == (3, 2, 2)
    printed = capsys.readouterr().out.partition("Aggregate Metrics")[2]
    assert f"{MEAN:.2f}" in printed
    assert "42.86%" in printed  # the pass rate, of which the manual warns


def test_assert_test_passes_fails_and_raises():
    from deepeval import assert_test

    from rose_api.adapters.deepeval import Unscored

    metric = metric_of(DATABASES)
    assert_test(case_of(KNOWN[0]), [metric])
    with pytest.raises(AssertionError, match="wrong-response"):
        assert_test(case_of(KNOWN[2]), [metric])
    with ModelServer(judge_down) as server, pytest.raises(Unscored, match="judge-error"):
        assert_test(case_of(KNOWN[0]), [metric_of(DATABASES, **model_judge(server))])


def test_the_copies_share_one_evaluator():
    with rose.Evaluator(DATABASES) as evaluator, rose.Evaluator(DATABASES) as other:
        evaluated(SCORED, metric_of(evaluator))
        direct = metric_of(other)
        assert [direct.measure(case_of(each)) for each in SCORED] == [each.score for each in SCORED]
        assert evaluator.signature == other.signature is not None


@in_both_modes
def test_the_cache_gives_no_verdict_of_a_case_with_other_metadata(run_async):
    metric, known = metric_of(DATABASES), KNOWN[4]
    assert evaluated([known], metric, run_async, use_cache=True)[known.question].score == 1
    later = known._replace(fields={"now": "2001-01-01"})
    assert evaluated([later], metric, run_async, use_cache=True)[known.question].score == 0


def test_a_prediction_in_the_metadata_is_not_its_own_gold():
    known = KNOWN[0]._replace(output="SELECT 1", fields={"sql": "SELECT 1"})
    assert metric_of(DATABASES).measure(case_of(known)) == 0


def test_a_second_prediction_in_the_metadata_is_refused():
    known = KNOWN[0]._replace(question=PORTS, output="SELECT 1", fields={"predicted_sql": COUNT})
    with pytest.raises(InputError, match="both actual_output and the metadata"):
        metric_of(DATABASES).measure(case_of(known))
