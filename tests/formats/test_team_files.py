"""Spreadsheets, Parquet and gzip, columns under other names, and cases that name no database."""

import csv
import gzip
import json
import shutil
from datetime import date, datetime

import duckdb
import openpyxl
import pytest

import rose
from rose.errors import InputError
from rose.formats.reading import Reading
from rose.formats.submission import read_submission, system_files

TALL, ALL = "SELECT name FROM plant\nWHERE height > 50", "SELECT name FROM plant"
RECORDS = [
    {"question_id": 7, "db_id": "garden", "question": "Which are tall?", "gold_sql": TALL, "predicted_sql": TALL},
    {"question_id": 12, "db_id": "garden", "question": "Größte Pflanze?", "gold_sql": TALL, "predicted_sql": ALL},
]
HEADER, ROWS = list(RECORDS[0]), [list(record.values()) for record in RECORDS]
CASES = read_submission(RECORDS).cases


def workbook(path, hidden=(), merged=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(path)
    return path


def table(path, rows):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def saved(path, records=RECORDS):
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    if path.suffix == ".xlsx":
        workbook(path, Sheet1=rows)
    elif path.suffix == ".parquet":
        (source := path.parent / "source.txt").write_bytes(lines)
        duckdb.read_json(str(source)).write_parquet(str(path))
    elif ".csv" in path.suffixes:
        table(path, rows)
    else:
        path.write_bytes(gzip.compress(lines))
    return path


KINDS = ["xlsx", "parquet", "jsonl.gz", "csv.gz"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_gives_the_same_cases(kind, tmp_path):
    path = saved(tmp_path / f"run [1].{kind}")
    assert read_submission(path).cases == read_submission(path, path).cases == CASES
    assert system_files(tmp_path)["run [1]"] == path


@pytest.mark.parametrize(("kind", "cause"), [*zip(KINDS, ["a spreadsheet", "Parquet", "gzip", "gzip"], strict=True)])
def test_a_file_that_was_cut_short_or_is_absent_is_refused(kind, cause, tmp_path):
    path = saved(tmp_path / f"cases.{kind}")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=f"cases.{kind}: the file cannot be read as {cause}"):
        read_submission(path)
    with pytest.raises(InputError, match="no such file"):
        read_submission(tmp_path / f"absent.{kind}")


def test_a_workbook_as_people_keep_it(tmp_path):
    cases = [
        [None, "Assistant checks"],
        [],
        [None, " Question ID", "DB id", "QUESTION ", "Gold SQL", "Predicted-SQL", "Answerable", "Now", "Response"],
        [None, 7.0, *ROWS[0][1:], True, date(2026, 6, 17), 1, "a note in the margin"],
        [],
        [None, 12, None, ROWS[1][2], TALL.replace("\n", "\r\n"), ALL, False, datetime(2026, 6, 17, 9, 30), 2.5],
    ]
    notes = [["Column", "Meaning"], ["question", "What was asked"], ["gold_sql", "The right query"]]
    path = workbook(tmp_path / "a.xlsx", ["Old"], "C4:C6", Notes=notes, Old=[HEADER, ROWS[0]], Cases=cases, Blank=[])
    more = [
        {"answerable": True, "now": "2026-06-17", "response": "1"},
        {"answerable": False, "now": "2026-06-17T09:30", "response": "2.5"},
    ]
    assert read_submission(path) == read_submission([a | b for a, b in zip(RECORDS, more, strict=True)])


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"May": [HEADER, ROWS[0]], "June": [HEADER, ROWS[1]]}, "any of the sheets 'May', 'June'. Hide the others"),
        ({"May": [[], HEADER, ROWS[0], [], [3, "garden"]]}, "row 5 of 'May': question is missing"),
        ({"May": [HEADER]}, "there are no records"),
        ({"May": []}, "no visible sheet holds anything"),
    ],
)
def test_a_workbook_that_cannot_be_read_names_the_cause(sheets, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_submission(workbook(tmp_path / "a.xlsx", **sheets))


def test_parquet_keeps_lists_dates_and_gaps(tmp_path):
    duckdb.sql(
        "SELECT 7.0::DOUBLE AS question_id, 'garden' AS db_id, 'Why?' AS question, ['A', 'B'] AS gold_sql, "
        "NULL AS predicted_sql, 'nan'::DOUBLE AS evidence, TIMESTAMPTZ '2026-06-17 12:00:00+02' AS now"
    ).write_parquet(str(tmp_path / "a.parquet"))
    case = rose.Case(question_id=7, db_id="garden", question="Why?", golds=("A", "B"), now=datetime(2026, 6, 17, 10))
    assert read_submission(tmp_path / "a.parquet").cases == [case]


def test_a_csv_whose_column_is_db_name(garden, cli):
    """The layout of defog's sql-eval."""
    rows = [["question", "query", "db_name", "query_category", "generated_query"]]
    rows += [["Which are tall?", TALL, "garden", "filter", TALL], ["Which are sold?", ALL, "shop", "filter", ALL]]
    arguments = ["score", table(garden.folder / "defog.csv", rows), "--databases", garden.databases, "--json"]
    # There is only one database, but the file names two.
    for flag in ("db_id=db_name", "predicted_sql=generated_query"):
        refusal = cli(*arguments)
        assert refusal.code == 2 and f"--field {flag}" in " ".join(refusal.err.split())
        arguments += ["--field", flag]
    assert [(each["db_id"], each["score"]) for each in cli(*arguments).json["results"]] == [
        ("garden", 1),
        ("shop", None),
    ]


def test_a_chosen_column_loses_its_usual_meaning_in_its_own_file_only(tmp_path):
    dataset = [{"key": 7, "db_id": "garden", "Asked as": "Which?", "question": "Q7", "SQL": TALL}]
    predictions = table(tmp_path / "p.csv", [["Results of Monday"], ["Key", "SQL"], ["7.0", ALL]])
    reading = Reading.of(["question_id=key", "question=asked_as", "predicted_sql=sql"])
    submission = read_submission(predictions, dataset, reading=reading)
    case = rose.Case(question_id=7, db_id="garden", question="Which?", golds=TALL, prediction=ALL)
    assert (submission.cases, submission.warnings) == ([case], [])
    whole = [dataset[0] | {"expected": None, "query": ALL}]
    (case,) = read_submission(whole, reading=Reading.of({"predicted_sql": "query", "gold_sql": "expected"})).cases
    assert (case.prediction, case.golds) == (ALL, ())


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["db_name=db_id"], "'db_name' is no field of a case. The field comes first"),
        (["evidence"], "Write NAME=COLUMN"),
        (["evidence=hnit"], "no record has the column 'hnit'"),
        (["now=question_id"], "record 1: now is 7. Write it as a date such as"),
        (["evidence=a", "evidence=b"], "evidence is given two columns"),
    ],
)
def test_a_mistaken_field_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read_submission(RECORDS, reading=Reading.of(columns))


