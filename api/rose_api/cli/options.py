"""The flags that several commands share."""

import argparse
import json
import math
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from rose.engines import engine_names
from rose.limits import Limits
from rose.providers import model_forms
from rose.runs.options import CONCURRENCY, RunOptions, check_writable

_LIMIT_FLAGS = {
    "timeout_seconds": ("--timeout", "SECONDS", "time for one query"),
    "memory_mib": ("--max-memory", "MIB", "memory for one query"),
    "sql_bytes": ("--max-sql", "BYTES", "length of one query"),
    "result_rows": ("--max-rows", "N", "rows in one result"),
    "run_cases": ("--max-cases", "N", "cases in one run"),
}


AddFlag = Callable[..., object]  # the `add_argument` of a parser or of a group


def add_json(parser: argparse.ArgumentParser, default: object = False) -> None:
    parser.add_argument("--json", action="store_true", default=default, help="print one JSON object on standard output")


def add_config(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rose.toml", "Any flag can be kept in this file. A flag overrides it.").add_argument
    add("--config", type=Path, metavar="FILE", help="use this file, and trust the addresses in it")
    add("--no-config", action="store_true", help="use no such file")
    add("--unset", action="append", metavar="KEY", help="ignore this key of the file; may be repeated")


def add_outputs(parser: argparse.ArgumentParser, *formats: str) -> None:
    names = {"csv": "CSV", "markdown": "Markdown", "junit": "JUnit XML", "html": "one self-contained page"}
    for name in formats:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"also write the report as {names[name]}")


def add_databases(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    meaning = "a folder of SQLite, DuckDB, CSV or Parquet files, one such file, or the URL of "
    meaning += ", ".join(engine_names(by_url=True))
    parser.add_argument("--databases", required=required, metavar="DIR|URL", help=meaning)


def add_gold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gold", type=Path, metavar="FILE", help="SQL<tab>db_id lines that replace the dataset's golds"
    )


def add_fields(parser: argparse.ArgumentParser) -> None:
    meaning = "read a case's field from another column, such as db_id=db_name; may be repeated"
    parser.add_argument("--field", action="append", default=[], metavar="NAME=COLUMN", help=meaning)


