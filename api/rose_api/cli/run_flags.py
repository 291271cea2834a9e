"""The flags of ``rose run`` and ``rose interact`` that are about the system. Nothing slow may be imported here."""

import argparse
from pathlib import Path

from rose.asking.options import CONCURRENCY, TIMEOUT_SECONDS
from rose.interacting.protocol import PATIENCE
from rose_api.cli.options import AddFlag


def add_system(parser: argparse.ArgumentParser) -> None:
    add = _system(
        parser, "MODULE:FUNCTION|URL", 'is given a question and returns SQL, or {"sql": ..., "response": ...}'
    )
    add("--repeats", type=int, default=1, metavar="N", help="ask each question N times, and list the flaky ones")
    add("--save-answers", type=Path, metavar="FILE", help="write the answers as predictions, for rose score")


def add_conversation(parser: argparse.ArgumentParser) -> None:
    does = 'is given the conversation and returns {"action": ..., "text": ...}. Or a model, as a baseline'
    _system(parser, "MODULE:FUNCTION|URL|PROVIDER/MODEL", does)
    add = parser.add_argument_group("the conversation").add_argument
    meaning = "a fixed protocol with one retry (the default), or free actions under a budget"
    add("--mode", choices=["c-interact", "a-interact"], default="c-interact", help=meaning)
    add("--user", metavar="PROVIDER/MODEL", help="the model that plays the user (default: the judge's)")
    meaning = "questions that the user bears beyond the task's ambiguities (default: %(default)s)"
    add("--patience", type=int, default=PATIENCE, metavar="N", help=meaning)
    add("--no-ask", action="store_true", help="allow no question, to see what asking is worth")


def _system(parser: argparse.ArgumentParser, metavar: str, does: str) -> AddFlag:
    add = parser.add_argument_group("the system").add_argument
    add(
        "--system",
        required=True,
        metavar=metavar,
        help=f"a Python function, plain or async, or an HTTP endpoint. It {does}",
    )
    meaning = f"questions in flight (default: {CONCURRENCY}, or --concurrency if that is less)"
    add("--system-concurrency", type=int, metavar="N", help=meaning)
    meaning = "time for one answer (default: %(default)g)"
    add("--system-timeout", type=float, default=TIMEOUT_SECONDS, metavar="SECONDS", help=meaning)
    add("--fresh", action="store_true", help="ask everything again, even after an unfinished run")
    add("--resume", action="store_true", help="use an unfinished run's answers, even if the system may have changed")
    return add
