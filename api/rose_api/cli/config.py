"""``rose.toml``: a project's flags, written down. Its keys and their types come from the commands' own flags."""

import argparse
import difflib
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.formats.text import read_text
from rose.runs.options import read_now
from rose_api.cli.config_safety import check_no_secret, check_unnamed

NAME = "rose.toml"
_OWN_FLAGS = ("help", "config", "no-config", "unset")
_OF_A_JUDGE = {"judge", "param", "base-url", "price"}
_SOURCES = {"databases", "server", "no-execute", "verdicts"}
# A key that is given anew takes the place of these too, since they belong to what it replaces.
_DISPLACED = {
    **dict.fromkeys(_SOURCES, _SOURCES),
    "databases": _SOURCES | {"schema", "dialect"},
    "dataset": {"gold"},
}

Commands = Mapping[str, argparse.ArgumentParser]
Values = dict[str, Any]  # by key, what the flag of that name would have given


@dataclass(frozen=True)
class Variable:
    """A URL that is kept in the environment. It is looked up only if it is used."""

    name: str


@dataclass(frozen=True)
class Settings:
    """What a command takes from the file."""

    values: dict[str, Any] = field(default_factory=dict)  # by the names of the parsed arguments
    note: str = ""  # which tells the user so
    folder: Path = Path()


def find_config() -> Path | None:
    """The file in this folder or, inside a Git repository, the nearest one on the way to its top."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return next((Path(os.path.relpath(each / NAME)) for each in folders[: top + 1] if (each / NAME).is_file()), None)


def flags_of(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    """By key. A dataset that is a command's only positional argument counts as a flag."""
    flags = {action.option_strings[-1].lstrip("-"): action for action in parser._actions if action.option_strings}
    positional = [action for action in parser._actions if not action.option_strings]
    if [action.dest for action in positional] == ["dataset"]:
        flags["dataset"] = positional[0]
    return {key: action for key, action in flags.items() if key not in _OWN_FLAGS}


def settings_for(command: str, commands: Commands, given: argparse.Namespace) -> Settings:
    """`given` has the command line's arguments, and None for each that it lacks."""
    named = given.config or os.environ.get("ROSE_CONFIG")
    path = None if given.no_config else Path(named) if named else find_config()
    flags = flags_of(commands[command])
    unset = {_key(name, flags, "--unset") for name in given.unset or ()}
    if not path:
        return Settings()
    shared, tables = _read(path, command, commands)
    typed = {key: value for key, flag in flags.items() if (value := getattr(given, flag.dest)) is not None}
    table = tables.get(command, {})
    if "judge" in table and "judge" in typed and typed["judge"] == shared.get("judge"):
        table = _without(table, _displaced(table, typed))
    chosen = _overlaid({key: value for key, value in shared.items() if key in flags}, table)
    if "judge" in unset:
        unset |= _displaced(chosen, {"judge": "offline"})
    chosen = _overlaid(_without(chosen, unset), typed)
    used = {key: value for key, value in chosen.items() if value != typed.get(key) and value is not False}
    if not named:
        check_unnamed(used, path)
    note = f"Using {path}: {', '.join(used)}." if used else ""
    if command != "rule" and "rulings" in used and not used["rulings"].exists() and used["rulings"].parent.is_dir():
        note += f" There are no rulings yet: {used.pop('rulings')} does not exist."
    values = {flags[key].dest: _looked_up(value, path, key) for key, value in used.items()}
    return Settings(values, note, path.parent)


def _displaced(lower: Values, upper: Values) -> set[str]:
    anew = {key for key, value in upper.items() if value is not False and value != lower.get(key)}
    displaced = {other for key in anew for other in _DISPLACED.get(key, ())}
    if "judge" in anew and "judge" in lower:
        displaced |= _OF_A_JUDGE
    if "judge" in anew and "/" not in upper["judge"]:  # the offline judge and a registered one are complete
        displaced |= {*_OF_A_JUDGE, "house-rule", *["save-rulings"] * (upper["judge"] == "offline")}
    return displaced


def _without(values: Values, keys: Collection[str]) -> Values:
    return {key: value for key, value in values.items() if key not in keys}


def _overlaid(lower: Values, upper: Values) -> Values:
    """A list is replaced, and NAME=VALUE pairs are replaced by name."""
    values = _without(lower, _displaced(lower, upper))
    for key, value in upper.items():
        names = {_name(pair) for pair in value} if key in ("field", "param") else None
        kept = [pair for pair in values.get(key, ()) if _name(pair) not in names] if names else None
        values[key] = kept + value if kept else value
    return values


def _name(pair: str | tuple[str, object]) -> str:
    return pair.partition("=")[0] if isinstance(pair, str) else pair[0]


def _looked_up(value: object, path: Path, key: str) -> object:
    if not isinstance(value, Variable):
        return value
    # Anything but a URL might be a key, which a later message would quote.
    if "://" not in (url := os.environ.get(value.name, "").strip()):
        problem = f"the variable {value.name} {'holds no URL' if url else 'is not set'}"
        raise InputError(problem, source=path, record=key, mend=f"Set it to the URL, or give --{key}.")
    return url