def add_recorded(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with no database").add_argument
    add("--no-execute", action="store_true", help="run no SQL: judge by each case's predicted_result and gold_result")
    add("--schema", type=Path, metavar="FILE", help="CREATE statements with comments, or a folder of <db>.sql")
    add("--dialect", metavar="NAME", help="of the SQL, such as postgres, snowflake or oracle (default: standard SQL)")


def add_logs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("samples and new datasets").add_argument
    add("--sample", type=_positive(int), metavar="N", help="estimate the score from this many cases, drawn at random")
    add("--seed", type=count, metavar="N", help="for --sample (default: 0)")
    add(
        "--save-dataset", type=Path, metavar="FILE", help="write the passed cases as a dataset, with their SQL as golds"
    )


def add_allow_unscored(parser: argparse.ArgumentParser) -> None:
    meaning = "do not exit with 3 for up to this many unscored cases"
    parser.add_argument("--allow-unscored", type=count, default=0, metavar="N", help=meaning)


def add_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--show", type=count, default=10, metavar="N", help="cases to list a section (default: 10)")


def add_model_options(add: AddFlag) -> None:
    add(
        "--param",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a model parameter, such as reasoning_effort=high; may be repeated",
    )
    add(
        "--house-rule",
        dest="house_rules",
        action="append",
        default=[],
        metavar="TEXT",
        help="a short rule for a model judge, such as 'test accounts never count'; may be repeated",
    )
    add("--base-url", metavar="URL", help="the provider's address, for a gateway or your own server")
    add("--price", type=_price, metavar="IN,OUT", help="US dollars a million input and output tokens")


def _add_judge(add: AddFlag, *, needs_model: bool = False) -> None:
    if needs_model:
        add("--model", "--judge", dest="judge", metavar="NAME", help=f"a registered name, {model_forms()}")
    else:
        add(
            "--judge",
            metavar="NAME",
            help=f"offline, a registered name, {model_forms()} "
            "(default: the official judge, which is offline on a new install)",
        )
    add_model_options(add)
    add(
        "--concurrency",
        type=_positive(int),
        default=CONCURRENCY,
        metavar="N",
        help="calls in flight (default: %(default)s)",
    )


def or_from_environment(add: AddFlag) -> AddFlag:
    """Adds flags whose default comes from a variable, as ROSE_MAX_REQUEST is for --max-request."""

    def add_flag(flag: str, **settings: Any) -> None:
        value = os.environ.get("ROSE" + flag[1:].replace("-", "_").upper())
        if value and settings.get("action") == "store_true":
            settings["default"] = value.lower() not in ("0", "false", "no")
        elif value and "action" not in settings:
            settings["default"] = value  # argparse converts and checks a default that is text
        add(flag, **settings)

    return add_flag


def add_daemon_options(parser: argparse.ArgumentParser) -> None:
    add = or_from_environment(parser.add_argument)
    add("--databases", type=Path, metavar="DIR", help="databases to offer beside the uploaded ones")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--max-request", type=_positive(float), default=256, metavar="MB", help="a body's size (default: %(default)s)")
    add("--max-unpacked", type=_positive(float), default=8000, metavar="MB", help="an archive's (default: %(default)s)")
    add(
        "--guest-requests",
        type=_positive(int),
        default=120,
        metavar="N",
        help="pages a minute from one address with no key (default: %(default)s)",
    )
    add(
        "--lease",
        type=_positive(float),
        default=30,
        metavar="SECONDS",
        help="until a dead worker's cases are taken over (default: %(default)s)",
    )
    add(
        "--grace",
        type=_positive(float),
        default=20,
        metavar="SECONDS",
        help="for work in hand at shutdown (default: %(default)s)",
    )
    _add_judge(add := or_from_environment(parser.add_argument_group("judge").add_argument))
    add("--calls-per-minute", type=_positive(int), metavar="N", help="to each provider, by all workers together")
    _add_limits(or_from_environment(parser.add_argument_group("execution").add_argument))
    parser.epilog = (
        "An option that cannot be repeated can be set in the environment: --max-request is ROSE_MAX_REQUEST."
    )


def add_run_options(parser: argparse.ArgumentParser, *, needs_model: bool = False) -> None:
    add_show(parser)
    add_json(parser)
    _add_judge(parser.add_argument_group("judge").add_argument, needs_model=needs_model)
    add = parser.add_argument_group("run").add_argument
    for option in fields(RunOptions):
        if option.metadata:
            add(f"--{option.name.replace('_', '-')}", **option.metadata)
    _add_limits(parser.add_argument_group("execution").add_argument)


def _add_limits(add: AddFlag) -> None:
    for name, (flag, metavar, meaning) in _LIMIT_FLAGS.items():
        default = getattr(Limits(), name)
        text = f"{meaning} (default: {default:,.0f})"
        add(flag, dest=name, type=type(default), default=default, metavar=metavar, help=text)
    add("--no-values", action="store_true", help="show a model no value from the database's rows")
    add("--allow-privileged", action="store_true", help="accept a database role that can do more than read")


def limits_from(arguments: argparse.Namespace) -> Limits:
    given = {name: getattr(arguments, name) for name in (*_LIMIT_FLAGS, "no_values")}
    return Limits(**{name: value for name, value in given.items() if value is not None})


def options_from(arguments: argparse.Namespace) -> RunOptions:
    if arguments.batch_out:
        check_output(arguments, "batch_out")
    return RunOptions.of(vars(arguments) | {"parameters": dict(arguments.param), "limits": limits_from(arguments)})


def check_output(arguments: argparse.Namespace, name: str) -> None:
    """An output file must be writable, and none of the command's other files."""
    others = [value for key, value in vars(arguments).items() if key != name and isinstance(value, Path)]
    check_writable(getattr(arguments, name), *others)


def percent(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 100")
    if 0 < value < 1 and not text.endswith("%"):  # a gate that nearly nothing could fail
        raise argparse.ArgumentTypeError(f"scores run from 0 to 100; write {100 * value:g}, or {text}% if meant")
    return value


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return number


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _price(text: str) -> tuple[float, float]:
    try:
        read, written = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not two numbers, such as 1.25,10") from None
    return read, written
