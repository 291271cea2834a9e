"""What a team brings beside its cases reaches the service as it reaches a local run."""

import gzip
import io
from datetime import date
from decimal import Decimal

import duckdb
import openpyxl
import pandas
import pytest

from rose_api.client import Client
from support.scenes import record

GLOSSARY = "- Tall: higher than 50 centimetres\n- Bed: where a plant grows\n"
GOLD = "SELECT name FROM plant WHERE height > 50"


@pytest.fixture
def client(embedded, monkeypatch):
    monkeypatch.setenv("ROSE_API_KEY", embedded.secret(embedded.curator))
    with Client(embedded.url) as client:
        yield client


def test_a_glossary_gives_one_signature_by_every_way_in(embedded, client, cli, garden, unique):
    cases = [record(GOLD, GOLD, f"Which plants are tall? ({unique})")]
    file, glossary = garden.write(cases), garden.folder / "terms.md"
    glossary.write_text(GLOSSARY)
    local = cli("score", file, "--databases", embedded.scene.databases, "--glossary", glossary, "--json").json
    assert "|glossary:" in local["signature"]
    assert local["warnings"][0].startswith("The offline judge does not read the glossary")

    embedded.publish(unique, cases)
    files = embedded.file(cases) | {"glossary": ("terms.md", GLOSSARY)}
    board = embedded.ok(embedded.curator.post("/v1/runs/upload", files=files, data={"dataset": unique}))
    remote = ["score", file, "--server", embedded.url, "--glossary", glossary, "--json"]
    signatures = [
        embedded.finished(board["id"])["signature"],
        embedded.run(cases=cases, glossary=GLOSSARY)["signature"],
        client.score(cases[0], glossary=glossary).signature,
        cli(*remote).json["signature"],
        cli(*remote, "--dataset", unique).json["signature"],
    ]
    board = embedded.ok(embedded.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    rescored = embedded.ok(embedded.curator.post(f"/v1/leaderboards/{board['id']}/rescore", json={}))
    signatures += [embedded.finished(run)["signature"] for run in rescored["runs"].values()]
    assert set(signatures) == {local["signature"]}

    glossary.write_text(GLOSSARY.replace("50", "60"))
    assert client.score(cases[0], glossary=glossary).signature != local["signature"]


def test_the_service_takes_a_glossary_that_names_a_path_as_text(embedded, garden):
    glossary, cases = garden.folder / "terms.md", [record(GOLD, GOLD)]
    signatures = set()
    for text in (GLOSSARY, GLOSSARY.replace("50", "60")):
        glossary.write_text(text)
        signatures.add(embedded.run(cases=cases, glossary=str(glossary))["signature"])
    assert len(signatures) == 1


def test_a_stored_run_keeps_what_was_asked_and_said(embedded, client, cli, garden, unique):
    asked = [record(None, GOLD, unique, 1, now="2020-02-03"), record(None, None, "Why?", 2, answerable=False)]
    said = [{"question_id": 1, "predicted_sql": GOLD, "response": "Only the reed."}]
    arguments = [garden.write(said), "--dataset", garden.write(asked, "asked.json"), "--json"]
    first, second = cli("score", *arguments, "--server", embedded.url).json["results"]
    assert (first["now"], first["response"]) == ("2020-02-03", "Only the reed.")
    assert (second["answerable"], second["predicted_error"], second["score"]) == (False, "is missing", 0)


def test_recorded_rows_score_alike_by_every_way_in(embedded, client, cli, garden, unique):
    (schema := garden.folder / "schema.sql").write_text(ddl := "CREATE TABLE sale (day date, total number);")
    sql = "SELECT day, total FROM sale"
    rows = {"columns": ["day", "total"], "rows": [["2026-06-17", 1.5]]}
    case = {"question": unique, "gold_sql": sql, "gold_result": rows, "predicted_sql": sql, "predicted_result": rows}
    file, flags = garden.write([case]), ["--no-execute", "--dialect", "oracle", "--schema", schema, "--json"]
    local, remote = cli("score", file, *flags).json, cli("score", file, *flags, "--server", embedded.url).json
    assert all(local[name] == remote[name] for name in ("signature", "summary", "results", "warnings"))

    choices = {"no_execute": True, "dialect": "oracle"}
    frame = pandas.DataFrame({"day": [date(2026, 6, 17)], "total": [Decimal("1.50")]})
    one = client.score(case | {"predicted_result": frame}, schema=schema, **choices)
    runs = [
        embedded.run(cases=[case], schema=ddl, **choices),
        embedded.finished(client.submit_file(file, schema=schema, **choices).id),
    ]
    outcomes = {(one.signature, 100 * one.score), *((run["signature"], run["summary"]["rose"]) for run in runs)}
    assert outcomes == {(local["signature"], 100)}
    refusal = embedded.submitter.post("/v1/runs", json={"cases": [case], "schema": str(schema), **choices})
    assert embedded.refused(refusal) == {"schema"}


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "csv.gz"])
def test_uploads_of_other_kinds_with_their_own_columns(embedded, client, cli, tmp_path, unique, kind):
    frame = pandas.DataFrame({"db": ["garden"], "Prompt": [unique], "Expected": [GOLD], "Generated": [GOLD]})
    path = tmp_path / f"ours.{kind}"
    if kind == "parquet":
        duckdb.from_df(frame).write_parquet(str(path))
    else:
        (frame.to_excel if kind == "xlsx" else frame.to_csv)(path, index=False)
    assert (
        client.upload_dataset(unique, path, field={"db_id": "db", "question": "Prompt", "gold_sql": "Expected"}).size
        == 1
    )
    flags = ["--server", embedded.url, "--dataset", unique, "--field", "predicted_sql=Generated", "--json"]
    assert cli("score", path, *flags).json["summary"]["rose"] == 100
    damaged = embedded.submitter.post("/v1/runs/upload", files=embedded.file(path.read_bytes()[:-30], path.name))
    assert embedded.refused(damaged) == {"file"} and "rose-upload" not in damaged.text


def test_an_upload_is_limited_by_its_unpacked_size(embedded):
    files = embedded.file(gzip.compress(b" " * 65_000_000, 1), "cases.json.gz")
    embedded.refused(embedded.submitter.post("/v1/runs/upload", files=files), 413)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CL1048576"] = "question"  # a stray cell, which makes a sheet of 94 million
    book.save(content := io.BytesIO())
    refusal = embedded.submitter.post("/v1/runs/upload", files=embedded.file(content.getvalue(), "cases.xlsx"))
    assert embedded.refused(refusal) == {"file"} and "too much memory" in refusal.text
