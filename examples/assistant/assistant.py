"""A toy assistant for a ferry company. Where yours would ask a model for SQL, this one looks for a keyword."""

import csv
import sqlite3
from pathlib import Path

SKILLS = [
    ("green", "SELECT count(*) FROM vessel WHERE fuel <> 'diesel'", "{} vessels are green."),
    ("vessels", "SELECT count(*) AS vessels FROM vessel", "There are {} vessels."),
    ("cancelled", "SELECT count(*) FROM sailing s WHERE s.status = 'cancelled'", "{} sailings were cancelled."),
    ("passengers", "SELECT sum(passengers) AS carried FROM sailing", "{} passengers were carried."),
]

database = sqlite3.connect(":memory:", check_same_thread=False)
for file in (Path(__file__).parent / "ferries").glob("*.csv"):
    columns, *rows = csv.reader(file.read_text().splitlines())
    database.execute(f"CREATE TABLE {file.stem} ({', '.join(columns)})")
    database.executemany(f"INSERT INTO {file.stem} VALUES ({', '.join('?' * len(columns))})", rows)


def answer(case):
    for keyword, sql, sentence in SKILLS:
        if keyword in case["question"].lower():
            (value,) = database.execute(sql).fetchone()
            return {"sql": sql, "response": sentence.format(value)}
    return {"sql": None, "response": "Sorry, I have no data on that."}
