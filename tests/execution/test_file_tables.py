"""CSV, Parquet and DuckDB files as databases."""

import csv
import gzip
import io
import json
import os
import subprocess
import tempfile
from datetime import datetime

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rose
from rose.engines.duckdb_tables import TableLoader
from rose.execution.database import DatabaseChanged, DatabaseUnavailable, Failure
from rose.execution.pool import Pool
from rose.execution.sources import DatabaseFolder
from rose.runs.processes import WORTH_PROCESSES
from support.deployment import Deployment
from support.model_server import ModelServer
from support.scenes import COMMAND, model_flags, passing, record

ORDERS = "id,item,price\n1,fern,2.5\n2,moss,4\n"
ROWS = [(1, "fern", 2.5), (2, "moss", 4)]
TOTAL = "SELECT sum(price) FROM orders"
QUESTIONS = f"question,gold_sql,predicted_sql\nHow much?,{TOTAL},SELECT 6.5\n"


@pytest.fixture(scope="module")
def pool():
    yield (pool := Pool(1))
    pool.close()


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def put(folder, *names, text=ORDERS):
    """Writes the same table in the format of each name."""
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.lower().endswith((".parquet", ".duckdb", ".db")):
            with tempfile.NamedTemporaryFile("w", suffix=".csv") as source:
                print(text, end="", file=source, flush=True)
                with duckdb.connect(":memory:" if name.lower().endswith(".parquet") else path) as connection:
                    connection.execute("CREATE TABLE orders AS FROM read_csv(?)", [source.name])
                    if name.lower().endswith(".parquet"):
                        connection.table("orders").write_parquet(str(path))
        else:
            content = text if isinstance(text, bytes) else text.replace(",", "\t" if ".tsv" in name else ",").encode()
            path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def run(database, sql):
    outcome = database.run(sql, datetime(2026, 1, 1), rose.Limits()).outcome
    return outcome if isinstance(outcome, Failure) else list(outcome.rows)


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


LITTER = ["._orders.csv", "~$orders.csv", "__MACOSX/orders.csv", ".ipynb_checkpoints/orders.csv", "notes.txt"]


@pytest.mark.parametrize(
    ("files", "names", "db_id", "counts"),
    [
        (["orders.csv", "Order Lines.PARQUET", *LITTER], ["data"], "any", {"orders": 2, "Order Lines": 2}),
        (["a.csv.gz", "b.tsv", "it's.csv", "größe.parquet"], ["data"], "data", {"a": 2, "b": 2, "it's": 2, "größe": 2}),
        (["a[1].parquet", "a1.parquet", "b*.csv", "b2.csv"], ["data"], "x", {"a[1]": 2, "a1": 2, "b*": 2, "b2": 2}),
        (["shop/orders.csv", "shop/items.parquet", "hr/staff.csv"], ["hr", "shop"], "shop", {"orders": 2, "items": 2}),
        (["shop/orders.csv", "shop/Thumbs.db", "hr/hr.duckdb"], ["hr", "shop"], "shop", {"orders": 2}),
        (["shop/orders.csv"], ["shop"], "shop", {"orders": 2}),
        (["shop/shop.csv", "hr/staff.csv"], ["hr", "shop"], "shop", {"shop": 2}),
        (["shop/y2023.csv", "shop/y2024.csv"], ["data"], "shop", {"y2023": 2, "y2024": 2}),
        (["shop.duckdb", "orders.csv", "lake/items.parquet"], ["shop"], "shop", {"orders": 2}),
        (["shop/shop.duckdb", "hr.db"], ["hr", "shop"], "hr", {"orders": 2}),
        (["a/part-0.parquet", "a/part-1.parquet", "a/_temporary/part-2.parquet"], ["data"], "a", {"a": 4}),
        (["a.parquet/part-0-x.snappy.parquet", "b/2024-01.csv", "b/2024-02.csv"], ["data"], "x", {"a": 2, "b": 4}),
        (["shop/a/y=1/f.parquet", "shop/a/y=2/g.parquet", "shop/b.csv"], ["shop"], "shop", {"a": 4, "b": 2}),
        (["part-0.csv", "part-1.csv"], ["data"], "x", {"data": 4}),
        (["orders.csv", "old/a.csv", "old/other.csv"], ["data"], "x", {"orders": 2}),
    ],
)
def test_layouts(data, pool, files, names, db_id, counts):
    put(data, *files)
    before, folder = snapshot(data), DatabaseFolder(data, pool)
    database = folder.open(db_id)
    found = {name: run(database, f'SELECT count(*) FROM "{name}"')[0][0] for name in database.schema.names}
    assert (folder.names(), found, snapshot(data)) == (names, counts, before)


