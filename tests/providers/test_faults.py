"""What the retry loop does about each fault, through the real SDKs."""

import asyncio
import socket
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from rose.errors import InputError
from rose.providers.failures import requested_wait
from rose.providers.live import Retries
from rose.providers.usage import Usage
from support.model_server import Answer, Fault, Hangup, ModelServer, in_turn
from support.scenes import model_flags, passing, record

GOOD = {"reason": "Fine.", "verdict": "correct"}
JSON = {"content-type": "application/json"}


def error(status, message="No.", /, **fields):
    return Fault(status, {"error": {"message": message, **fields}})


def google_quota(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    return error(429, code=429, status="RESOURCE_EXHAUSTED", details=details)


def claude_error(status, message, code=None):
    return Fault(status, {"type": "error", "error": {"message": message, "details": {"error_code": code}}})


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def distinct_cases(count):
    return [record(f"SELECT {number}", "SELECT 'x'", f"Question {number}?", number) for number in range(count)]


def test_passing_trouble_is_retried(each):
    faults = [
        Fault(429, headers={"Retry-After": "0"}),
        google_quota("GenerateRequestsPerMinutePerProject", "0.001s"),
        Fault(502, "<html>Bad gateway</html>"),
        Fault(200, {"error": {"message": "The upstream failed."}}),
        Hangup(),
    ]
    assert each.live(in_turn(*faults, GOOD)) == ["correct"]
    assert (len(each.server.calls), each.usage.calls) == (6, 1)


def test_endless_trouble_gets_six_attempts_and_none_from_the_sdk(each):
    [result] = each.live(in_turn(Fault(503)))
    assert (result.status, result.reason) == ("judge-error", "after 6 attempts, HTTP 503: scripted fault")
    assert len(each.server.calls) == 6
    assert each.source.stopped is None


def test_a_silent_server_times_out(each):
    [result] = each.live(in_turn(Answer(GOOD, delay=60)), retries={"timeout_seconds": 0.05, "attempts": 2})
    assert result.reason.startswith("after 2 attempts, no reply came within 0.05 s. ")
    assert "--concurrency" in result.reason and "ROSE_MODEL_TIMEOUT" in result.reason


def test_the_time_limit_can_be_set(bench, monkeypatch):
    monkeypatch.setenv("ROSE_MODEL_TIMEOUT", "0.05")
    [result] = bench.live(in_turn(Answer(GOOD, delay=60)), retries={"attempts": 1})
    assert "within 0.05 s" in result.reason
    for mistake in ("0", "5m", "nan", "inf"):
        monkeypatch.setenv("ROSE_MODEL_TIMEOUT", mistake)
        with pytest.raises(InputError, match="ROSE_MODEL_TIMEOUT"):
            bench.live(in_turn(GOOD))


def test_waiting_in_a_slow_servers_queue_is_no_timeout(bench, monkeypatch):
    """The server answers one request at a time, and each moves the clock on by 8 s. The limit is 20 s."""
    together, slot, answered = threading.Barrier(5, timeout=30), threading.Lock(), []
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda loop: time.monotonic() + 8 * len(answered))

    def script(call):
        if not answered:
            together.wait()
        with slot:
            wait_for(lambda: len(bench.store) == len(answered) or bench.source.stopped)
            answered.append(call)
        return GOOD

    retries = {"timeout_seconds": 20, "attempts": 1, "failures_to_stop": 1}
    assert bench.live(script, "abcde", retries=retries) == ["correct"] * 5


def test_a_lost_request_times_out_although_later_ones_are_answered(bench, monkeypatch):
    answered = []
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda loop: time.monotonic() + 8 * len(answered))

    def script(call):
        if call.content == "lost":
            return Answer(GOOD, delay=60)
        wait_for(lambda: len(bench.server.calls) >= 2)
        answered.append(call)
        return GOOD

    async def run(source):
        lost = asyncio.create_task(source.answer(bench.request("lost"), bench.parse, Usage()))
        for content in "abcd":
            await source.answer(bench.request(content), bench.parse, Usage())
        assert lost.done()
        await source.aclose()
        return lost.exception()

    with ModelServer(script) as bench.server:
        source = bench.live_source(bench.server.url, concurrency=2, retries={"timeout_seconds": 20, "attempts": 1})
        assert "no reply came" in asyncio.run(run(source)).reason


def test_an_absent_server_is_reported(each):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        [result] = each.ask(each.live_source(f"http://127.0.0.1:{unlistening.getsockname()[1]}"), ["case"])
    assert "cannot be reached" in result.reason


def test_an_absurd_wait_is_not_sat_out(each):
    faults = {"header": Fault(429, headers={"Retry-After": "86400"}), "body": google_quota("Other", "86400s")}
    results = each.live(lambda call: faults[call.content], faults)
    assert all("asked to wait 86400 s" in result.reason for result in results)
    assert len(each.server.calls) == 2


