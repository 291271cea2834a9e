"""Turns ``provider/name`` and its parameters into a `Model`, refusing mistakes before any call."""

from collections.abc import Mapping
from typing import Any

from rose.errors import InputError
from rose.providers import find_provider, model_forms, provider_names
from rose.providers.exchange import Model

# Overriding these would void the spending cap or the record of what was asked.
_RESERVED_FIELDS = frozenset(
    {"model", "messages", "input", "instructions", "stream", "n"}
    | {"max_tokens", "max_completion_tokens", "max_output_tokens"}
)


def parse_model(spec: str, parameters: Mapping[str, Any]) -> Model:
    """Reads a name such as ``openai/gpt-5`` or ``compatible/Qwen/Qwen3-32B``."""
    prefix, _, name = spec.partition("/")
    if prefix not in provider_names() or not name or name != name.strip():
        known = prefix in provider_names() or not name
        problem = f"{spec!r} does not name a model" + ("" if known else f": there is no provider {prefix!r}")
        raise InputError(problem, mend=f"Write {model_forms()}.")
    provider = find_provider(prefix)
    if provider.names and not provider.names.accepts(name):
        raise InputError(f"a {prefix} model must be {provider.names.expected}, not {name!r}", source="--judge")
    settings: dict[str, Any] = {"max_output_tokens": provider.output_limit}
    for key, value in parameters.items():
        if (parameter := provider.parameters.get(key)) is None:
            mend = f"Choose from {', '.join(sorted(provider.parameters))}."
            raise InputError(f"the {prefix} provider has no parameter {key!r}", source="--param", mend=mend)
        if not parameter.accepts(value):
            raise InputError(f"{key} must be {parameter.expected}, not {value!r}", source="--param")
        if (normal := parameter.normalise(value)) is not None:
            settings[key] = normal
    body = settings.get("extra_body", {})
    nested = body.get(provider.settings_field)
    given = {*body, *(nested if isinstance(nested, dict) else ())}
    if clashes := sorted(given & {*_RESERVED_FIELDS, *provider.reserved_fields}):
        mend = "To limit the length of replies, set max_output_tokens."
        raise InputError(f"extra_body may not set {', '.join(clashes)}", source="--param", mend=mend)
    return Model(prefix, name, dict(sorted(settings.items())))


def output_limit(model: Model) -> int:
    """The most tokens that one reply may use, reasoning included."""
    return int(model.parameters.get("max_output_tokens", find_provider(model.provider).output_limit))


def chosen(model: Model, *names: str) -> dict[str, Any]:
    """Those of the named parameters that are set."""
    return {name: model.parameters[name] for name in names if name in model.parameters}
