"""A project's ``rose.toml``, for a way in that is not the command line."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from rose.evaluator import Evaluator
from rose.runs.options import RunOptions
from rose_api.cli.options import limits_from
from rose_api.cli.parser import build_parser

_BESIDE_THE_OPTIONS = ("databases", "dataset", "gold", "system", "sample", "seed")


def project_keywords(flags: Sequence[str] = (), command: str = "score") -> tuple[dict[str, Any], str]:
    """The keywords of `rose.score` that the file and these flags set, and a sentence on what the file gave."""
    arguments = build_parser(lenient=True).parse_args([command, *flags])
    given = vars(arguments) | {"parameters": dict(arguments.param), "limits": limits_from(arguments)}
    usual = RunOptions()
    chosen = {each.name: given.get(each.name) for each in fields(usual)}
    chosen = {name: value for name, value in chosen.items() if value != getattr(usual, name)}
    chosen |= {name: given.get(name) for name in _BESIDE_THE_OPTIONS}
    chosen["field"] = dict(pair.partition("=")[::2] for pair in arguments.field)
    return {name: value for name, value in chosen.items() if value not in (None, [], {})}, arguments.config_note


def with_project(given: Mapping[str, Any], command: str = "score") -> dict[str, Any]:
    """The keywords, laid over what the project's rose.toml gives this command, as flags are."""
    given = {name: value for name, value in given.items() if value is not None}
    # As a flag, another judge also displaces the base URL and the parameters of the file's.
    flags = [f"--judge={given['judge']}"] if "judge" in given else []
    keywords, _ = project_keywords(flags + ["--unset=system"] * (command == "run"), command)
    if "dataset" in given:
        keywords.pop("gold", None)
    merged = {name: {**keywords.get(name, {}), **given[name]} for name in ("field", "parameters") if name in given}
    return keywords | given | merged


def project_evaluator(**given: Any) -> Evaluator:
    """An evaluator with these keywords. With neither `databases` nor `no_execute`, rose.toml gives the others."""
    if given.get("databases") or given.get("no_execute"):
        return Evaluator(**given)
    taken = {*inspect.signature(Evaluator).parameters, *given}
    return Evaluator(**{name: value for name, value in with_project(given).items() if name in taken})