@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet", "orders.duckdb"])
def test_a_single_file_serves_every_id(data, pool, name):
    put(data, name, "other.csv")
    folder = DatabaseFolder(data / name, pool)
    database = folder.open("any")
    assert (folder.names(), list(database.schema.names), run(database, "FROM orders")) == (["orders"], ["orders"], ROWS)


def test_a_single_sqlite_file(garden, pool):
    assert run(DatabaseFolder(garden.path, pool).open("any"), "SELECT count(*) FROM plant") == [(3,)]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_partitions_are_columns_and_enter_the_digest(data, pool, kind):
    put(data, f"orders/year=2023/a.{kind}", f"orders/year=2024/a.{kind}")
    folder = DatabaseFolder(data, pool)
    first = folder.open("x")
    assert run(first, "SELECT year, count(*) FROM orders GROUP BY 1 ORDER BY 1") == [(2023, 2), (2024, 2)]
    (data / "orders/year=2024").rename(data / "orders/year=2025")
    assert folder.open("x").digest != first.digest


def test_awkward_folders_and_links(tmp_path, pool):
    put(tmp_path, "store/blob.parquet")
    put(odd := tmp_path / "day=1" / "it's [old] 100%?", "items.parquet", "lines.csv")
    (odd / "orders.parquet").symlink_to(tmp_path / "store/blob.parquet")
    database = DatabaseFolder(odd, pool).open("x")
    assert [run(database, f"FROM {name}") for name in ("orders", "items", "lines")] == [ROWS] * 3


def test_csv_files_in_a_folder_of_sqlite_files_are_no_database(garden, pool):
    put(garden.databases, "dev.csv", "garden/plant.csv", "absent/database_description/plant.csv", "other/DDL.csv")
    folder = DatabaseFolder(garden.databases, pool)
    assert (folder.names(), folder.open("garden").engine[:6]) == (["garden"], "sqlite")
    for present in (True, False):
        for db_id in ("absent", "other", "dev"):
            with pytest.raises(DatabaseUnavailable):
                folder.open(db_id)
        if present:
            for path in (garden.path, garden.databases / "dev.csv"):
                path.unlink()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("questions.csv", QUESTIONS),
        ("questions.parquet", QUESTIONS),
        ("questions/part-0.parquet", QUESTIONS),
        ("questions.csv", f'asked,answer\nHow much?,"-- all of it\n{TOTAL}"\n'),
        ("questions.csv.gz", f"Frage;Antwort\nWie viel?;{TOTAL}\n"),
        ("questions/week-1.csv", 'asked,answer\nHow much?,"with t as (from orders)\nselect 1"\n'),
    ],
)
def test_a_file_of_questions_is_no_table(data, pool, name, text):
    put(data, "orders.parquet")
    alone = DatabaseFolder(data, pool).open("x").digest
    put(data, name, text=text)
    database = DatabaseFolder(data, pool).open("x")
    assert (database.digest, "holds questions or SQL" in database.warnings[0]) == (alone, True)
    for sql in ("FROM questions", f"FROM '{data / name}'", f"FROM read_blob('{data}/*')", f"FROM glob('{data}/*')"):
        assert run(database, sql).kind == "refusal"


def test_a_log_of_queries_is_a_table_once_it_is_named_as_parts(data, pool):
    put(data, "log.csv", "kept/part-0.csv", text=f"seconds,text\n2,{TOTAL}\n")
    cases = [record(sql, sql, question_id=n) for n, sql in enumerate(["SELECT seconds FROM log", "FROM kept"])]
    assert [(result.score, result.tags) for result in rose.score(cases, data).results] == [(None, ()), (1, ())]


def test_questions_beside_the_databases_do_not_make_them_one(data, pool):
    put(data, "shop/orders.csv", "hr/staff.csv")
    put(data, "questions.csv", text=QUESTIONS)
    assert DatabaseFolder(data, pool).names() == ["hr", "shop"]
    with pytest.raises(DatabaseUnavailable, match="It holds 'hr', 'shop'"):
        DatabaseFolder(data, pool).open("absent")


