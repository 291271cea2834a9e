"""A toy assistant for a ferry company. Where yours would ask a model for SQL, this one looks for a keyword."""

from pathlib import Path

import duckdb

SKILLS = [
    ("green", "SELECT count(*) FROM vessel WHERE fuel <> 'diesel'", "{} vessels are green."),
    ("vessels", "SELECT count(*) AS vessels FROM vessel", "There are {} vessels."),
    ("cancelled", "SELECT count(*) FROM sailing s WHERE s.status = 'cancelled'", "{} sailings were cancelled."),
    ("passengers", "SELECT sum(passengers) AS carried FROM sailing", "{} passengers were carried."),
]

database = duckdb.connect()
for file in (Path(__file__).parent / "ferries").glob("*.csv"):
    database.read_csv(str(file)).to_table(file.stem)


def answer(case):
    for keyword, sql, sentence in SKILLS:
        if keyword in case["question"].lower():
            (value,) = database.cursor().execute(sql).fetchone()
            return {"sql": sql, "response": sentence.format(value)}
    return {"sql": None, "response": "Sorry, I have no data on that."}