def test_unusable_replies_get_two_more_tries_and_are_not_stored(each):
    outcomes = {
        "malformed": {"verdict": "false"},
        "empty": "",
        "cut short": Answer(GOOD, truncated=True),
    }
    results = each.live(lambda call: outcomes[call.content], outcomes)
    assert all(word in result.reason for word, result in zip(outcomes, results, strict=True))
    assert (len(each.server.calls), each.usage.calls, each.usage.output_tokens) == (9, 9, 180)
    assert not each.store
    assert each.live(in_turn("Hmm.", "", GOOD)) == ["correct"]


def test_junk_never_crashes(each):
    odd = {"choices": [{"message": {"content": 1}}], "output": [1], "candidates": [{"content": 1}], "usage": []}
    bodies = ["<html>Sign in</html>", "", b"\xff\xfe\x00", "null", "[1]", "{}", '{"choices": 3}', odd]
    faults = [Fault(status, body, JSON) for body in bodies for status in (200, 500)]
    faults += [Fault(200, "<html>"), Fault(200, "{}", {"content-encoding": "gzip"}), Fault(302, "")]
    contents = map(str, range(len(faults)))
    results = each.live(lambda call: faults[int(call.content)], contents, retries={"attempts": 1})
    assert {result.status for result in results} == {"judge-error"}
    assert len(each.server.calls) == len(faults)


def test_a_fault_of_one_case_is_not_retried_and_stops_nothing(each):
    outcomes = [
        (Answer(refusal="I cannot."), "refused"),
        (error(400, code="invalid_prompt"), "blocked"),
        (error(400, code="context_length_exceeded"), "does not fit"),
        (error(400, type="exceed_context_size_error"), "does not fit"),
        (error(400, "The input token count (2000000) exceeds the maximum."), "does not fit"),
        (claude_error(400, "prompt is too long: 250000 tokens > 200000 maximum"), "does not fit"),
        (Fault(400, {"message": "Input is too long for requested model."}), "does not fit"),
        (error(403, metadata={"reasons": ["violence"], "flagged_input": "Judge it."}), "blocked"),
    ]
    results = each.live(lambda call: outcomes[int(call.content)][0], "01234567", retries={"failures_to_stop": 1})
    assert all(words in result.reason for (_, words), result in zip(outcomes, results, strict=True))
    assert len(each.server.calls) == len(outcomes)
    assert each.source.stopped is None


@pytest.mark.parametrize(
    ("provider", "fault", "words"),
    [
        ("openai", Fault(401), "key was rejected"),
        ("openai", error(429, type="insufficient_quota", code="credit_balance_exhausted"), "quota"),
        ("openai", error(400, code="model_not_found"), "not found"),
        ("openai", error(400, code="unsupported_parameter"), "--param"),
        ("google", error(400, details=[{"reason": "API_KEY_INVALID"}]), "key was rejected"),
        ("google", google_quota("GenerateRequestsPerDayPerProjectPerModel", "1s"), "quota"),
        ("google", Fault(403), "denied"),
        ("google", Fault(404), "not found"),
        ("anthropic", claude_error(401, "invalid key"), "ANTHROPIC_API_KEY"),
        ("anthropic", claude_error(429, "No.", "enforced_spend_limit_reached"), "quota"),
        ("anthropic", claude_error(429, "No.", "contract_spend_limit_reached"), "quota"),
        ("anthropic", claude_error(400, "Your credit balance is too low to access the API."), "quota"),
        ("bedrock", Fault(403, {"Message": "Not authorized to invoke it."}), "denied (HTTP 403: Not authorized"),
        ("bedrock", Fault(400, {"message": "The provided model identifier is invalid."}), "not found"),
        ("bedrock", Fault(429, {"message": "Too many tokens per day, please wait."}), "quota"),
        ("vertex-claude", Fault(404, [{"error": {"message": "No such model here."}}]), "No such model here"),
        ("vertex-gemini", Fault(401), "CLOUDSDK_AUTH_ACCESS_TOKEN"),
        ("azure", error(404, code="DeploymentNotFound"), "not found"),
        ("azure", Fault(401), "AZURE_OPENAI_API_KEY"),
        ("compatible", Fault(402), "quota"),
        ("compatible", Fault(404, "<html>Not here</html>"), "--base-url"),
    ],
)
def test_a_fault_of_every_case_stops_at_once(bench, provider, fault, words):
    results = bench.use(provider).live(in_turn(fault), "abcde", concurrency=1)
    assert words in bench.source.stopped
    assert {result.reason for result in results} == {bench.source.stopped}
    assert len(bench.server.calls) == 1


def test_a_flagged_prompt_leaves_only_its_case_unscored(garden, cli):
    """OpenRouter's moderation answers 403, as it would to a key that may not use the model."""
    flagged = error(403, "Your input was flagged", code=403, metadata={"reasons": ["x"], "flagged_input": "Question"})
    with ModelServer(lambda call: flagged if "Question 0?" in call.content else passing(call)) as server:
        run = cli("score", *garden.arguments(distinct_cases(4)), *model_flags(server), "--concurrency", 1, "--json")
    assert (run.code, [result["score"] for result in run.json["results"]]) == (3, [None, 1, 1, 1])
    assert "the prompt was blocked" in run.json["results"][0]["reason"]
    assert "stopped early" not in run.out + run.err


