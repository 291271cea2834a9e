"""The flags of ``rose solve``. Nothing slow may be imported here."""

import argparse
from pathlib import Path

from rose_api.cli.options import add_databases, add_fields, add_run_options, count


def add_solve(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="the questions; any golds are kept from the model")
    add_databases(parser, required=True)
    add_fields(parser)
    add("-k", type=count, default=4, metavar="K", help="plans, and so candidates, a question (default: %(default)s)")
    add("--sql-only", action="store_true", help="let the model write no Python, so that no sandbox is needed")
    add("--out", type=Path, metavar="FILE", help="write the candidates, for rose candidates")
    add_run_options(parser, needs_model=True)
