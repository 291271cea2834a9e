"""ROSE's speed, each figure a ratio to a baseline that is measured in the same run.

    python benchmarks/speed.py DATA_FOLDER [NAME ...]

It needs the `test` extra, and for `workers` and `requests` PostgreSQL and Redis. The model is a script on loopback.
"""

import json
import math
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from measuring import distinct_cases, rose, timed

from rose import Table
from rose.analysis.comparison import same_rows
from rose.formats.submission import read_submission
from rose.rewards import Rewarder
from rose_api.client import Client
from support.deployment import ADMIN_KEY, Deployment
from support.model_server import Answer, ModelServer
from support.scenes import COMMAND, PLANTS, Scene, model_flags, passing, record
from support.servers import PostgresServer, RedisServer

LATENCY_SECONDS = 5


def show(work, measured, baseline, target, unit="s"):
    print(f"{work}: {measured:.2f} {unit} / {baseline:.2f} {unit} = {measured / baseline:.2f} ({target})", flush=True)


def slow(call):
    return Answer(passing(call), delay=LATENCY_SECONDS)


def spider(data):
    return data / "formats/spider/dev_pred_dail_sql_gpt4.txt", data / "formats/spider/dev.json"


def rank_mini_dev(data, home):
    flags = "--dataset", data / "minidev/questions.json", "--databases", data / "databases", "--timeout", 2
    return rose(home, "leaderboard", data / "minidev/submissions", *flags)[0]


def rescore(data, scratch):
    def plain_loop():
        for file in (data / "minidev/submissions").iterdir():
            for case in json.loads(file.read_text()):
                path = data / "databases" / case["db_id"] / f"{case['db_id']}.sqlite"
                with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
                    for sql in (case["predicted_sql"], case["gold_sql"]):
                        deadline = time.monotonic() + 2
                        connection.set_progress_handler(lambda end=deadline: time.monotonic() > end, 10_000)
                        with suppress(sqlite3.Error, TypeError):
                            set(connection.execute(sql))

    cold, stored = (rank_mini_dev(data, scratch) for _ in range(2))
    show("Cold offline re-score / plain loop", cold, timed(plain_loop), "at most 0.5")
    show("Stored / cold", stored, cold, "at most 0.15")


def hogs(data, scratch):
    """Whether a run stores the same results while other processes keep every core busy."""

    def stored(home):
        seconds = rank_mini_dev(data, home)
        with closing(sqlite3.connect(home / "store.sqlite")) as connection:
            return seconds, dict(connection.execute("SELECT key, result FROM results"))

    calm_seconds, calm = stored(scratch / "calm")
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        seconds, hogged = stored(scratch / "hogged")
    show("With the cores hogged / calm", seconds, calm_seconds, "no target")
    print(f"{sum(hogged.get(key) == calm[key] for key in calm):,} of {len(calm | hogged):,} stored results are equal")


def calls(data, scratch):
    predictions, dataset = spider(data)
    with ModelServer(slow) as model:
        flags = "--dataset", dataset, "--databases", data / "databases", "--concurrency", 256, *model_flags(model)
        seconds, _, _ = rose(scratch, "score", predictions, *flags)
    ideal = math.ceil(len(model.calls) / 256) * LATENCY_SECONDS
    show(f"{len(model.calls):,} calls, 256 in flight / whole rounds", seconds, ideal, "at most 1.3")


def workers(data, scratch):
    cases, seconds = read_submission(*spider(data)).cases, {}
    with PostgresServer() as postgres, ModelServer(slow) as model:
        for count in (1, 2, 4):
            (folder := scratch / str(count)).mkdir()
            flags = "--databases", data / "databases", "--concurrency", 32, "--price", "1,1", *model_flags(model)
            with (
                RedisServer() as redis,
                Deployment(folder, *flags, store_url=postgres.new_database(), redis_url=redis.url) as service,
            ):
                service.staff(count)
                with Client(service.url, ADMIN_KEY) as client:
                    seconds[count] = timed(lambda: client.wait(client.submit(cases).id))
    for count, target in ((2, "no target"), (4, "at least 3.2")):
        show(f"One worker / {count}, each with 32 in flight", seconds[1], seconds[count], target)


