import pytest

from rose.digests import digest
from rose.errors import InputError
from rose.providers.exchange import Model
from rose.providers.models import parse_model


def test_a_name_may_hold_slashes():
    assert parse_model("compatible/Qwen/Qwen3", {}) == Model("compatible", "Qwen/Qwen3", {"max_output_tokens": 4096})


def test_equal_settings_have_one_digest():
    spelt_out = {"temperature": 0.0, "structured_output": "json_schema", "max_output_tokens": 4096}
    assert digest(parse_model("compatible/m", spelt_out)) == digest(parse_model("compatible/m", {"temperature": 0}))


@pytest.mark.parametrize(
    ("spec", "parameters", "words"),
    [
        ("gpt-5", {}, "openai/MODEL"),
        ("openai/", {}, "openai/MODEL"),
        ("other/m", {}, "openai/MODEL"),
        ("openai/m", {"seed": 1}, "no parameter 'seed'"),
        ("google/m", {"temprature": 1}, "Choose from .*temperature"),
        ("google/m", {"temperature": "hot"}, "must be a number"),
        ("google/m", {"temperature": float("nan")}, "must be a number"),
        ("openai/m", {"max_output_tokens": 0}, "above 0"),
        ("openai/m", {"max_output_tokens": True}, "above 0"),
        ("compatible/m", {"structured_output": "xml"}, "json_schema or json_object"),
        ("compatible/m", {"extra_body": "x"}, "JSON object"),
        ("compatible/m", {"extra_body": {"max_tokens": 99999}}, "may not set max_tokens"),
        ("anthropic/m", {"extra_body": {"output_config": {}}}, "may not set output_config"),
        ("bedrock/amazon.nova-pro-v1:0", {}, "must be a Claude model"),
        ("vertex/m", {"extra_body": {"generationConfig": {"maxOutputTokens": 9}}}, "may not set maxOutputTokens"),
        ("google/m", {"extra_body": {"generationConfig": {"maxOutputTokens": 9}}}, "may not set maxOutputTokens"),
    ],
)
def test_mistakes_are_refused(spec, parameters, words):
    with pytest.raises(InputError, match=words):
        parse_model(spec, parameters)
