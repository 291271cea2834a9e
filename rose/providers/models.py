"""Turns ``provider/name`` and its parameters into a `Model`, refusing mistakes before any call."""

from collections.abc import Callable, Mapping
from typing import Any

from rose.errors import InputError
from rose.providers.requests import Model

_COMMON = ("max_output_tokens", "temperature", "top_p", "reasoning_effort", "extra_body")
PARAMETERS = {
    "openai": (*_COMMON, "verbosity"),
    "google": (*_COMMON, "seed", "thinking_budget"),
    "compatible": (*_COMMON, "seed", "structured_output"),
}
# Local servers often have a small context, which must hold the prompt as well.
_OUTPUT_LIMITS = {"openai": 8192, "google": 8192, "compatible": 4096}
# Overriding these would void the spending cap or the record of what was asked.
_OWN_FIELDS = frozenset(
    {"model", "messages", "input", "instructions", "contents", "stream", "n"}
    | {"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "candidateCount"}
)

_Rule = tuple[str, Callable[[Any], bool]]
_WORD: _Rule = ("a word such as low or high", lambda value: isinstance(value, str) and value.isalpha())
_INTEGER: _Rule = ("a whole number", lambda value: type(value) is int)
_NUMBER: _Rule = ("a number from 0 up", lambda value: type(value) in (int, float) and 0 <= value < 1e6)
_RULES: dict[str, _Rule] = {
    "max_output_tokens": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    "temperature": _NUMBER,
    "top_p": _NUMBER,
    "reasoning_effort": _WORD,
    "verbosity": _WORD,
    "seed": _INTEGER,
    "thinking_budget": _INTEGER,
    "structured_output": ("json_schema or json_object", ("json_schema", "json_object").__contains__),
    "extra_body": ("a JSON object", lambda value: isinstance(value, dict)),
}


def parse_model(spec: str, parameters: Mapping[str, Any]) -> Model:
    """Reads a name such as ``openai/gpt-5`` or ``compatible/Qwen/Qwen3-32B``."""
    provider, _, name = spec.partition("/")
    if provider not in PARAMETERS or not name or name != name.strip():
        known = provider in PARAMETERS or not name
        problem = f"{spec!r} does not name a model" + ("" if known else f": there is no provider {provider!r}")
        raise InputError(problem, mend="Write openai/MODEL, google/MODEL or, for any other server, compatible/MODEL.")
    settled: dict[str, Any] = {"max_output_tokens": _OUTPUT_LIMITS[provider]}
    for parameter, value in parameters.items():
        _check(provider, parameter, value)
        # Parameters are part of each request's key, so equal settings need one spelling.
        if (parameter, value) != ("structured_output", "json_schema"):
            settled[parameter] = float(value) if _RULES[parameter] is _NUMBER else value
    return Model(provider, name, dict(sorted(settled.items())))


def output_limit(model: Model) -> int:
    """The most tokens that one reply may use, reasoning included."""
    return int(model.parameters.get("max_output_tokens", _OUTPUT_LIMITS[model.provider]))


def chosen(model: Model, *names: str) -> dict[str, Any]:
    """Those of the named parameters that are set."""
    return {name: model.parameters[name] for name in names if name in model.parameters}


def _check(provider: str, parameter: str, value: Any) -> None:
    if parameter not in PARAMETERS[provider]:
        raise InputError(
            f"the {provider} provider has no parameter {parameter!r}",
            source="--param",
            mend=f"Choose from {', '.join(sorted(PARAMETERS[provider]))}.",
        )
    expected, accepts = _RULES[parameter]
    if not accepts(value):
        raise InputError(f"{parameter} must be {expected}, not {value!r}", source="--param")
    if parameter == "extra_body":
        _check_extra_body(value)


def _check_extra_body(body: dict[str, Any]) -> None:
    nested = body.get("generationConfig")  # where Gemini keeps its limits
    if clashes := sorted(_OWN_FIELDS & {*body, *(nested if isinstance(nested, dict) else ())}):
        raise InputError(
            f"extra_body may not set {', '.join(clashes)}",
            source="--param",
            mend="To limit the length of replies, set max_output_tokens.",
        )
