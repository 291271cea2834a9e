"""Every command and flag. Nothing slow may be imported here."""

import argparse
from pathlib import Path

from rose import __version__
from rose_api.cli.options import add_json, add_run_options, percent

_EXIT_CODES = "exit codes: 0 done, 1 a threshold or gate failed, 2 bad input, 3 some cases unscored"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rose",
        description="Tells whether text-to-SQL predictions answer the user's question. New here? Try `rose demo`.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"rose {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_arguments) in _COMMANDS.items():
        description = summary[0].upper() + summary[1:] + "."
        add_arguments(commands.add_parser(name, help=summary, description=description, epilog=_EXIT_CODES))
    return parser


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="keep the example's files here, to try other commands")
    add_json(parser)


def _score(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", type=Path, help="cases as JSON, JSON Lines or CSV, or a BIRD or Spider prediction file")
    add("--databases", type=Path, required=True, metavar="DIR", help="holds <db>/<db>.sqlite or <db>.sqlite")
    add("--dataset", type=Path, metavar="FILE", help="the questions and golds, such as dev.json")
    add("--gold", type=Path, metavar="FILE", help="a file of SQL<tab>db_id lines that replaces the dataset's golds")
    add("--fail-under", type=percent, metavar="PERCENT", help="exit with 1 if ROSE is below this, from 0 to 100")
    add("--show", type=int, default=10, metavar="N", help="cases to list in each section (default: 10)")
    add_json(parser)
    add_run_options(parser)


_COMMANDS = {
    "demo": ("score a bundled example, with no key and no server", _demo),
    "score": ("score predictions, with EX beside", _score),
}
