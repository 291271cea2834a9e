"""A provider is one file. This adds one, and uses it through the public functions."""

import json
import sys

import pytest

import rose
from rose import providers
from rose.providers import apis, model_forms, provider_names
from support.scenes import record

TOY = """
import json

from rose.providers.provider import COMMON_PARAMETERS, WORD, Completion, Provider
from rose.providers.exchange import Reply, Tokens


class ToyClient:
    def __init__(self, key, base_url):
        self.key = key

    async def complete(self, request):
        reason = f"{request.model.name} is {request.model.parameters['mood']} with {self.key}."
        text = json.dumps({"reason": reason, "verdict": "correct" if request.stage == "prover" else "uphold"})
        return Completion(Reply(text, request.model.name, Tokens(input=10, output=5)))

    async def aclose(self):
        pass


PROVIDER = Provider(
    ToyClient,
    key_variables=("TOY_KEY",),
    parameters={**COMMON_PARAMETERS, "mood": WORD},
    output_limit=77,
    chat_limit_field="toy_limit",
)
"""
CASES = [record("SELECT name FROM plant", "SELECT name FROM plant WHERE height > 10")]


@pytest.fixture(autouse=True)
def toy(tmp_path, monkeypatch):
    (tmp_path / "apis").mkdir()
    (tmp_path / "apis" / "toy.py").write_text(TOY)
    monkeypatch.setattr(apis, "__path__", [*apis.__path__, str(tmp_path / "apis")])
    monkeypatch.setenv("TOY_KEY", "a-key")
    providers._providers.cache_clear()
    yield
    providers._providers.cache_clear()
    del sys.modules["rose.providers.apis.toy"], apis.toy


def test_it_scores_a_case(garden):
    report = rose.score(CASES, garden.databases, judge="toy/bear", parameters={"mood": "glad"})
    (result,) = report.results
    assert (result.score, result.ex, result.reason) == (1, 0, "bear is glad with a-key.")
    assert (report.usage.calls, report.usage.input_tokens) == (2, 20)


def test_its_limit_reaches_a_batch_file(garden, tmp_path):
    garden.score(CASES, judge="toy/bear", batch_out=tmp_path / "requests.jsonl")
    assert json.loads((tmp_path / "requests.jsonl").read_text())["body"]["toy_limit"] == 77


def test_messages_name_it_and_its_key(garden, monkeypatch):
    assert "toy" in provider_names() and "toy/MODEL" in model_forms()
    for judge in ("nobody", "other/bear"):
        with pytest.raises(rose.InputError, match="toy/MODEL"):
            garden.score(CASES, judge=judge)
    with pytest.raises(rose.InputError, match="the toy provider has no parameter 'seed'"):
        garden.score(CASES, judge="toy/bear", parameters={"seed": 1})
    monkeypatch.delenv("TOY_KEY")
    with pytest.raises(rose.InputError, match="Set TOY_KEY"):
        garden.score(CASES, judge="toy/bear")
