"""ROSE as an assertion of promptfoo. `python -m rose_api.adapters.promptfoo rose.cjs` writes the file that it loads.

promptfoo starts Python anew for each Python assertion. So that file keeps one process of this module, and the two
exchange lines of JSON. Users keep their copies of it, so those lines may gain fields but never lose one.
"""

import argparse
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from rose.errors import RoseError, bug_report
from rose_api.adapters._grader import Grader, explanation

__all__: list[str] = []
_THREADS = 64  # promptfoo's own concurrency decides how many are used


def _serve() -> None:
    project_grader, lock = cache(lambda: Grader(None, {})), threading.Lock()

    def answer(request: dict[str, Any]) -> None:
        try:
            with lock:
                grader = project_grader()
            reply = _graded(grader, request)
        except Exception as error:
            reply = {"error": str(error) if isinstance(error, RoseError) else bug_report(error)}
        with lock:
            print(json.dumps({"id": request["id"], **reply}), flush=True)

    with ThreadPoolExecutor(_THREADS) as threads:
        for line in sys.stdin.buffer:
            threads.submit(answer, json.loads(line))


def _graded(grader: Grader, request: dict[str, Any]) -> dict[str, Any]:
    result = grader.score(grader.case(request["vars"], request.get("output")))
    if result.score is None:
        return {"error": explanation(result)}
    verdict = {"pass": bool(result.score), "score": result.score, "reason": explanation(result)}
    return {"result": verdict | {"namedScores": {"ROSE": result.score}, "metadata": grader.details(result)}}


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rose_api.adapters.promptfoo")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("file", nargs="?", type=Path, help="where to write the file that promptfoo loads: rose.cjs")
    task.add_argument("--serve", action="store_true", help="answer that file's requests")
    arguments = parser.parse_args()
    if arguments.serve:
        return _serve()
    if arguments.file.suffix != ".cjs":
        parser.error("the file's name must end in .cjs")
    try:
        arguments.file.write_bytes(files("rose_api.adapters").joinpath("promptfoo.cjs").read_bytes())
    except OSError as error:
        parser.error(f"cannot write {arguments.file}: {error.strerror}")
    return print(f"Wrote {arguments.file}.")


if __name__ == "__main__":
    _main()
