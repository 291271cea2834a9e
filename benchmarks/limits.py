"""Tries each default limit just below and just above, with every process capped at 3 GiB of memory.

    python benchmarks/limits.py [NAME ...]

Exits with 1 if anything below a limit is refused, or anything above one is not.
"""

import json
import resource
import sys
import tempfile
from pathlib import Path

from measuring import Peak, distinct_cases, rose

from rose import Limits
from support.deployment import Deployment
from support.scenes import ENDLESS, PLANTS, Scene, counting, record

CAP_BYTES = 3 << 30
LIMITS, REQUEST_BYTES = Limits(), 256_000_000
NAMES = "SELECT name FROM plant"


def scored(scene, sql, gold=NAMES):
    """Whether the query was let through, seconds, peak memory, and the reason given."""
    seconds, peak, out = rose(scene.folder, "score", *scene.arguments([record(sql, gold)]), "--json")
    (result,) = json.loads(out)["results"]
    return result["status"] == "ok", seconds, peak, result["reason"]


def sql(scene):
    return [scored(scene, f"{NAMES} --".ljust(LIMITS.sql_bytes + extra, "x")) for extra in (0, 1)]


def rows(scene):
    return [
        scored(scene, counting(LIMITS.result_rows + extra), counting(LIMITS.result_rows, "i + 0")) for extra in (0, 1)
    ]


def memory(scene):
    held = "SELECT length(randomblob({0})), length(randomblob({0} + 1))"
    return [scored(scene, held.format((LIMITS.memory_mib + extra) << 19)) for extra in (-32, 1)]


def seconds(scene):
    """A query cannot be made to take an exact time, so the one below is sized to about four fifths of the limit."""
    steps = 20_000_000
    a_step = (scored(scene, counting(steps, "count(*)"))[1] - scored(scene, NAMES)[1]) / steps
    return [scored(scene, counting(int(0.8 * LIMITS.timeout_seconds / a_step), "count(*)")), scored(scene, ENDLESS)]


def cases(scene):
    def run(count):
        took, peak, out = rose(scene.folder, "score", *scene.arguments(distinct_cases(count)), "--json", codes=(0, 2))
        done = json.loads(out)["summary"]["scored"] if out.startswith("{") else 0
        return done == count, took, peak, f"{done:,} scored" if done else out.strip()

    return [run(LIMITS.run_cases), run(LIMITS.run_cases + 1)]


def request(scene):
    """The body is real cases, each with a long document, and not padding."""
    many = [case | {"documents": ["x" * 10_000]} for case in distinct_cases(25_000)]

    def post(size):
        body = json.dumps({"cases": many}).ljust(size).encode()
        assert len(body) == size
        with Peak(service.server.pid) as peak:
            response = service.admin.post("/v1/runs", content=body, headers={"content-type": "application/json"})
        said = response.json().get("detail", "accepted")
        return response.is_success, response.elapsed.total_seconds(), peak.mb, f"{response.status_code} {said}"

    with Deployment(scene.folder, "--databases", scene.databases) as service:
        return [post(REQUEST_BYTES + 1), post(REQUEST_BYTES)][::-1]


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    trials, sound = {each.__name__: each for each in (sql, rows, memory, seconds, cases, request)}, True
    for name in sys.argv[1:] or trials:
        with tempfile.TemporaryDirectory() as folder:
            outcomes = trials[name](Scene(Path(folder), PLANTS))
        for side, (passed, took, peak, said) in zip(("below", "above"), outcomes, strict=True):
            sound &= passed == (side == "below")
            print(
                f"{name}, {side}: {'passes' if passed else 'refused'} in {took:.1f} s, {peak:,.0f} MB. {said}",
                flush=True,
            )
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
