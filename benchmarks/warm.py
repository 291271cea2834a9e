"""What one new case costs a warm `rose.Evaluator`, beyond running its prediction and its gold.

python benchmarks/warm.py [sqlite] [duckdb] [--orders N] [--pauses N]

The queries are those of large.py, on a smaller shop. It needs Linux, for the processor time of child processes.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from large import ORDERS, QUERIES, connect, database

import rose
from rose.execution.servers import ServerDatabase
from rose.execution.sqlite import SqliteDatabase
from support.servers import descendants

YEARS, PAUSE_SECONDS, TARGET_MS = range(2017, 2023), 3, 20


def cases(year):
    """Each question is answered by its gold, by another right query and by a wrong one. No case comes twice."""
    for question, gold, right, wrong in QUERIES:
        for prediction in (gold.replace("SELECT", "select"), right, wrong):
            texts = {"question": question, "gold_sql": gold, "predicted_sql": prediction}
            yield {name: text.format(y=year) for name, text in texts.items()}


def costs(work):
    """The work's outcome, its milliseconds, and those of processor time in this process and all its children."""

    def processor():  # Linux gives each process a clock, whose id is made from the process's
        return time.process_time() + sum(time.clock_gettime(~pid << 3 | 2) for pid in children)

    children = descendants(os.getpid())
    used, started = processor(), time.perf_counter()
    outcome = work()
    return outcome, 1000 * (time.perf_counter() - started), 1000 * (processor() - used)


def watch_queries():
    """A list that gains every query that ROSE sends to a database: the case's two, and the checks' probes."""
    sent = []

    def watched(run):
        return lambda database, sql, *rest: sent.append(sql) or run(database, sql, *rest)

    SqliteDatabase._query, ServerDatabase.run = watched(SqliteDatabase._query), watched(ServerDatabase.run)
    return sent


def measure(folder, engine, orders, pauses, sent):
    path = database(folder, engine, ORDERS // orders)
    (copy := folder / f"plain.{engine}").write_bytes(path.read_bytes())
    rows = defaultdict(list)
    with rose.Evaluator(path) as evaluator, closing(connect(engine, copy, threads=1)) as plain:

        def beyond(case):
            sent.clear()
            result, *whole = costs(lambda: evaluator.score(case))
            assert result.status == "ok" and set(sent[:2]) == {case["predicted_sql"], case["gold_sql"]}, result
            own, probes = (
                costs(lambda some=some: [plain.execute(sql).fetchall() for sql in some])[1:]
                for some in (sent[:2], sent[2:])
            )
            extra = [all_of_it - sql for all_of_it, sql in zip(whole, own, strict=True)]
            return result, (own[0], *extra, *(rest - sql for rest, sql in zip(extra, probes, strict=True)))

        first, *_ = [beyond(case)[1] for case in cases(YEARS[0])]
        for case in (case for year in YEARS[1:-1] for case in cases(year)):
            result, figures = beyond(case)
            rows["all"].append(figures)
            rows["same rows" if result.ex else "other rows"].append(figures)
        for case in list(cases(YEARS[-1]))[:pauses]:
            time.sleep(PAUSE_SECONDS)
            rows[f"after {PAUSE_SECONDS} s idle"].append(beyond(case)[1])
    print(f"{engine}, {orders:,} orders: median / 95th percentile in ms. The first case took {first[1]:.0f} ms.")
    print(f"{'':20}{'its two':>15}{f'beyond them (at most {TARGET_MS})':>30}{'beyond the probes too':>30}")
    print(f"{'cases':>20}" + "".join(f"{title:>15}" for title in ("queries", *("wall", "processor") * 2)))
    for name, figures in rows.items():
        cells = (f"{statistics.median(each):.1f} / {p95(each):.1f}" for each in zip(*figures, strict=True))
        print(f"{name:15}{len(figures):5}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("engines", nargs="*", default=["sqlite", "duckdb"])
    parser.add_argument("--orders", type=int, default=5_000, help="rows in the table of orders")
    parser.add_argument("--pauses", type=int, default=30, help="cases that each follow a pause")
    arguments, sent = parser.parse_args(), watch_queries()
    for name in arguments.engines:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["ROSE_HOME"] = scratch
            measure(Path(scratch), name, arguments.orders, arguments.pauses, sent)
