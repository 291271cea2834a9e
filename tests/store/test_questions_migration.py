"""The versions in a released store get identities, and the same rows as an upload would give them today."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rose.formats.layout import Layout
from rose.formats.submission import read_dataset
from rose.formats.writing import record_of
from rose.store.store import Store
from rose.store.tables import questions
from rose_api.service.datasets import Datasets

DUMP = Path(__file__).parents[1] / "promises" / "store-0001-full.sql"
ASKED = [{"db_id": "garden", "question": f"How tall is plant {n}?", "gold_sql": f"SELECT {n}"} for n in range(6)]


@pytest.fixture
def migrated(home):
    """Opens a released store to which these versions of the dataset `old` were uploaded."""

    def opened(*versions):
        home.mkdir()
        with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
            connection.executescript(DUMP.read_text())
            connection.execute("INSERT INTO datasets VALUES ('old', 0)")
            for number, read in enumerate(map(read_dataset, versions), 1):
                records = [record_of(case) | other for case, other in zip(read.cases, read.others, strict=True)]
                row = number, len(records), json.dumps(records)
                connection.execute("INSERT INTO dataset_versions VALUES ('old', ?, '', ?, ?, '', '2026-01-01')", row)
        return Store()

    return opened


def test_stored_questions_are_followed(migrated):
    second = [ASKED[0] | {"question": "Height of the first?"}, ASKED[3], ASKED[2] | {"gold_sql": "SELECT 9"}, ASKED[5]]
    with migrated(ASKED[:5], second, [ASKED[4], second[1] | {"evidence": "In cm."}]) as store:
        datasets = Datasets(store)
        found = [datasets.identities(datasets.find("old", number)) for number in (2, 3)]
        assert found == [["1-0", "1-3", "1-2", "2-3"], ["1-4", "1-3"]]
        assert datasets.paired(datasets.find("plants", 1), datasets.find("plants", 2)).corrected == [0]


def test_every_kind_of_field_gives_the_row_that_an_upload_gives(migrated):
    table = {"columns": ["n"], "rows": [[1.5], [None], ["é"]]}
    extras = [
        {"question_id": "Größe\0", "evidence": "A  Hint", "gold_sql": ["SELECT 1", "SELECT 2"], "gold_result": table},
        {"dialogue": [{"role": "user", "content": "Hi"}], "documents": ["A doc"], "setup_sql": ["SELECT 0"]},
        {"answerable": False, "gold_sql": None, "now": "2026-03-01"},
        {"writes": True, "gold_sql": [["DELETE FROM plant", "SELECT 1"]], "now": "2026-03-01T10:00:00+02:00"},
        {"now": "soon", "answerable": "perhaps", "response": "Hm."},
        {"now": 5, "sql": {"from": []}},
    ]
    records = [each | extra for each, extra in zip(ASKED, extras, strict=True)]
    with migrated(records) as store, store.reading() as connection:
        read = read_dataset(records)
        Datasets(store).publish("new", read.cases, read.others, "ada")
        old, new = (
            [row[1:] for row in connection.execute(questions.select().filter_by(dataset=name).order_by("position"))]
            for name in ("old", "new")
        )
    assert old == new and len(old) == len(records)


def test_a_stored_spider_dataset_is_recognised(migrated):
    spider = [{"db_id": "garden", "query": "SELECT 1", "question": "One?", "question_toks": ["One", "?"], "sql": {}}]
    with migrated(spider) as store:
        datasets = Datasets(store)
        cases, others = datasets.cases(old := datasets.find("old")), datasets.others(old)
        assert datasets.layout(old) is None
    assert json.loads(Layout.guessed(cases, others).text(map(record_of, cases), others)) == spider
