import io
import sqlite3
import zipfile
from contextlib import closing

import pytest

from support.scenes import PLANTS, Scene, counting, passing, record


def archive(entries):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, value in entries.items():
            packed.writestr(name, value)
    return content.getvalue()


def upload(api, content, name="upload.zip", **form):
    return api.curator.post("/v1/databases", files=api.file(content, name), data=form)


def test_a_worker_gets_the_newest_upload_by_digest(api, unique, tmp_path):
    scene, signatures = Scene(tmp_path, PLANTS), set()
    for count in (3, 0):
        (added,) = api.ok(upload(api, scene.path.read_bytes(), "any.bin", db_id=unique))["items"]
        assert api.ok(upload(api, scene.path.read_bytes(), f"{unique}.db"))["items"] == [added]
        assert added in api.ok(api.submitter.get("/v1/databases"))["items"]
        run = api.run(cases=[record("SELECT count(*) FROM plant", "SELECT 3", db_id=unique)])
        assert api.results(run["id"])[0]["predicted_result"]["rows"] == [[count]]
        home = api.deployment.folder / ("worker-0" if api.deployment.distributed else "server")
        assert (home / "databases" / added["digest"]).is_dir()
        signatures.add(run["signature"])
        scene.execute("DELETE FROM plant")
    assert len(signatures) == 2


def test_an_archive_brings_its_descriptions_to_the_judge(api, unique):
    notes = "original_column_name,column_description\nheight,in barleycorns"
    entries = {
        f"dev/{unique}/{unique}.sqlite": api.scene.path.read_bytes(),
        f"dev/{unique}/database_description/plant.csv": notes,
        f"dev/{unique}/database_description/stray.csv": b"\xff\0",
        f"__MACOSX/dev/{unique}/._{unique}.sqlite": "",
        f"dev/{unique}2.db": api.scene.path.read_bytes(),
    }
    assert [each["db_id"] for each in api.ok(upload(api, archive(entries)))["items"]] == [unique, f"{unique}2"]
    run = api.run(cases=[record("SELECT height FROM plant", "SELECT 1", db_id=unique)], judge=api.judge)
    assert "in barleycorns" in api.submitter.get(f"/v1/runs/{run['id']}/results/0").json()["exchanges"][0]["content"]
    assert run["warnings"][0].startswith(f"{unique}/database_description/stray.csv")


def test_no_name_leaves_its_folder(api, unique, tmp_path):
    database, target = api.scene.path.read_bytes(), f"{tmp_path}/{unique}"
    for name in (target, f"../../..{target}", f"a/../../{unique}", f"..\\{unique}"):
        assert api.refused(upload(api, archive({f"{name}.sqlite": database}))) == {"file"}
        assert api.refused(upload(api, database, db_id=name)) == {"db_id"}
        assert api.refused(api.curator.post("/v1/datasets", data={"name": name}, files=api.file([]))) == {"name"}
    for name in (str(api.scene.path.with_suffix("")), "../databases/garden/garden", "garden/garden", ".."):
        api.refused(api.submitter.post("/v1/score", json=record("SELECT 1", "SELECT 1", db_id=name)))
    assert api.ok(upload(api, database, f"../../..{target}.sqlite"))["items"][0]["db_id"] == unique
    api.ok(api.submitter.post("/v1/runs/upload", files=api.file([record("SELECT 1")], f"../../..{target}.json")))
    assert not list(tmp_path.glob(f"{unique}*"))


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"", 422),
        (b"not a database" * 100, 422),
        (b"PK and no more", 422),
        (archive({"notes.txt": "none"}), 422),
        (archive({"bad.sqlite": "not a database" * 100}), 422),
        (archive({"a/bad.sqlite": "", "b/bad.sqlite": ""}), 422),
        (archive({"bad.sqlite": bytes(6_000_000)}), 413),
        (archive({"bad.sqlite": "not a database" * 100, "bad.sqlite-wal": "nor a log" * 100}), 422),
        (archive({"bad.sqlite": "", "bad.sqlite-wal": bytes(6_000_000)}), 413),
    ],
    ids=[
        "empty",
        "text",
        "cut",
        "no database",
        "text inside",
        "twice",
        "too large unpacked",
        "a log of text",
        "too large a log",
    ],
)
def test_a_bad_upload_is_refused(api, content, status):
    response = upload(api, content, "bad.sqlite")
    api.refused(response, status)
    assert "rose-upload" not in response.text
    assert "bad" not in [each["db_id"] for each in api.curator.get("/v1/databases").json()["items"]]


def plants_in(api, db_id):
    """The number of plants that the service sees, and the signature."""
    count = "SELECT count(*) FROM plant"
    result = api.ok(api.submitter.post("/v1/score", json=record(count, count, db_id=db_id)))
    queued = api.run(cases=[record(count, count, "And on a worker?", db_id=db_id)])
    assert api.results(queued["id"])[0]["gold_result"] == result["gold_result"]
    return result["gold_result"]["rows"][0][0], result["signature"]


def test_a_served_database_is_read_with_its_newest_commits(api, unique):
    path, seen = api.scene.databases / f"{unique}.sqlite", []
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        for commit in (f"PRAGMA journal_mode = WAL; {PLANTS}", *["INSERT INTO plant (name) VALUES ('ivy')"] * 2):
            writer.executescript(commit)
            seen.append(plants_in(api, unique))
    assert [count for count, _ in seen] == [3, 4, 5]
    assert len({signature for _, signature in seen}) == 3


