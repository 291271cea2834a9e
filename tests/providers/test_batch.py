import json

import pytest

from rose.errors import InputError
from rose.providers import batch
from rose.providers.batch import BatchSource
from rose.providers.prices import FlatPrice
from support.model_server import Answer, completion_body
from support.scenes import record

GOOD = {"reason": "A line separator, \u2028, is no line break.", "verdict": "correct"}


@pytest.fixture
def line(bench):
    def make(content, answer=None, *, status=200, body=None, error=None):
        body = body or completion_body("chat", "judge-1-0601", answer or Answer(json.dumps(GOOD, ensure_ascii=False)))
        response = None if error else {"status_code": status, "body": body}
        entry = {"custom_id": bench.request(content).key, "response": response, "error": error}
        return json.dumps(entry, ensure_ascii=False)

    return make


@pytest.fixture
def replies(tmp_path):
    def source(*lines, price=None):
        path = tmp_path / "replies.jsonl"
        path.write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
        return BatchSource(path, price)

    return source


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("provider", "limit"),
    [("openai", "max_completion_tokens"), ("azure", "max_completion_tokens"), ("google", "max_tokens")],
)
def test_waiting_requests_are_written_once_in_key_order(bench, tmp_path, provider, limit):
    source = BatchSource(None, None)
    results = bench.use(provider, reasoning_effort="low").ask(source, "abca")
    assert {result.status for result in results} == {"waiting"}
    assert source.waiting == source.write(tmp_path / "out.jsonl") == 3
    first, *_ = entries = read(tmp_path / "out.jsonl")
    requests = sorted(map(bench.request, "abc"), key=lambda request: request.key)
    assert [entry["custom_id"] for entry in entries] == [request.key for request in requests]
    assert (first["method"], first["url"]) == ("POST", "/v1/chat/completions")
    assert first["body"] == {
        "model": "judge-1",
        "messages": [{"role": "system", "content": "Judge it."}, {"role": "user", "content": requests[0].content}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "prover", "strict": True, "schema": requests[0].schema},
        },
        limit: 8192,
        "reasoning_effort": "low",
    }


def test_replies_are_imported_at_half_price_and_only_once(bench, tmp_path, line, replies):
    for imported, cost in [(2, 120e-6), (0, 0)]:
        source = replies(line("b"), line("a"), price=FlatPrice(1, 1))
        assert bench.ask(source, "ab") == ["correct"] * 2
        assert (bench.usage.calls, bench.usage.imported) == (0, imported)
        assert bench.usage.cost_usd == pytest.approx(cost)
        assert bench.usage.models == {"judge-1-0601": 2}
        assert source.warnings() == []
    (tmp_path / "out.jsonl").write_text("an earlier round")
    assert source.write(tmp_path / "out.jsonl") == 0
    assert (tmp_path / "out.jsonl").read_text() == ""


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"error": {"code": "batch_expired"}}, "batch_expired"),
        ({"status": 500, "body": {"error": {"message": "Oops."}}}, "HTTP 500: Oops."),
        ({"body": "<html>"}, "not a chat completion"),
        ({"answer": Answer(refusal="No.")}, "refused"),
        ({"answer": Answer(GOOD, truncated=True)}, "cut short"),
        ({"answer": Answer({"verdict": "false"})}, "malformed"),
    ],
)
def test_an_unusable_reply_is_asked_again(bench, line, replies, fault, words):
    source = replies(line("a", **fault), line("b", **fault), line("b"))
    unusable, mended = bench.ask(source, "ab")
    assert (unusable.status, mended, source.waiting, len(bench.store)) == ("waiting", "correct", 1, 1)
    [warning] = source.warnings()
    assert "1 reply could not be used" in warning
    assert words in warning


def test_anthropics_batches_go_out_and_come_back_in_its_own_format(bench, tmp_path, replies):
    from anthropic.types.messages import MessageBatchIndividualResponse

    bench.use("anthropic", reasoning_effort="low").live(lambda call: Answer(refusal="No."), "a")
    source = BatchSource(None, None)
    bench.ask(source, "a")
    source.write(tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl") == [{"custom_id": bench.request("a").key, "params": bench.server.calls[0].body}]

    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}
    outcomes = {
        "a": {"type": "succeeded", "message": completion_body("messages", "judge-1", Answer(GOOD))},
        "b": {"type": "errored", "error": overloaded},
        "c": {"type": "expired"},
    }
    lines = [{"custom_id": bench.request(content).key, "result": result} for content, result in outcomes.items()]
    source = replies(*(MessageBatchIndividualResponse.model_validate(line).to_json(indent=None) for line in lines))
    assert [getattr(result, "status", result) for result in bench.ask(source, "abc")] == ["correct", *["waiting"] * 2]
    assert {warning.rpartition(" ")[2] for warning in source.warnings()} == {"(Busy.)", "(expired)"}


@pytest.mark.parametrize("judge", ["bedrock/claude-1", "vertex/claude-1", "vertex/gemini-1"])
@pytest.mark.parametrize("flag", ["--batch-out", "--batch-in"])
def test_a_cloud_whose_batches_take_another_format_is_refused(garden, cli, tmp_path, judge, flag):
    run = cli("score", *garden.arguments([record("SELECT 1")]), "--judge", judge, flag, tmp_path / "batch.jsonl")
    assert run.code == 2 and "does not write or read the batch files" in " ".join(run.err.split())
    assert not (tmp_path / "batch.jsonl").exists()


def test_replies_to_another_run_are_reported(bench, line, replies):
    source = replies(line("x"), line("y"))
    bench.ask(source, "a")
    [warning] = source.warnings()
    assert "2 replies matched no request" in warning


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"custom_id": "k", "method": "POST", "body": {}}', "a request, not a reply"),
        (b'{"custom_id": "k", "params": {}}', "a request, not a reply"),
        (b'{"custom_id": "k", "respo', "not a JSON object"),
        (b'{"question_id": 1}', "no custom_id"),
        (b'{"custom_id": "k"}', "no response"),
        (b"\xff\xfe{\x00", "not UTF-8"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, line, content, words):
    path = tmp_path / "wrong.jsonl"
    path.write_bytes(line("a").encode() + b"\n\n" + content)
    with pytest.raises(InputError, match=rf"wrong\.jsonl, line 3: .*{words}"):
        BatchSource(path, None)


def test_paths_that_cannot_be_used_are_reported_and_leave_no_litter(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        BatchSource(tmp_path / "absent.jsonl", None)
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        BatchSource(None, None).write(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_a_file_stays_within_the_limits_of_a_batch(bench, tmp_path, monkeypatch):
    source, path = BatchSource(None, None), tmp_path / "out.jsonl"
    bench.ask(source, "abcde")
    monkeypatch.setattr(batch, "MAX_REQUESTS", 3)
    assert source.write(path) == len(read(path)) == 3
    monkeypatch.setattr(batch, "MAX_BYTES", path.stat().st_size - 1)
    assert source.write(path) == len(read(path)) == 2
    assert source.waiting == 5