def test_db_id_may_be_left_out_only_with_one_database(garden):
    unnamed = [{name: value for name, value in record.items() if name != "db_id"} for record in RECORDS]
    assert garden.score(unnamed).to_dict() == garden.score(RECORDS).to_dict()
    shutil.copy(garden.path, garden.databases / "shop.sqlite")
    with pytest.raises(InputError, match=r"record 1: db_id is missing .* several databases: 'garden', 'shop'"):
        garden.score(unnamed)


def test_every_command_reads_a_spreadsheet_with_its_own_columns(garden, cli):
    rows = [["Prompt", "Expected", "Generated", "Correct"], ["Tall?", TALL, TALL, True], ["Tallest?", TALL, ALL, False]]
    (systems := garden.folder / "systems").mkdir()
    path = workbook(systems / "ours.xlsx", Cover=[["Checks", "of", "the", "assistant", "in", "June"]], Cases=rows)
    flags = ["--databases", garden.databases, "--json"]
    flags += [f"--field={pair}" for pair in ("question=Prompt", "gold_sql=Expected", "predicted_sql=Generated")]
    assert cli("score", path, *flags).json["summary"]["rose"] == 50
    assert "--field label=correct" in " ".join(cli("validate", path, *flags).err.split())
    assert cli("validate", path, *flags, "--field=label=Correct").json["accuracy"] == 100
    dataset = shutil.copy(path, garden.folder / "questions.xlsx")
    assert cli("leaderboard", systems, "--dataset", dataset, *flags).json["entries"][0]["rose"] == 50
    assert len(cli("audit", dataset, "--submissions", systems, *flags).json["results"]) == 2
    assert cli("review", dataset, 1, "edit", "--sql", ALL, *flags).code == 0
    assert cli("publish", dataset, "--out", garden.folder / "new.json", *flags).json["changed"] == [1]
