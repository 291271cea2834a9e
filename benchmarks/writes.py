"""Scores a one-row UPDATE on a table of five million rows, beside a plain copy of the database's file.

python benchmarks/writes.py [ROWS]

Each figure is the median of seven turns, in which the steps alternate. Processor time is that of this process and all
its descendants, so it needs Linux. The file is in the page cache, and no copy is flushed to the disk.
"""

import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from statistics import median

from measuring import descendants, record

import rose
from rose.cases import Case
from rose.execution.sources import DatabaseFolder
from rose.judging.offline.writes import decide_write
from rose.runs.examining import Examiner
from support.scenes import counting

TURNS = 7
GOLD = "UPDATE orders SET customer_id = 2 WHERE id = 5"
PREDICTION = "UPDATE orders SET customer_id = 1 + 1 WHERE id IN (5)"
SET_UP = rose.Context(setup_sql=("DELETE FROM orders WHERE id = 9",))
ROW = "i, 3 + i * 7919 % 100000, date(2458120 + i % 2000), i * 31 % 50000 / 100.0"


def processor_seconds():
    ended = getrusage(RUSAGE_CHILDREN)
    # The kernel's clock for another process, which counts all its threads
    living = sum(time.clock_gettime(~pid << 3 | 2) for pid in descendants(os.getpid()))
    return time.process_time() + ended.ru_utime + ended.ru_stime + living


def judge(database, prediction=PREDICTION, **fields):
    """The whole case: both sides run, their changes are found and compared, and the offline judge decides."""
    case = Case(question_id=1, db_id="shop", question="?", prediction=prediction, golds=GOLD, writes=True, **fields)
    examiner = Examiner([case], {"shop": database}, rose.Limits(), datetime(2026, 1, 1))
    assert decide_write(examiner.examine(case)).score == 1


def measure(folder, rows):
    path, times = folder / "databases" / "shop.sqlite", defaultdict(list)
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        table = "orders(id INTEGER PRIMARY KEY, customer_id INT, at TEXT, total REAL)"
        connection.executescript(f"CREATE TABLE {table}; INSERT INTO orders {counting(rows, ROW)}")

    @contextmanager
    def step(name):
        processor, wall = processor_seconds(), time.perf_counter()
        yield
        wall = time.perf_counter() - wall
        times[name].append((processor_seconds() - processor, wall))

    for turn in range(TURNS):
        with step("Copying the file"):
            shutil.copyfile(path, folder / "copy")
        (folder / "copy").unlink()
        with DatabaseFolder(path.parent) as source:
            database = source.open("shop")
            with step("The first case, from starting the child process to ending it"):
                judge(database)
                source.pool.close()
        with DatabaseFolder(path.parent) as source:
            database = source.open("shop")
            judge(database)
            with step("A later case"):
                judge(database)
            with step("A later case with set-up SQL"):
                judge(database, context=SET_UP)
            with step("A later case in which the prediction also makes a temporary table"):
                judge(database, f"CREATE TEMP TABLE unused(x); {PREDICTION}")
        for kind, sql in (("write", GOLD), ("read", "SELECT total FROM orders WHERE id = 5")):
            os.environ["ROSE_HOME"] = str(folder / f"{kind}-{turn}")
            case = record(sql.replace("id = 5", "id IN (5)"), sql, db_id="shop", writes=kind == "write")
            with step(f"`rose.score` on one {kind}, with a new store and the file's digest"):
                assert rose.score([case], path.parent).summary.rose == 100
    print(f"{rows:,} rows, {path.stat().st_size / 1e6:.0f} MB, load {os.getloadavg()[0]:.1f}\n")
    print("| Step | Processor, s | Copies | Wall, s | Copies |\n|---|---|---|---|---|")
    medians = {name: [median(each) for each in zip(*pairs, strict=True)] for name, pairs in times.items()}
    for name, pair in medians.items():
        figures = (f"{own:.3f} | {own / copy:.2f}" for own, copy in zip(pair, medians["Copying the file"], strict=True))
        print(f"| {name} | {' | '.join(figures)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
