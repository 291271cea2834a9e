"""Scores 40 queries on a seeded database of 500 MB, beside a plain loop that only runs them.

python benchmarks/large.py FOLDER [sqlite] [duckdb]

The databases are built in FOLDER on first use, and kept.
"""

import json
import resource
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb
from measuring import rose

CUSTOMERS, ORDERS, ITEMS, PRODUCTS = 1_000_000, 1_700_000, 3_400_000, 10_000
TABLES = """
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region TEXT, joined {time}, address TEXT);
CREATE TABLE product(id INTEGER PRIMARY KEY, name TEXT, category TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer(id), placed {time}, shipped {time},
                    channel TEXT, total DOUBLE, note TEXT);
CREATE TABLE item(id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders(id),
                  product_id INTEGER REFERENCES product(id), quantity INTEGER, price DOUBLE);
"""
# Each has a question, a gold, another way to write it, and a mistake.
QUERIES = [
    (
        "How many orders were placed in {y}?",
        "SELECT count(*) FROM orders WHERE strftime('%Y', placed) = '{y}'",
        "SELECT count(id) AS n FROM orders o WHERE strftime('%Y', o.placed) = '{y}'",
        "SELECT count(*) FROM orders WHERE strftime('%Y', shipped) = '{y}'",
    ),
    (
        "What was the revenue in each month of {y}?",
        "SELECT strftime('%Y-%m', placed), sum(total) FROM orders WHERE strftime('%Y', placed) = '{y}' GROUP BY 1",
        "SELECT strftime('%Y-%m', placed) AS month, round(sum(total), 2) AS revenue FROM orders "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY month ORDER BY month",
        "SELECT strftime('%Y-%m', placed), avg(total) FROM orders WHERE strftime('%Y', placed) = '{y}' GROUP BY 1",
    ),
    (
        "What was the revenue of each region in {y}?",
        "SELECT region, sum(total) FROM orders JOIN customer c ON c.id = customer_id "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY region",
        "SELECT c.region, count(*), sum(o.total) FROM customer c JOIN orders o ON o.customer_id = c.id "
        "WHERE strftime('%Y', o.placed) = '{y}' GROUP BY 1",
        "SELECT region, sum(total) FROM orders JOIN customer c ON c.id = customer_id "
        "WHERE strftime('%Y', joined) = '{y}' GROUP BY region",
    ),
    (
        "Who were the ten customers who spent most in {y}?",
        "SELECT name, sum(total) FROM orders JOIN customer c ON c.id = customer_id "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY c.id, name ORDER BY 2 DESC LIMIT 10",
        "SELECT c.name, s.spent FROM (SELECT customer_id, sum(total) AS spent FROM orders "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY 1) s JOIN customer c ON c.id = s.customer_id "
        "ORDER BY s.spent DESC LIMIT 10",
        "SELECT name, max(total) FROM orders JOIN customer c ON c.id = customer_id "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY c.id, name ORDER BY 2 DESC LIMIT 10",
    ),
    (
        "Which five products sold the most units in {y}?",
        "SELECT p.name FROM item JOIN product p ON p.id = product_id JOIN orders o ON o.id = order_id "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY p.name ORDER BY sum(quantity) DESC LIMIT 5",
        "SELECT p.name, sum(i.quantity) AS units FROM orders o JOIN item i ON i.order_id = o.id "
        "JOIN product p ON p.id = i.product_id WHERE strftime('%Y', o.placed) = '{y}' "
        "GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
        "SELECT p.name FROM item JOIN product p ON p.id = product_id JOIN orders o ON o.id = order_id "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY p.name ORDER BY sum(price) DESC LIMIT 5",
    ),
    (
        "How many customers ordered on the web in {y}?",
        "SELECT count(DISTINCT customer_id) FROM orders WHERE channel = 'web' AND strftime('%Y', placed) = '{y}'",
        "SELECT count(DISTINCT c.id) FROM customer c JOIN orders o ON o.customer_id = c.id "
        "WHERE o.channel = 'web' AND strftime('%Y', o.placed) = '{y}'",
        "SELECT count(c.id) FROM customer c JOIN orders o ON o.customer_id = c.id "
        "WHERE o.channel = 'web' AND strftime('%Y', o.placed) = '{y}'",
    ),
    (
        "On which day of {y} was the revenue lowest, and what was it?",
        "SELECT date(placed), sum(total) FROM orders WHERE strftime('%Y', placed) = '{y}' "
        "GROUP BY 1 ORDER BY 2 LIMIT 1",
        "SELECT strftime('%Y-%m-%d', placed) AS day, sum(total) AS revenue FROM orders "
        "WHERE strftime('%Y', placed) = '{y}' GROUP BY day ORDER BY revenue ASC LIMIT 1",
        "SELECT date(placed), sum(total) FROM orders WHERE strftime('%Y', placed) = '{y}' "
        "GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
    ),
    (
        "What was the largest order of each channel in {y}?",
        "SELECT channel, max(total) FROM orders WHERE strftime('%Y', placed) = '{y}' GROUP BY channel",
        "SELECT channel, total FROM (SELECT channel, total, row_number() OVER (PARTITION BY channel "
        "ORDER BY total DESC) AS place FROM orders WHERE strftime('%Y', placed) = '{y}') r WHERE place = 1",
        "SELECT channel, min(total) FROM orders WHERE strftime('%Y', placed) = '{y}' GROUP BY channel",
    ),
    (
        "What share of the orders of {y} were shipped on the day they were placed?",
        "SELECT avg(CASE WHEN date(placed) = date(shipped) THEN 1.0 ELSE 0 END) FROM orders "
        "WHERE strftime('%Y', placed) = '{y}'",
        "SELECT round(100.0 * count(*) FILTER (WHERE date(shipped) = date(placed)) / count(*), 2) FROM orders "
        "WHERE strftime('%Y', placed) = '{y}'",
        "SELECT avg(CASE WHEN date(placed) < date(shipped) THEN 1.0 ELSE 0 END) FROM orders "
        "WHERE strftime('%Y', placed) = '{y}'",
    ),
    (
        "List the id and the total of each order over 900 from {y}.",
        "SELECT id, total FROM orders WHERE total > 900 AND strftime('%Y', placed) = '{y}'",
        "SELECT total, id, channel FROM orders WHERE strftime('%Y', placed) = '{y}' AND total > 900 ORDER BY total",
        "SELECT id, total FROM orders WHERE total > 900 AND strftime('%Y', shipped) = '{y}'",
    ),
]


