"""Scores and audits every gold of the business cases, and of Mini-Dev in its three dialects.

    python benchmarks/golds.py DATA_FOLDER

Each gold is also its own prediction. BIRD's databases are copied from SQLite, and MariaDB stands in for MySQL.
"""

import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pymysql
from judge.trades import NOW, built
from measuring import rose

from rose.formats.submission import read_submission
from support.bird import copy_to_mysql, copy_to_postgres
from support.engines import MariadbServer
from support.servers import PostgresServer


def try_golds(title, golds, place, scratch):
    """`golds` holds a database's id, a question and a query for each."""
    names = ("db_id", "question", "gold_sql", "predicted_sql", "question_id")
    cases = [dict(zip(names, (*gold, gold[-1], n), strict=True)) for n, gold in enumerate(dict.fromkeys(golds))]
    (file := scratch / "cases.json").write_text(json.dumps(cases))
    flags = file, "--databases", place, "--now", NOW, "--allow-privileged", "--json"
    results, findings = (json.loads(rose(scratch, command, *flags)[2])["results"] for command in ("score", "audit"))
    print(f"{title}: {len(cases)} golds")
    print("  scores", dict(Counter((result["score"], result["status"]) for result in results)))
    print("  findings", dict(Counter(finding["status"] for finding in findings)))
    for result, finding in zip(results, findings, strict=True):
        texts = [each["text"] for each in result["notes"] + finding["evidence"] if "it broke" in each["text"]]
        if texts or result["score"] != 1:
            print(f"  {result['question_id']}: {result['reason']} {' '.join(texts)}", flush=True)


def main(data, scratch):
    files = {path.stem: path for path in (data / "databases").glob("*/*.sqlite")}

    def mini_dev(dialect):
        questions = json.loads((data / "formats" / "bird" / f"mini_dev_{dialect}.json").read_text("utf-8"))
        return [(each["db_id"], each["question"], each["SQL"]) for each in questions if each["db_id"] in files]

    needed = [files[db_id] for db_id in {db_id for db_id, *_ in mini_dev("sqlite")}]
    try_golds("Mini-Dev, SQLite", mini_dev("sqlite"), data / "databases", scratch)
    with MariadbServer() as server:
        with closing(pymysql.connect(host="127.0.0.1", port=server.port, user="root", autocommit=True)) as connection:
            for path in needed:
                copy_to_mysql(path, connection)
        try_golds("Mini-Dev, MySQL", mini_dev("mysql"), server.url("", "root"), scratch)
    with PostgresServer() as postgres:
        with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
            for path in needed:
                copy_to_postgres(path, connection)
        try_golds("Mini-Dev, PostgreSQL", mini_dev("postgresql"), url, scratch)
        cases = read_submission(data / "business" / "cases.json").cases
        for script in sorted((data / "business" / "databases").glob("*.sql")):
            db_id = script.name.partition(".")[0]
            golds = [(db_id, case.question, gold) for case in cases if case.db_id == db_id for gold in case.golds]
            try_golds(f"Business, {db_id}", golds, built(script, postgres, scratch), scratch)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