def test_a_firewall_that_denies_one_prompt_stops_nothing(bench):
    together = threading.Barrier(2, timeout=30)

    def script(call):
        if call.content in "ab":
            together.wait()
        return Fault(403, "<html>Blocked</html>") if call.content in "ad" else Answer(GOOD, delay=0.05)

    results = bench.live(script, "ab") + bench.live(in_turn(GOOD, Fault(403), GOOD), "cde", concurrency=1)
    assert sorted(getattr(result, "status", result) for result in results) == ["correct"] * 3 + ["judge-error"] * 2
    assert "denied" in results[0].reason


def test_a_denial_of_every_prompt_stops_after_the_calls_in_flight(bench):
    bench.live(in_turn(Fault(403)), map(str, range(50)), concurrency=4)
    assert bench.source.stopped.startswith("access was denied")
    assert len(bench.server.calls) <= 4


def test_a_server_that_answers_in_prose_stops_the_run_and_the_named_setting_mends_it(garden, cli):
    def script(call):
        if "JSON Schema" not in call.instructions:
            return "The query looks correct to me."
        return {"reason": "Fine.", "verdict": "uphold" if "overturn" in call.instructions else "correct"}

    with ModelServer(script) as server:
        command = ["score", *garden.arguments(distinct_cases(40)), *model_flags(server), "--concurrency", 4]
        stopped = cli(*command)
        assert 10 <= len(server.calls) <= 13
        mended = cli(*command, "--param", "structured_output=json_object", "--json")
    said = " ".join((stopped.out + stopped.err).split())
    assert stopped.code == 3
    assert "The run stopped early: none of the first 10 replies was usable" in said
    assert "--param structured_output=json_object" in said
    assert (mended.code, mended.json["summary"]["scored"]) == (0, 40)


def test_prose_from_the_start_stops_every_provider(each):
    each.live(in_turn("It is correct."), map(str, range(40)), concurrency=1)
    assert "structured" in each.source.stopped
    assert len(each.server.calls) == 10


def test_prose_after_a_usable_reply_is_a_slip(bench):
    bench.live(in_turn(GOOD, "It is correct."), "abcdef", concurrency=1)
    assert (bench.source.stopped, len(bench.server.calls)) == (None, 1 + 5 * 3)


def test_stopping_cuts_waits_short_and_keeps_replies_in_flight(bench):
    together = threading.Barrier(3, timeout=30)
    outcomes = {
        "waits": Fault(429, headers={"Retry-After": "100"}),
        "stops": Fault(401, delay=0.05),
        "lands": Answer(GOOD, delay=0.15),
    }

    def script(call):
        together.wait()
        return outcomes[call.content]

    waits, stops, lands = bench.live(script, outcomes)
    assert waits.reason == stops.reason == bench.source.stopped
    assert lands == "correct"


def test_an_outage_stops_the_run(bench):
    bench.live(in_turn(Fault(500)), map(str, range(50)), concurrency=1, retries={"failures_to_stop": 3})
    assert bench.source.stopped.startswith("3 requests in a row failed")
    assert len(bench.server.calls) == 3 * 6


def test_failures_with_successes_between_do_not(bench):
    script = in_turn(*[Fault(400), Fault(400), GOOD] * 3)
    results = bench.live(script, "abcdefghi", concurrency=1, retries={"failures_to_stop": 3})
    assert results.count("correct") == 3
    assert bench.source.stopped is None


def test_an_echoed_key_is_not_repeated(each):
    def echo(call):
        key = call.headers.get("authorization") or call.headers["x-goog-api-key"]
        return error(int(call.content), "x" * 350 + f" {key}" * 9)

    results = each.live(echo, ["400", "401"], concurrency=2)
    assert not any("secret" in result.reason for result in results)
    assert all(len(result.reason) < 500 for result in results)


def test_the_throttle_precedes_each_attempt(bench):
    seen = []

    async def throttle():
        seen.append(len(bench.server.calls))

    assert bench.live(in_turn(Fault(500), "Hmm.", GOOD), throttle=throttle) == ["correct"]
    assert seen == [0, 1, 2]


def test_stopping_releases_throttled_requests(bench):
    pauses = iter([0, 1000])
    results = bench.live(in_turn(Fault(401)), "ab", throttle=lambda: asyncio.sleep(next(pauses)))
    assert {result.reason for result in results} == {bench.source.stopped}
    assert len(bench.server.calls) == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "1", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, None),
        *(({"retry-after": text}, None) for text in ("soon", "-1", "nan", "")),
    ],
)
def test_requested_waits(headers, seconds):
    assert requested_wait(headers) == seconds


def test_a_wait_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < requested_wait({"retry-after": date}) <= 3600


def test_waits_grow_vary_and_are_never_shorter_than_asked():
    backoffs = {Retries().wait(4, None) for _ in range(50)}
    assert len(backoffs) > 1
    assert all(4 <= wait <= 8 for wait in backoffs)
    assert all(10 <= Retries().wait(1, 10) <= 12.5 for _ in range(50))
