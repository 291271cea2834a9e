"""Uploads of DuckDB, CSV and Parquet files."""

import io
import zipfile

import duckdb
import pytest

from support.scenes import record

CSV = "name,height\nfern,30\nmoss,2\n"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def files(tmp_path):
    (tmp_path / "plant.csv").write_text(CSV)
    with duckdb.connect(tmp_path / "shop.db") as made:
        made.execute(f"CREATE TABLE plant AS FROM '{tmp_path}/plant.csv'; COPY plant TO '{tmp_path}/plant.parquet'")
    with duckdb.connect(tmp_path / "views.duckdb") as made:
        made.execute(f"CREATE VIEW plant AS FROM '{tmp_path}/plant.csv'")
    packed = {".data/plant.csv": CSV, ".data/bed.tsv": "a\tb\n1\t2\n", "__MACOSX/.data/._plant.csv": "x"}
    (tmp_path / "tables.zip").write_bytes(zipped(packed))
    return lambda name: {"file": (name, (tmp_path / name).read_bytes())}


def test_each_kind_is_scored_by_a_worker_elsewhere(distributed, unique, files):
    api, names = distributed, ["shop.db", "plant.csv", "plant.csv", "plant.parquet", "tables.zip"]
    for n, name in enumerate(names):
        api.ok(api.curator.post("/v1/databases", data={"db_id": f"{unique}{n or 'old'}"}, files=files(name)))
    api.ok(api.admin.post(f"/v1/databases/{unique}old/rename", json={"name": f"{unique}0"}))
    cases = [record("SELECT sum(height) FROM plant", "SELECT 32", "Sum?", n, db_id=f"{unique}{n}") for n in range(5)]
    assert [each["ex"] for each in api.results(api.run(cases=cases)["id"])] == [1] * 5
    for run in api.ok(api.admin.get("/v1/runs", params={"limit": 1}))["items"]:
        api.ok(api.admin.delete(f"/v1/runs/{run['id']}"))
    for n in range(5):
        api.ok(api.admin.delete(f"/v1/databases/{unique}{n}"))


def test_views_may_not_read_the_servers_files(embedded, files):
    response = embedded.curator.post("/v1/databases", files=files("views.duckdb"))
    assert embedded.refused(response) == {"file"} and "its views read other files" in response.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cases.csv", "question,gold_sql\nWhich?,SELECT 1 FROM t\n", "holds questions or SQL"),
        ("plant.csv.gz", b"\x1f\x8b", "ends in .csv"),
        ("plant.parquet", b"not parquet at all", "plant.parquet"),
        ("two.zip", zipped({"a/plant.csv": CSV, "b/bed.csv": CSV}), "one folder"),
        ("cut.duckdb", b"12345678DUCK" + bytes(50), "cut.duckdb"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_is_no_database_is_refused(embedded, name, content, cause):
    response = embedded.curator.post("/v1/databases", files=embedded.file(content, name))
    assert embedded.refused(response) == {"file"}
    assert cause in response.text and "rose-upload" not in response.text