def cases():
    """Each question is asked of four years, and one of its four predictions is wrong."""
    for number, (question, gold, right, wrong) in enumerate(QUERIES):
        for turn, year in enumerate(range(2018, 2022)):
            label = int(turn != number % 4)
            texts = {"question": question, "gold_sql": gold, "predicted_sql": right if label else wrong}
            texts = {name: text.format(y=year) for name, text in texts.items()}
            yield {"question_id": 4 * number + turn, "db_id": "shop", "label": label, **texts}


def connect(engine, path, **config):
    return sqlite3.connect(path) if engine == "sqlite" else duckdb.connect(path, config=config)


def build(engine, path, shrink):
    def chance(seed, size):  # the same numbers on both engines
        return f"((n * {seed} % 1000003) * (n * 7919 % 999983 + {seed}) % 1000000007 % {size})"

    def moment(seconds):
        since = f"1483228800 + {seconds}"
        return f"datetime({since}, 'unixepoch')" if engine == "sqlite" else f"make_timestamp(({since}) * 1000000)"

    placed = chance(48271, 189_000_000)
    channel = f"CASE {chance(31, 3)} WHEN 0 THEN 'web' WHEN 1 THEN 'app' ELSE 'shop' END"
    words = "'Deliver to the side entrance and ring twice, as the front door is not attended during the week. No. '"
    fillings = {
        "customer": (CUSTOMERS, f"'Customer ' || n, 'Region ' || {chance(17, 8)}, {moment(placed)}, 'Street ' || n"),
        "product": (PRODUCTS, f"'Product ' || n, 'Category ' || {chance(13, 20)}"),
        "orders": (
            ORDERS,
            f"1 + {chance(16807, CUSTOMERS // shrink)}, {moment(placed)}, {moment(f'{placed} + {chance(19, 300_000)}')}"
            f", {channel}, {chance(69621, 100_000)} / 100.0, {words} || n",
        ),
        "item": (
            ITEMS,
            f"1 + n % {ORDERS // shrink}, 1 + {chance(39373, PRODUCTS // shrink)}, 1 + {chance(23, 90)}, "
            f"{chance(29, 10_000)} / 100.0",
        ),
    }
    with closing(connect(engine, path)) as connection:
        for statement in TABLES.format(time="TEXT" if engine == "sqlite" else "TIMESTAMP").split(";")[:-1]:
            connection.execute(statement)
        for table, (count, values) in fillings.items():
            numbers = f"range(1, {count // shrink + 1}) AS s(n)"
            if engine == "sqlite":
                numbers = (
                    f"(WITH s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT {count // shrink}) SELECT n FROM s)"
                )
            connection.execute(f"INSERT INTO {table} SELECT n, {values} FROM {numbers}")
        if engine == "sqlite":
            connection.execute("CREATE INDEX item_order ON item(order_id)")
        connection.commit()


