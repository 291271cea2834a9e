"""Lists all that programs may rely on, a line each. Run it to record additions: python tests/promises/surface.py"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import os
import tempfile
import typing
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from pydantic import BaseModel

from rose.example import write_example
from rose.store.store import Store
from rose_api.cli import main
from rose_api.cli.parser import build_parser
from rose_api.service.service import Service
from rose_api.service.settings import ServiceSettings
from rose_api.site import create_app

RECORD = Path(__file__).with_name("surface.txt")
MODULES = ("rose", "rose.rewards", "rose_api.client")
# The keys of these are no fields.
BY_DATA = ("by_difficulty", "by_database", "statuses", "tags", "mistakes", "candidates", "models")
COMMANDS = (
    "score cases.json DB",
    "compare score.out --baseline score.out",
    "leaderboard systems --dataset cases.json DB",
    "leaderboard systems --dataset cases.json DB --baseline leaderboard.out",
    "validate cases.json DB --against score.out",
    "judges list",
    "audit cases.json DB",
    "review cases.json 7 accept DB --author ada",
    "publish cases.json --out next.json",
    "candidates cases.json DB",
    "episodes episodes.json DB",
    "interact cases.json DB --no-ask --system builtins:repr",
    "rewards cases.json DB",
)


def surface():
    """A line that starts with `needs` is a demand on callers. Those may go, but never come to what exists."""
    return sorted({*_commands(build_parser(), "rose"), *_printed(), *_python(), *_routes()})


def _commands(parser, name):
    yield f"command {name}"
    positionals = (action for action in parser._actions if not action.option_strings)
    for position, action in enumerate(positionals):
        if isinstance(action, argparse._SubParsersAction):
            for word, command in action.choices.items():
                yield from _commands(command, f"{name} {word}")
        else:
            yield from _offer(f"command {name}", f"argument {position}", action.required, action.choices)
    for action in parser._actions:
        for flag in action.option_strings:
            yield from _offer(f"command {name}", flag, action.required, action.choices)


def _offer(owner, part, required=False, choices=None):
    yield f"{owner} :: {part}"
    yield from (f"{owner} :: {part} = {choice}" for choice in choices or ())
    if required:
        yield f"needs {owner} :: {part}"


def _printed():
    """The fields of each command's --json, on the bundled example."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cases = json.loads(write_example(Path())[0].read_text())
        rollout = {"response": "<schema>{}</schema><answer>SELECT 1</answer>"}
        extra = [case | rollout | {"label": n % 2, "candidates": [case["gold_sql"]]} for n, case in enumerate(cases)]
        task = {"instance_id": "t", "database": "ferries", "query": "One?", "sol_sql": ["SELECT 1"]}
        Path("episodes.json").write_text(json.dumps([task | {"pred_sqls": ["SELECT 1"]}]))
        Path("systems").mkdir()
        for name in ("cases.json", "systems/ours.json"):
            Path(name).write_text(json.dumps(extra))
        for command in COMMANDS:
            name = command.partition(" ")[0]
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                main([*command.replace("DB", "--databases databases").split(), "--json"])
            Path(f"{name}.out").write_text(printed.getvalue())
            yield from _keys(f"json rose {name} :: ", json.loads(printed.getvalue()))


def _keys(path, value):
    for item in value if isinstance(value, list) else ():
        yield from _keys(path, item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield path + key
        if key not in BY_DATA:
            yield from _keys(f"{path}{key}.", item)


def _attributes(owner, hint):
    """The fields of the values that public names give, however deep."""
    if dataclasses.is_dataclass(hint) or (inspect.isclass(hint) and issubclass(hint, BaseModel)):
        names = (
            [each.name for each in dataclasses.fields(hint)] if dataclasses.is_dataclass(hint) else hint.model_fields
        )
        hints = typing.get_type_hints(hint)
        for name in names:
            yield f"{owner}.{name}"
            yield from _attributes(f"{owner}.{name}", hints[name]) if not _is_public(hints[name]) else ()
    for part in typing.get_args(hint):
        yield from _attributes(owner, part) if not _is_public(part) else ()


def _is_public(hint):
    return any(hint is getattr(module, name) for module in map(import_module, MODULES) for name in module.__all__)


def _python():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, owner = getattr(module, name), f"python {module.__name__}.{name}"
            yield owner
            if not (inspect.isclass(value) and issubclass(value, Exception)):
                yield from _parameters(owner, value)
            members = {name: member for name, member in vars(value).items() if not name.startswith("_")}
            yield from (f"{owner}.{member}" for member in members)
            yield from _attributes(owner, value)
            for member, function in members.items():
                if inspect.isfunction(function):
                    yield from _parameters(f"{owner}.{member}", function)
                    yield from _attributes(f"{owner}.{member}()", typing.get_type_hints(function).get("return"))


def _parameters(owner, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        part = f"{each.name} at {position}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
        required = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        yield from _offer(owner, part, required)


def _routes():
    with Store() as store:
        document = create_app(Service(ServiceSettings(), store), SimpleNamespace()).openapi()

    def fields(content):
        return list(within(next(iter(content.get("content", {}).values()), {}).get("schema", {})))

    def within(schema, path="", needed=True):
        """Each field by its path, and whether a caller must send it."""
        schema = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)
        for name, inner in schema.get("properties", {}).items():
            yield path + name, needed and name in schema.get("required", ())
            yield from within(inner, f"{path}{name}.", needed and name in schema.get("required", ()))
        for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
            yield from within(inner, path, needed) if isinstance(inner, dict) else ()

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (owner := f"route {method.upper()} {path}")
            for each in operation.get("parameters", ()):
                yield from _offer(owner, f"{each['in']} {each['name']}", each["required"])
            for name, required in fields(operation.get("requestBody", {})):
                yield from _offer(owner, f"takes {name}", required)
            for status, response in operation["responses"].items():
                yield from (f"{owner} :: gives {status} {name}" for name, _ in fields(response) if status[0] == "2")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ROSE_HOME"]:
        RECORD.write_text("\n".join(surface()) + "\n")
