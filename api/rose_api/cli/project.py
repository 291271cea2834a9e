"""A project's ``rose.toml``, for a way in that is not the command line."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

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