def test_a_queued_run_whose_database_changes_says_so(api, unique):
    path = api.scene.databases / f"{unique}.sqlite"
    path.write_bytes(api.scene.path.read_bytes())

    def meddling(call):
        with closing(sqlite3.connect(path, isolation_level=None)) as writer:
            writer.execute("UPDATE plant SET height = height + 1")
        return passing(call)

    api.model.script = meddling
    cases = [record("SELECT name FROM plant", f"SELECT {n}", f"{unique} {n}?", n, db_id=unique) for n in range(100)]
    run = api.run(cases=cases, judge=api.judge)
    assert run["summary"]["statuses"] == {"database-changed": 100}
    assert any(f"{unique} changed during the run" in text for text in run["warnings"])


@pytest.mark.parametrize("name", ["{0}/{0}.sqlite", "dev\\{0}.db"])
def test_an_archive_brings_the_committed_rows_of_its_log(api, unique, garden, name):
    name = name.format(unique)
    with closing(sqlite3.connect(garden.path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; DELETE FROM plant WHERE id = 1; BEGIN; DELETE FROM plant")
        entries = {
            name + file.name.removeprefix("garden.sqlite"): file.read_bytes() for file in garden.path.parent.iterdir()
        }
    assert len(entries) == 3
    spoilt = upload(api, archive(entries | {f"{name}-wal": bytes(5000)}))
    assert api.refused(spoilt) == {"file"} and "is not a write-ahead log" in spoilt.text
    added = api.ok(upload(api, archive(entries)))["items"]
    assert plants_in(api, unique)[0] == 2
    assert api.ok(upload(api, garden.path.read_bytes(), db_id=unique))["items"] == added  # the same, once merged


def test_an_archive_made_in_the_middle_of_a_write_is_refused(api, unique, garden):
    with closing(sqlite3.connect(garden.path, isolation_level=None)) as writer:
        writer.executescript(f"PRAGMA cache_size = 1; BEGIN; INSERT INTO plant (name) {counting(30_000)}")
        entries = {file.name.replace("garden", unique): file.read_bytes() for file in garden.path.parent.iterdir()}
    response = upload(api, archive(entries))
    assert api.refused(response) == {"file"} and "in the middle of a write" in response.text


def test_litter_in_an_archive_is_ignored(api, unique):
    database = api.scene.path.read_bytes()
    litter = ("Thumbs.db", f"{unique}/Thumbs.db", f"{unique}/thumbs.db", "ehthumbs.db", ".DS_Store", "desktop.ini")
    litter += (f"{unique}/database_description/~$plant.csv", "$RECYCLE.BIN/S-1/$R1.sqlite")
    entries = dict.fromkeys(litter, b"\xd0\xcf\x11\xe0") | {".svn/wc.db": database, f".Trash/{unique}.sqlite": database}
    for top in ("", ".data/"):
        packed = {top + name: content for name, content in (entries | {f"{unique}/{unique}.sqlite": database}).items()}
        assert [each["db_id"] for each in api.ok(upload(api, archive(packed)))["items"]] == [unique]
    assert api.ok(api.submitter.post("/v1/score", json=record("SELECT 1", "SELECT 1", db_id=unique)))["warnings"] == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole[: len(whole) // 2].ljust(len(whole), b"\0"),
        lambda whole: whole[:-4096],
        lambda whole: whole.replace(b"weed 2345", b"weed 9345", 1),
    ],
    ids=["second half zeros", "cut short", "a row that its index lacks"],
)
def test_a_damaged_upload_replaces_nothing(api, unique, garden, spoil):
    weeds = counting(3000, "'weed ' || i")
    garden.execute(f"CREATE INDEX by_name ON plant(name); INSERT INTO plant (name) {weeds}")
    good = api.ok(upload(api, whole := garden.path.read_bytes(), db_id=unique))["items"]
    both = archive({f"{unique}-sound.sqlite": whole, f"{unique}.sqlite": spoil(whole)})
    for response in (upload(api, spoil(whole), db_id=unique), upload(api, both)):
        assert api.refused(response) == {"file"} and f"{unique}.sqlite is damaged" in response.text
    assert [each for each in api.ok(api.curator.get("/v1/databases"))["items"] if unique in each["db_id"]] == good
    assert plants_in(api, unique)[0] == 3003


def test_dataset_versions_never_change(api, cases, unique):
    first = api.publish(unique, cases)
    before = api.ok(api.submitter.get(f"/v1/datasets/{unique}/1/cases"))
    assert api.publish(unique, cases) == first
    files = api.file(cases[:1]) | {"gold": ("gold.sql", "SELECT 2\tgarden\n")}
    second = api.ok(api.curator.post("/v1/datasets", data={"name": unique}, files=files))
    assert (first["version"], second["version"]) == (1, 2) and first["digest"] != second["digest"]
    assert api.ok(api.submitter.get(f"/v1/datasets/{unique}/1/cases")) == before
    assert [case["gold_sql"] for case in before["items"]] == [case["gold_sql"] for case in cases]
    listed = api.ok(api.submitter.get("/v1/datasets"))["items"]
    assert [each["size"] for each in listed if each["name"] == unique] == [1, 4]
    run = api.run(dataset=unique, predictions=["SELECT 2"])
    assert (run["dataset_version"], run["summary"]["ex"]) == (2, 100)
    api.refused(api.submitter.get(f"/v1/datasets/{unique}/3/cases"), 404)


def test_a_new_version_stays_hidden(api, cases, unique):
    api.publish(unique, cases, hidden=True)
    assert api.publish(unique, cases[:1])["hidden"]
    api.ok(api.curator.patch(f"/v1/datasets/{unique}", json={"hidden": False}))
    assert api.submitter.get(f"/v1/datasets/{unique}/1/cases").is_success
