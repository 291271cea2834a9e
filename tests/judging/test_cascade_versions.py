"""A new version of the cascade changes new judges, and leaves registered ones as they were."""

import json

import pytest

import rose
from rose.judging.briefs import Briefs
from rose.judging.cascade import CASCADES, Cascade, newest_version
from rose.judging.replies import reply_schema
from rose.judging.verdict import Verdict
from rose.providers.exchange import Request
from rose.providers.reply_parsing import json_object
from support.model_server import ModelServer
from support.scenes import passing, record

CASES = [record("SELECT name FROM plant", "SELECT name FROM plant WHERE height > 10")]


def toy_brief(stance, *, values, glossary):
    return Briefs(f"Toy: {stance.examination.case.question}", None)


async def toy_decide(briefs, judge, asker, repeat):
    schema = reply_schema("toy", reason={"type": "string"})
    request = Request(judge.model, "toy", judge.prompts.prover, briefs.prover, schema, repeat)
    reply, _ = await asker.ask(request, json_object)
    return Verdict(0, "prover", reply["reason"])


@pytest.fixture
def toy(tmp_path):
    for stage in ("prover", "refuter"):
        (tmp_path / f"{stage}.txt").write_text(f"The toy {stage}.")
    return Cascade(tmp_path, toy_brief, toy_decide)


@pytest.fixture
def register(cli):
    return lambda: cli("judges", "add", "compatible/scripted", "--json").json


def test_only_a_new_judge_uses_a_new_version(garden, toy, register, tmp_path, monkeypatch):
    def waiting(judge):
        garden.score(CASES, judge=judge, batch_out=tmp_path / "requests.jsonl")
        return (tmp_path / "requests.jsonl").read_bytes()

    old = register()
    before = waiting(old["name"])
    monkeypatch.setitem(CASCADES, newest_version() + 1, toy)
    new = register()
    assert (new["name"], new["cascade"]) == (f"{old['name']}-r2", old["cascade"] + 1)
    assert waiting(old["name"]) == before
    assert json.loads(before)["body"]["messages"][0]["content"].startswith(old["prompts"]["prover"])
    assert waiting("compatible/scripted") == waiting(new["name"]) != before

    with ModelServer(passing) as server:
        reports = [garden.score(CASES, judge=judge["name"], base_url=server.url) for judge in (old, new)]
    assert [report.results[0].score for report in reports] == [1, 0]
    assert [call.stage for call in server.calls] == ["prover", "refuter", "toy"]
    assert (server.calls[-1].instructions, server.calls[-1].content) == ("The toy prover.", "Toy: Which plants?")


def test_a_judge_of_an_unknown_version_is_refused(garden, toy, register, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setitem(CASCADES, newest_version() + 1, toy)
        name = register()["name"]
    with pytest.raises(rose.InputError, match="newer ROSE"):
        garden.score(CASES, judge=name)
