import asyncio

import pytest

from rose.providers.caller import Caller
from rose.providers.exchange import Reply
from rose.providers.usage import Usage
from support.model_server import Answer, Fault, ModelServer, in_turn

GOOD = {"reason": "Fine.", "verdict": "correct"}


def test_a_second_run_asks_only_for_what_failed(bench):
    bench.live(lambda call: Fault(400) if call.content == "b" else GOOD, "abc")
    assert bench.live(in_turn(GOOD), "abc") == ["correct"] * 3
    assert [call.content for call in bench.server.calls] == ["b"]
    assert bench.usage == Usage(calls=1, reused=2, input_tokens=100, output_tokens=20, models={"judge-1": 3})


def test_identical_requests_share_one_call(bench):
    assert bench.live(in_turn(GOOD), "aaaa") == ["correct"] * 4
    assert (len(bench.server.calls), bench.usage.calls, bench.usage.reused) == (1, 1, 3)


def test_identical_requests_share_one_failure(bench):
    assert [result.status for result in bench.live(in_turn(Fault(400)), "aa")] == ["judge-error"] * 2
    assert len(bench.server.calls) == 1


def test_the_reply_that_was_stored_first_stands(bench):
    def script(call):
        bench.store.put(bench.request("case"), Reply('{"verdict": "incorrect"}', "rival"))
        return GOOD

    assert bench.live(script) == ["incorrect"]
    assert bench.usage.models == {"rival": 1}


def test_a_damaged_stored_reply_leaves_the_case_unscored(bench):
    bench.store.put(bench.request("case"), Reply("{", "judge-1"))
    [result] = bench.live(in_turn(GOOD))
    assert "stored reply is malformed" in result.reason


def test_cancelling_one_asker_spares_the_other(bench):
    async def run(caller):
        first, second = (asyncio.create_task(caller.ask(bench.request("a"), bench.parse)) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        verdict, _ = await second
        await caller.aclose()
        return verdict

    with ModelServer(in_turn(GOOD)) as server:
        assert asyncio.run(run(Caller(bench.store, bench.live_source(server.url)))) == "correct"
    assert len(server.calls) == 1


def test_closing_abandons_slow_calls_and_keeps_finished_ones(bench):
    async def run(caller):
        slow = asyncio.create_task(caller.ask(bench.request("slow"), bench.parse))
        await caller.ask(bench.request("quick"), bench.parse)
        await caller.aclose()
        with pytest.raises(asyncio.CancelledError):
            await slow

    with ModelServer(lambda call: Answer(GOOD, delay=60 * (call.content == "slow"))) as server:
        asyncio.run(run(Caller(bench.store, bench.live_source(server.url))))
    assert list(bench.store) == [bench.request("quick").key]