def _read(path: Path, command: str, commands: Commands) -> tuple[Values, dict[str, Values]]:
    """The keys at the top, and each command's table. All are checked, whichever command is run."""
    try:
        document = tomllib.loads(read_text(path, may_be_empty=True))
    except tomllib.TOMLDecodeError as error:
        mend = "Put text in straight quotes, and a path with backslashes in single ones."
        raise InputError(f"this is not TOML: {error}", source=path, mend=mend) from None
    check_no_secret(document, path)
    flags = {name: flags_of(parser) for name, parser in commands.items()}
    every = {key: flag for name in (*flags, command) for key, flag in flags[name].items()}
    names = [name for name in commands if isinstance(document.get(name), dict)]
    tables = {name: _values(document.pop(name), flags[name], path, f"{name}.") for name in names}
    return _values(document, every, path, "", commands), tables


def _values(
    table: Mapping[str, Any], flags: Mapping[str, argparse.Action], path: Path, prefix: str, others: Iterable[str] = ()
) -> Values:
    values: Values = {}
    for name, value in table.items():
        key = _key(name, flags, path, prefix, list(others) if isinstance(value, dict) else ())
        if key in values:
            raise InputError(f"{key} is set twice", source=path, record=prefix + name, mend="Keep one of them.")
        try:
            values[key] = _value(flags[key], value, path.parent)
        except (argparse.ArgumentTypeError, InputError) as error:
            problem = error.problem if isinstance(error, InputError) else str(error)
            raise InputError(problem, source=path, record=prefix + name) from None
    return values


def _key(
    name: str, flags: Mapping[str, argparse.Action], source: object, prefix: str = "", others: Collection[str] = ()
) -> str:
    """A key may have underscores, as in Python, and that of a flag which can be repeated may be plural."""
    key = name.replace("_", "-")
    for spelling in (key, key.removesuffix("s")):
        if spelling in flags and (spelling == key or _repeats(flags[spelling])):
            return spelling
    nearest = difflib.get_close_matches(key.lower(), [*flags, *others], 1, 0.6)
    mend = f"Is {nearest[0]} meant?" if nearest else f"The keys are the flags of `rose {prefix[:-1] or 'COMMAND'}`."
    raise InputError(f"unknown key {prefix + name!r}", source=source, mend=mend)


def _repeats(flag: argparse.Action) -> bool:
    return isinstance(flag, argparse._AppendAction)


def _value(flag: argparse.Action, value: Any, folder: Path) -> object:
    form = str(flag.metavar or "")
    if flag.nargs == 0:
        return _expect(value, bool, "true or false, with no quotes")
    if _repeats(flag) and form.startswith("NAME="):
        return list(_pairs(flag, _expect(value, dict, f"a table of {form.replace('=', ' = ')}")))
    if _repeats(flag):
        return [_one(flag, each, folder) for each in _expect(value, list, "a list, in square brackets")]
    if "URL" in form and isinstance(value, dict) and list(value) == ["env"]:
        return Variable(_expect(value["env"], str, "the name of a variable"))
    if "," in form and isinstance(value, list):
        return _one(flag, ",".join(map(str, value)), folder)
    return _one(flag, value, folder)


def _pairs(flag: argparse.Action, table: Mapping[str, Any]) -> Iterator[object]:
    for name, value in table.items():
        if flag.dest == "field":
            from rose.formats.reading import Reading  # this loads sqlglot

            Reading.of({name: _expect(value, str, f"a table of column names in quotes, which {name} is not")})
            yield f"{name}={value}"
        else:
            yield name, _expect(value, str | int | float | list | dict, f"a table of JSON values, which {name} is not")


def _one(flag: argparse.Action, value: Any, folder: Path) -> object:
    form = str(flag.metavar or "")
    if form == "DATE":
        return read_now(_expect(value, str | date, "a date")).isoformat()
    if flag.type in (None, str, Path):
        if not _expect(value, str, "text in quotes").strip() or "\0" in value:
            raise argparse.ArgumentTypeError("is empty or unreadable")
        if flag.choices and value not in flag.choices:
            raise argparse.ArgumentTypeError(f"{value!r} is none of {', '.join(flag.choices)}")
        is_place = flag.type is Path or ("DIR" in form and "://" not in value)
        if is_place or ("FILE" in form and "://" not in value and (folder / value).is_file()):
            place = folder / os.path.expanduser(value)  # noqa: PTH111 - pathlib raises for an unknown user
            return place if flag.type else str(place)
        return re.sub(r"^duckdb:///(?![/:])", lambda scheme: f"{scheme[0]}{folder}/", value)
    assert callable(flag.type)
    try:
        parsed = flag.type(str(value))
    except ValueError:
        parsed = None
    is_number = isinstance(parsed, int | float) and not str(value).endswith("%")
    if parsed is None or (is_number and isinstance(value, str)):
        raise argparse.ArgumentTypeError(
            f"must be a {'whole ' * (form == 'N' or flag.type is int)}number, with no quotes"
        )
    return parsed


def _expect(value: Any, kind: Any, description: str) -> Any:
    if not isinstance(value, kind):
        raise argparse.ArgumentTypeError(f"must be {description}")
    return value