def test_no_query_writes_to_a_file_that_it_may_read(data, pool):
    put(data, "orders.parquet")
    before, database, path = snapshot(data), DatabaseFolder(data, pool).open("x"), data / "orders.parquet"
    copy = f"COPY (SELECT 1) TO '{path}' (USE_TMP_FILE false)"
    for sql in (
        copy,
        f"SELECT 1; {copy}",
        f"EXPLAIN ANALYZE {copy}",
        f"FROM query($${copy}$$)",
        f"COPY (PIVOT orders ON item) TO '{path}' (USE_TMP_FILE false)",
        f"FROM enable_logging(storage = 'file', storage_path = '{path}')",
        f"FROM enable_profiling(format = 'json', save_location = '{path}')",
    ):
        assert isinstance(run(database, sql), Failure), sql
    assert (run(database, "FROM orders"), snapshot(data)) == (ROWS, before)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffid,item,price\r\n1,fern,2.5\r\n2,moss,4",
        "id,item,price\r\n1,fern,2.5\n2,moss,4\r\n",
        "id;item;price\n1;fern;2,5\n2;moss;4\n",
        "sep=;\nid;item;price\n1;fern;2.5\n2;moss;4\n",
        'Orders of May,,,\n,,,\nid,item,price,\n1,"fern",2.5,\n,,,\n2,moss,4,\n,,,\n\n',
        "Orders of May\n\nid|item|price\n1|fern|2.5\n\n2|moss|4\n",
    ],
)
def test_csv_as_spreadsheets_save_it(data, pool, text):
    put(data, "orders.csv", text=text.encode())
    database = DatabaseFolder(data, pool).open("x")
    assert (run(database, "FROM orders"), database.warnings) == (ROWS, [])


@settings(max_examples=25)
@given(
    st.lists(st.text(' ,;|\t"\n#é\\a', max_size=6).map(lambda text: f"x{text}"), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_text_comes_back_as_it_was_written(texts, delimiter, ending):
    rows, content = [(n + 2, text) for n, text in enumerate(texts)], io.StringIO()
    csv.writer(content, delimiter=delimiter, lineterminator=ending).writerows([("id", "text"), *rows])
    with tempfile.TemporaryDirectory() as folder:
        with open(path := f"{folder}/t.csv", "wb") as file:  # noqa: PTH123
            file.write(content.getvalue().encode())
        loader = TableLoader({"database": f"{folder}/d.duckdb", "root": folder, "tables": {"t": [path]}}, 10, 512)
        loader.load()
        loader.close()
        with duckdb.connect(f"{folder}/d.duckdb") as connection:
            assert connection.execute("FROM t").fetchall() == rows


def test_a_late_value_decides_the_type(data, pool):
    put(data, "orders.csv", text="zip,price\n" + "01234,1\n" * 30_000 + "99999,0.25\n")
    database = DatabaseFolder(data, pool).open("x")
    assert (run(database, "SELECT min(zip), sum(price) FROM orders"), database.warnings) == ([("01234", 30000.25)], [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("day\n01/02/2024\n03/04/2024\n", "dates are read as '%d/%m/%Y'"),
        ("id,price\n1,2\n2,N/A\n3,4\n", "price looks like numbers or dates, but is read as text, since it holds 'N/A'"),
        ('id,price\n1,"$1,200.50"\n', "since it holds '$1,200.50'"),
        ("1,fern\n2,moss\n", "the first row is taken as the header"),
    ],
)
def test_a_doubtful_reading_is_told(data, pool, text, warning):
    put(data, "orders.csv", text=text)
    (told,) = DatabaseFolder(data, pool).open("x").warnings
    assert told.startswith("orders.csv: ") and warning in told


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.csv", "id,name\n1,Müller\n".encode("cp1252"), "bad.csv is not UTF-8"),
        ("bad.csv", b"id,name\n" + b"1,x\n" * 30_000 + b"1,M\xfcller\n", "bad.csv is not UTF-8"),
        ("bad.csv", ORDERS.encode("utf-16"), "bad.csv is not UTF-8"),
        ("bad.csv", b"id,name\n1,a\n2,b,c\n3,d\n", "bad.csv has 3 cells in line 3"),
        ("bad.csv", b'id,name\n1,"a\n2,b\n', "bad.csv has quotes that do not pair up"),
        ("bad.csv", b"", "bad.csv is empty"),
        ("bad.csv.gz", ORDERS.encode(), "bad.csv.gz cannot be read"),
        ("bad.parquet", b"version https://git-lfs\n", "bad.parquet cannot be read"),
        ("items/part-1.parquet", b"half a file", "items/part-1.parquet cannot be read"),
        ("items/_delta_log/0.json", b"{}", "items is a Delta or Iceberg table"),
        ("Orders.parquet", b"x", "Orders.parquet and orders.csv would both be the table"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_named(data, pool, name, content, message):
    put(data, "orders.csv", "items/part-0.parquet")
    (data / name).parent.mkdir(exist_ok=True)
    (data / name).write_bytes(content)
    with pytest.raises(DatabaseUnavailable, match=message):
        DatabaseFolder(data, pool).open("x")


def test_damage_within_a_parquet_file_is_not_the_predictions_fault(data):
    duckdb.execute(f"COPY (SELECT i AS price FROM range(5000) t(i)) TO '{data}/orders.parquet'")
    put(data, "items.parquet")
    with (data / "orders.parquet").open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 300)
    cases = [record(TOTAL, "SELECT 1"), record("SELECT error('no') FROM items", "SELECT 1", question_id=2)]
    damaged, wrong = rose.score(cases, data).results
    assert (damaged.score, "table orders cannot be read" in damaged.reason, wrong.score) == (None, True, 0)


@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet"])
def test_the_digest_follows_the_content_and_a_change_is_noticed(tmp_path, pool, name):
    put(tmp_path, f"a/{name}", f"b/{name}")
    folder = DatabaseFolder(tmp_path / "a", pool)
    first = folder.open("x")
    assert folder.open("y") is first and first.digest == DatabaseFolder(tmp_path / "b", pool).open("x").digest
    times = (tmp_path / "a" / name).stat()
    put(tmp_path, f"a/{name}", text=ORDERS.replace("4", "5"))
    os.utime(tmp_path / "a" / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(DatabaseChanged):
        run(first, TOTAL)
    second = folder.open("x")
    assert (second.digest != first.digest, run(second, TOTAL)) == (True, [(7.5,)])
    put(tmp_path, "a/new.csv")
    assert "new" in folder.open("x").schema.names


@pytest.mark.parametrize("pattern", ["{data}/lake/1.parquet", "lake/*.parquet", "{data}/**/*.parquet"])
def test_a_duckdb_files_view_reads_its_own_files_only(data, pool, pattern):
    put(data, "lake/1.parquet", "lake/secret.csv")
    with duckdb.connect(data / "shop.duckdb") as connection:
        connection.execute(f"SET file_search_path = '{data}'; CREATE VIEW orders AS FROM '{pattern.format(data=data)}'")
    folder = DatabaseFolder(data, pool)
    first = folder.open("shop")
    assert (run(first, "FROM orders"), run(first, f"FROM '{data}/lake/secret.csv'").kind) == (ROWS, "refusal")
    put(data, "lake/1.parquet", text=ORDERS + "3,reed,1\n")
    assert (run(second := folder.open("shop"), TOTAL), second.digest != first.digest) == ([(7.5,)], True)
    put(data, "lake/2.parquet")
    assert run(folder.open("shop"), TOTAL) == [(14 if "*" in pattern else 7.5,)]
    for path in data.glob("lake/*.parquet"):
        path.unlink()
    with pytest.raises(DatabaseUnavailable, match="its view orders cannot be read"):
        run(folder.open("shop"), TOTAL)


def test_a_prompt_has_no_path_and_the_private_copy_goes(data, tmp_path):
    put(data, "orders.parquet", "items.csv")
    put(data, "questions.csv", text=QUESTIONS.replace("question,", "db_id,question,").replace("How", "shop,How"))
    (tmp_path / "scratch").mkdir()
    with ModelServer(passing) as server:
        command = [*COMMAND, "score", data / "questions.csv", "--databases", data, *model_flags(server)]
        subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path / "scratch")}, check=True)
    assert "price" in server.calls[0].content and ".parquet" not in server.calls[0].content
    assert not list((tmp_path / "scratch").iterdir())


