"""Measures the offline judge on business questions, each database on the engine that it was written for.

    python benchmarks/judge/trades.py [FOLDER]

FOLDER holds cases.json and databases/, in which NAME.sql is a script for PostgreSQL and NAME.duckdb.sql one for DuckDB.
The default is the folder `trades` beside this file. Its cases were written by one model and labelled by another.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psycopg

import rose
from rose_validation.agreement import agree

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.servers import PostgresServer

NOW = "2026-06-17"


def built(script, postgres, scratch):
    """The URL of the database that a script makes."""
    if script.name.endswith(".duckdb.sql"):
        with duckdb.connect(path := scratch / script.stem) as connection:
            connection.execute(script.read_text("utf-8"))
        return f"duckdb:///{path}"
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute(script.read_text("utf-8"))
    return url


def judged(folder, scratch):
    cases = json.loads((folder / "cases.json").read_text("utf-8"))
    with PostgresServer() as postgres:
        for script in sorted((folder / "databases").glob("*.sql")):
            own = [case for case in cases if case["db_id"] == script.name.partition(".")[0]]
            report = rose.score(own, built(script, postgres, scratch), now=NOW, allow_privileged=True)
            yield from zip(own, report.results, strict=True)


def show(title, pairs):
    labels, sure = [case["label"] for case, _ in pairs], [(case, result) for case, result in pairs if result.sure]
    right, sure_right = (sum(result.score == case["label"] for case, result in each) for each in (pairs, sure))
    line = f"{title}: {right} of {len(pairs)} right; {len(sure)} sure, of which {sure_right} right"
    if len(set(labels)) > 1:
        found, ex = (agree(labels, [getattr(result, name) for _, result in pairs]) for name in ("score", "ex"))
        low, high = found.intervals["kappa"]
        line += f"; κ {found.figures['kappa']:.1f} ({low:.1f} to {high:.1f}), EX's {ex.figures['kappa']:.1f}"
    print(line)


def main(folder, scratch):
    groups = defaultdict(list)
    for case, result in judged(folder, scratch):
        language = "English" if case.get("language", "en") == "en" else "other languages"
        for group in ("all", f"database {case['db_id']}", f"kind {case['kind']}", f"language {language}"):
            groups[group].append((case, result))
    for title, pairs in sorted(groups.items()):
        show(title, pairs)


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ["ROSE_HOME"]:
        main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_suffix(""), Path(os.environ["ROSE_HOME"]))
