"""Lists all that programs may rely on, a line each. Run it to record additions: python tests/promises/surface.py"""

import argparse
import dataclasses
import inspect
import os
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from rose.store.store import Store
from rose_api.cli.parser import build_parser
from rose_api.http.app import create_app
from rose_api.service.service import Service
from rose_api.service.settings import ServiceSettings

RECORD = Path(__file__).with_name("surface.txt")
MODULES = ("rose", "rose.rewards", "rose_api.client")


def surface():
    """A line that starts with `needs` is a demand on callers. Those may go, but never come to what exists."""
    return sorted({*_commands(build_parser(), "rose"), *_python(), *_routes()})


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


def _python():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, owner = getattr(module, name), f"python {module.__name__}.{name}"
            yield owner
            if not (inspect.isclass(value) and issubclass(value, Exception)):
                yield from _parameters(owner, value)
            members = {name: member for name, member in vars(value).items() if not name.startswith("_")}
            fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
            yield from (f"{owner}.{member}" for member in (*members, *fields))
            for member, function in members.items():
                yield from _parameters(f"{owner}.{member}", function) if inspect.isfunction(function) else ()


def _parameters(owner, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        part = f"{each.name} at {position}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
        required = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        yield from _offer(owner, part, required)


def _routes():
    with Store() as store:
        document = create_app(Service(ServiceSettings(), store), SimpleNamespace()).openapi()

    def fields(content):
        schema = next(iter(content.get("content", {}).values()), {}).get("schema", {})
        schema = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)
        return [(name, name in schema.get("required", ())) for name in schema.get("properties", ())]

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