def database(folder, engine, shrink):
    path = folder / f"{engine}-{shrink}" / f"shop.{engine}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (partial := path.with_name("partial")).unlink(missing_ok=True)
        build(engine, partial, shrink)
        partial.rename(path)
    return path


def processor_seconds(who):
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def score(engine, path):
    """Wall seconds, processor seconds, peak MB and the results."""
    with tempfile.TemporaryDirectory() as home:
        (file := Path(home) / "cases.json").write_text(json.dumps(list(cases())))
        before = processor_seconds(resource.RUSAGE_CHILDREN)
        place = path.parent if engine == "sqlite" else f"duckdb:///{path}"
        wall, peak, out = rose(home, "score", file, "--databases", place, "--json", codes=(0,))
    return wall, processor_seconds(resource.RUSAGE_CHILDREN) - before, peak, json.loads(out)["results"]


def plain_loop(engine, path, **config):
    """Opens the database for each case, as BIRD's script does."""
    wall, processor = time.perf_counter(), time.process_time()
    for case in cases():
        with closing(connect(engine, path, **config)) as connection:
            for sql in (case["predicted_sql"], case["gold_sql"]):
                set(connection.execute(sql).fetchall())
    return time.perf_counter() - wall, time.process_time() - processor


def measure(folder, engine):
    path = database(folder, engine, 1)
    wall, processor, peak, results = score(engine, path)
    print(
        f"{engine}, {path.stat().st_size / 1e6:.0f} MB: {wall:.1f} s, {processor:.1f} processor s, peak {peak:.0f} MB"
    )
    for config in [{}, {"threads": 1}][: 1 if engine == "sqlite" else 2]:
        plain_wall, plain_processor = plain_loop(engine, path, **config)
        print(f"  plain loop {config or ''}: {plain_wall:.1f} s, {plain_processor:.1f} processor s")
        print(f"    wall {wall / plain_wall:.2f} (at most 0.7), processor {processor / plain_processor:.2f} (1.2)")
    right = sum(result["score"] == case["label"] for result, case in zip(results, cases(), strict=True))
    pairs = list(zip(results, score(engine, database(folder, engine, 10))[3], strict=True))
    sure = [(large, small) for large, small in pairs if large["sure"] or small["sure"]]
    same = sum(large["score"] == small["score"] for large, small in sure)
    print(f"  {right} of {len(results)} verdicts are as labelled, and {sum(each['sure'] for each in results)} are sure")
    print(f"  at a tenth of the rows, {same} of the {len(sure)} that are sure at either size are the same", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or ("sqlite", "duckdb"):
        measure(Path(sys.argv[1]).resolve(), name)
