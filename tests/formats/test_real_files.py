import sqlite3
from contextlib import closing

import pytest

from rose.errors import InputError
from rose.formats.column_descriptions import read_descriptions
from rose.formats.records import read_records
from rose.formats.submission import read_dataset, read_submission


def test_bird_dev(real_data):
    bird = real_data / "formats/bird"
    cases = read_submission(bird / "predict_dev.json", bird / "dev.json", gold=bird / "dev.sql").cases
    assert len(cases) == 1534
    assert sum(case.prediction is None for case in cases) == 14
    assert not any("-- bird --" in (case.prediction or "") for case in cases)
    with pytest.raises(InputError, match="key '0': the database is"):
        read_submission(bird / "predict_mini_dev_gpt-4_sqlite.json", bird / "dev.json")


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql", "mysql"])
def test_mini_dev_keeps_all_positions(real_data, dialect):
    bird = real_data / "formats/bird"
    submission = read_submission(
        bird / "predict_mini_dev_gpt-4_sqlite.json",
        bird / f"mini_dev_{dialect}.json",
        gold=bird / f"mini_dev_{dialect}_gold.sql",
    )
    assert len(submission.cases) == 500
    (warning,) = submission.warnings
    assert warning.endswith("question_id 137, 138")


def test_spider_dev(real_data):
    spider = real_data / "formats/spider"
    submission = read_submission(spider / "dev_pred_dail_sql_gpt4.txt", spider / "dev.json")
    assert [case.question_id for case in submission.cases] == list(range(1034))
    assert submission.warnings == []
    gold = spider / "dev_gold.sql"
    cases = read_submission(gold, spider / "dev.json", gold=gold).cases
    assert all(case.golds == (case.prediction,) and "\t" not in case.prediction for case in cases)


def test_leaderboard_submissions(real_data):
    questions = read_dataset(real_data / "minidev/questions.json").cases
    submissions = [read_submission(path, questions) for path in (real_data / "minidev/submissions").iterdir()]
    assert [len(submission.cases) for submission in submissions] == [190] * 19
    assert sum(case.prediction is not None for found in submissions for case in found.cases) == 3553


def test_labelled_cases_and_verdicts(real_data):
    assert len(read_submission(real_data / "labelled/rose-vec-dev.json").cases) == 182
    assert len(read_submission(real_data / "labelled/nl2sql-bugs-dev.json").cases) == 356
    assert len(read_dataset(real_data / "labelled/gold-errors-dev.json").cases) == 81
    assert len(read_records(real_data / "labelled/rose-vec-dev-verdicts/EX.json")) == 182


def test_bird_descriptions(real_data):
    folders = list(real_data.glob("*databases/*/database_description"))
    assert len(folders) == 11
    for folder in folders:
        database = folder.parent / f"{folder.parent.name}.sqlite"
        columns = {}
        with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
            query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            for table, column in connection.execute(query):
                columns.setdefault(table, []).append(column)
        notes, warnings = read_descriptions(folder, columns)
        assert notes
        assert not any("cannot be read" in warning for warning in warnings)
        assert not any("\n" in note or "commonsense" in note.lower() for note in notes.values())
