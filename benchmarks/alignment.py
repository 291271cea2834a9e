"""How long aligning two results takes, in processor time: small pairs, large ones beside fetching them, and wide ones.

python benchmarks/alignment.py [ROWS]
"""

import random
import sqlite3
import sys
import time

from rose import Table
from rose.analysis.alignment import Shown, align
from rose.analysis.alignment.search import MOST_CELLS

GOLD = "SELECT id, name, amount FROM sale"
LARGE = {
    "equal": GOLD,
    "rows and columns in another order": "SELECT amount, id, name FROM sale ORDER BY id DESC",
    "shuffled, with another column": "SELECT name, amount, id, id % 7 FROM shuffled",
    "floating-point noise": "SELECT id, name, amount * 0.1 * 10 FROM sale",
    "one cell changed": "SELECT id, name, amount + (id = 777) FROM sale",
    "one row dropped": GOLD + " WHERE id <> 777",
    "every amount wrong": "SELECT id, name, amount + 0.001 FROM sale",
    "rounded, with other capitals": "SELECT id, upper(name), round(amount, 1) FROM sale",
}


def spent(work, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        result = work()
    return (time.process_time() - started) / repeats, result


def shown(rows, **facts):
    return Shown(Table(tuple(f"c{i}" for i in range(len(rows[0]))), rows), **facts)


def outcome(found):
    return "same" if found.same else "skipped" if found.skipped else "differs"


def small():
    rows = [(f"2025-{month:02}-01", f"shop {'abc'[month % 3]}", 1000 * month / 7) for month in range(1, 11)]
    gold = shown(rows, measures=frozenset({2}))
    pairs = {
        "one number, equal": (shown([(7,)]), shown([(7,)])),
        "one number, different": (shown([(7,)]), shown([(9,)])),
        "10 rows, equal": (shown(list(rows)), gold),
        "10 rows, in another order": (shown([row[::-1] for row in rows[::-1]]), gold),
        "10 rows, one dropped": (shown(rows[1:]), gold),
        "10 rows, every amount wrong": (shown([(*row[:2], row[2] + 3) for row in rows]), gold),
        "10 rows, nothing in common": (shown([(f"name {'x' * n}", n) for n in range(10)]), gold),
        "10 rows, every column styled": (shown([(d[:7], s.upper(), f"${n:,.2f}") for d, s, n in rows]), gold),
    }
    for name, pair in pairs.items():
        batches = [spent(lambda pair=pair: align(*pair), 100) for _ in range(10)]
        seconds, found = min(batches, key=lambda batch: batch[0])  # the one least disturbed by other work
        print(f"{name:40} {seconds * 1000:8.3f} ms  {outcome(found)}")


def large(count):
    database = sqlite3.connect(":memory:")
    rows = [(n, f"customer {n * 7919 % count}", n * 1.37 % 9973) for n in range(count)]
    for table, content in (("sale", rows), ("shuffled", random.Random(0).sample(rows, count))):
        database.execute(f"CREATE TABLE {table} (id, name, amount)")
        database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", content)
    del rows, content
    for name, sql in LARGE.items():
        fetching, pair = spent(lambda sql=sql: [shown(database.execute(each).fetchall()) for each in (sql, GOLD)])
        seconds, found = spent(lambda pair=pair: align(*pair))
        print(f"{name:40} {seconds:8.2f} s   {outcome(found):8} {seconds / fetching:.1f} times fetching both")
        del pair, found


def wide():
    chance = random.Random(0)
    for width in (500, 2000):
        columns = [chance.sample(range(20), 20) for _ in range(width)]
        pair = [shown(list(zip(*each, strict=True))) for each in (columns[::-1], columns)]
        seconds, found = spent(lambda pair=pair: align(*pair))
        print(f"{f'{width:,} alike columns in reverse order':40} {seconds:8.2f} s   {outcome(found)}")


if __name__ == "__main__":
    small()
    wide()
    for count in (MOST_CELLS // 4, int(sys.argv[1]) if sys.argv[1:] else 1_000_000):
        print(f"\n{count:,} rows")
        large(count)
