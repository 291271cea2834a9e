import math

import pytest

from rose.errors import InputError
from rose.providers.budget import SpendingCap
from rose.providers.exchange import Tokens
from rose.providers.models import parse_model
from rose.providers.prices import FlatPrice, estimate_tokens, find_price, highest_cost
from support.model_server import Answer, Fault, Hangup, in_turn

GOOD = {"reason": "Fine.", "verdict": "correct"}
DOLLAR_A_TOKEN = FlatPrice(0, 1e6)


@pytest.fixture
def capped(each):
    """Runs each provider under a cap, with calls that cost at most $100."""
    bench = each

    def run(script, count, limit):
        cap = SpendingCap(limit)
        bench.use(f"{bench.model.provider}/{bench.model.name}", max_output_tokens=100)
        results = bench.live(script, map(str, range(count)), concurrency=50, price=DOLLAR_A_TOKEN, budget=cap)
        return [getattr(result, "status", result) for result in results], cap.spent_usd

    return run


def test_the_cap_holds_when_every_call_costs_the_most(bench, capped):
    results, spent = capped(in_turn(Answer(GOOD, tokens=(9, 0, 100), delay=0.02)), 30, limit=350)
    assert (results.count("correct"), results.count("budget-spent")) == (3, 27)
    assert spent == bench.usage.cost_usd == 300
    assert len(bench.server.calls) == 3


def test_calls_wait_for_room_instead_of_failing(bench, capped):
    results, spent = capped(in_turn(Answer(GOOD, tokens=(9, 0, 10))), 20, limit=300)
    assert (results, spent) == (["correct"] * 20, 200)
    assert bench.server.peak <= 3


def test_a_cap_below_one_call_makes_none(bench, capped):
    assert capped(in_turn(GOOD), 1, limit=99) == (["budget-spent"], 0)
    assert bench.server.calls == []


def test_a_reply_without_usage_is_not_free(bench, capped):
    results, spent = capped(in_turn(Answer(GOOD, tokens=None)), 5, limit=250)
    assert (results.count("correct"), spent) == (2, 200)
    assert bench.usage.unmetered == 2
    assert bench.usage.cost_usd > 0


def test_errors_are_free_but_lost_and_malformed_replies_are_not(capped):
    assert capped(in_turn(Fault(500), Hangup(), "Hmm.", GOOD), 1, limit=1000) == (["correct"], 100 + 20 + 20)


def test_a_stop_also_ends_requests_that_wait_for_room(bench, capped):
    assert capped(in_turn(Fault(401)), 5, limit=100) == (["judge-error"] * 5, 0)
    assert len(bench.server.calls) == 1


@pytest.mark.parametrize("amount", [-1, math.nan, math.inf])
def test_impossible_amounts_are_refused(bench, amount):
    with pytest.raises(InputError, match="--max-cost"):
        SpendingCap(amount)
    with pytest.raises(InputError, match="--price"):
        find_price(bench.model, (1, amount))


@pytest.mark.parametrize("spec", ["openai/gpt-5", "google/gemini-2.5-flash", "anthropic/claude-sonnet-4-5"])
def test_list_prices_know_caches_and_batches(spec):
    price = find_price(parse_model(spec, {}))
    full = price.cost(Tokens(1000, 0, 100))
    assert 0 < price.cost(Tokens(1000, 900, 100)) < full
    assert price.cost(Tokens(1000, 0, 100), batch=True) == pytest.approx(full / 2)


@pytest.mark.parametrize(
    "spec",
    [
        "anthropic/claude-sonnet-4-5",
        "bedrock/eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "vertex/claude-sonnet-4-5@20250929",
    ],
)
def test_writing_to_claudes_cache_costs_extra_even_under_a_cap(bench, spec):
    price = find_price(bench.use(spec).model)
    plain = price.cost(Tokens(1000))
    assert price.cost(Tokens(1000, cache_written=1000)) == pytest.approx(plain * 1.25)
    dearest = Tokens(input=50_000, output=8192, cache_written=50_000)
    assert highest_cost(bench.request("x" * 50_000), price) >= price.cost(dearest)


@pytest.mark.parametrize("spec", ["vertex/gemini-2.5-flash", "azure/gpt-5"])
def test_the_clouds_have_list_prices(spec):
    assert find_price(parse_model(spec, {})).cost(Tokens(1000, 0, 100)) > 0


def test_an_unlisted_model_has_only_the_price_it_is_given(bench):
    assert find_price(parse_model("compatible/deepseek-chat", {})) is not None
    assert find_price(bench.model) is None
    price = find_price(bench.model, (2, 8))
    assert price.cost(Tokens(1_000_000, 0, 500_000)) == 6
    assert price.cost(Tokens(1_000_000, 0, 500_000), batch=True) == 3


def test_tokens_are_estimated_from_characters(bench):
    assert estimate_tokens(bench.request("x" * 391)) == 100