def scale(data, scratch):
    scene = Scene(scratch, PLANTS)
    (small, _, _), (large, peak, _) = (
        rose(scratch / str(n), "score", *scene.arguments(distinct_cases(n)), "--json") for n in (10_000, 100_000)
    )
    show(f"100,000 cases / 10,000, with a peak of {peak:.0f} MB", large, small, "at most 11, under 1,000 MB")


def comparison(data, scratch):
    chance = random.Random(0)
    tall = [(n, f"name {n}", n / 7) for n in range(1_000_000)]
    wide = list(zip(*(chance.sample(range(10_000), 10_000) for _ in range(50)), strict=True))
    for name, rows in (("A million rows", tall), ("50 alike columns", wide)):
        columns = [f"c{n}" for n in range(len(rows[0]))]
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(f"CREATE TABLE t({', '.join(columns)})")
            connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})", rows)
            # The hard case: both the rows and the columns come in another order.
            queries = "SELECT * FROM t", f"SELECT {', '.join(reversed(columns))} FROM t ORDER BY rowid DESC"
            started = time.perf_counter()
            one, other = (Table(tuple(columns), connection.execute(sql).fetchall()) for sql in queries)
        fetched = time.perf_counter()
        assert same_rows(one, other)
        show(f"{name}: comparing / fetching", time.perf_counter() - fetched, fetched - started, "at most 3")


def start(data, scratch):
    def median(*command):
        return statistics.median(
            timed(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(7)
        )

    show(
        "rose --help / import sqlglot",
        median(*COMMAND, "--help"),
        median(sys.executable, "-c", "import sqlglot"),
        "at most 1.5",
    )


def requests(data, scratch):
    scene, cases = Scene(scratch, PLANTS), distinct_cases(21_280)
    with Deployment(scratch, "--databases", scene.databases) as service:
        run = service.admin.post("/v1/runs", json={"cases": cases[1280:]}).json()["id"]

        def post(own):
            with service.client(ADMIN_KEY) as client:
                return [timed(lambda case=case: client.post("/v1/score", json=case).raise_for_status()) for case in own]

        started = time.perf_counter()
        with ThreadPoolExecutor(64) as clients:
            waits = [wait for each in clients.map(post, (cases[n:1280:64] for n in range(64))) for wait in each]
        rate, cuts = len(waits) / (time.perf_counter() - started), statistics.quantiles(waits, n=100)
        assert service.admin.get(f"/v1/runs/{run}").json()["state"] == "running"
    print(f"POST /v1/score, 64 clients, during a run: {rate:.0f} a second, p50 {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s")


def rewards(data, scratch):
    os.environ["ROSE_HOME"] = str(scratch)
    sql = "SELECT name FROM plant WHERE height < {}"
    answer = "<think>.</think><action>confirm_answer</action><answer>{}</answer>"
    with Rewarder(Scene(scratch, PLANTS).databases) as rewarder:
        groups = [(n, [answer.format(sql.format(n + k % 4)) for k in range(8)]) for n in range(200)]
        seconds = timed(
            lambda: [rewarder.group(record(None, sql.format(n), f"Under {n}?"), texts) for n, texts in groups]
        )
    print(f"Offline rewards, in groups of eight with four distinct answers: {1600 / seconds:.0f} a second")


if __name__ == "__main__":
    benchmarks = {
        each.__name__: each for each in (rescore, hogs, calls, workers, scale, comparison, start, requests, rewards)
    }
    for name in sys.argv[2:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            benchmarks[name](Path(sys.argv[1]).resolve(), Path(folder))
