"""The flags of ``rose run`` that are about the system. Nothing slow may be imported here."""

import argparse
from pathlib import Path

from rose.asking.options import CONCURRENCY, TIMEOUT_SECONDS


def add_system(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the system").add_argument
    add(
        "--system",
        required=True,
        metavar="MODULE:FUNCTION|URL",
        help="a Python function, plain or async, or an HTTP endpoint. It is given a question and returns SQL, or "
        '{"sql": ..., "response": ...}',
    )
    meaning = f"questions in flight (default: {CONCURRENCY}, or --concurrency if that is less)"
    add("--system-concurrency", type=int, metavar="N", help=meaning)
    meaning = "time for one answer (default: %(default)g)"
    add("--system-timeout", type=float, default=TIMEOUT_SECONDS, metavar="SECONDS", help=meaning)
    add("--repeats", type=int, default=1, metavar="N", help="ask each question N times, and list the flaky ones")
    add("--save-answers", type=Path, metavar="FILE", help="write the answers as predictions, for rose score")
    add("--fresh", action="store_true", help="ask everything again, even after an unfinished run")
    add("--resume", action="store_true", help="use an unfinished run's answers, even if the system may have changed")