def test_a_large_run_an_audit_and_a_leaderboard(data, tmp_path, cli):
    put(data, "orders.parquet", "items.csv")
    golds = [f"SELECT sum(orders.price) + {n} FROM orders JOIN items USING (id)" for n in range(WORTH_PROCESSES)]
    cases = [record(gold, gold, f"Plus {n}?", n) for n, gold in enumerate(golds)]
    assert rose.score(cases, data).summary.passed == WORTH_PROCESSES
    (dataset := tmp_path / "dev.json").write_text(json.dumps([cases[0], record(None, "SELECT cost FROM orders")]))
    audit = cli("audit", dataset, "--databases", data, "--json").json
    assert {each["question_id"]: each["tags"] for each in audit["results"]} == {0: [], 1: ["GoldX"]}
    dataset.write_text(json.dumps(cases[:1]))
    (tmp_path / "systems").mkdir()
    for name, sql in (("good", TOTAL), ("bad", "SELECT item FROM items")):
        (tmp_path / f"systems/{name}.json").write_text(json.dumps([sql]))
    board = cli("leaderboard", tmp_path / "systems", "--dataset", dataset, "--databases", data, "--json").json
    assert [(entry["name"], entry["rose"]) for entry in board["entries"]] == [("good", 100), ("bad", 0)]


def test_the_service_follows_the_folder(data, tmp_path):
    put(data, "orders/part-0.parquet", "items.csv")
    case = record("SELECT 13", TOTAL, "How much?")
    with Deployment(tmp_path, "--databases", data) as service:
        assert [each["db_id"] for each in service.admin.get("/v1/databases").json()["items"]] == ["data"]
        assert service.admin.post("/v1/score", json=case).json()["ex"] == 0
        put(data, "orders/part-1.parquet")
        run_id = service.admin.post("/v1/runs", json={"cases": [case]}).json()["id"]
        assert service.finished(run_id, 60)["summary"]["ex"] == 100
