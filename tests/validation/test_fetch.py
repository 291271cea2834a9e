import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rose_validation import rose_vec
from support.scenes import record


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Invented files in the authors' layout, whose two sets reuse ids."""
    for part in ("bird", "spider"):
        cases = [record(f"SELECT {n}", "SELECT 1", f"{part}?", n, label=bool(n)) for n in (0, 1)]
        verdicts = [{"question_id": n, "score": float(n or part == "bird")} for n in (0, 1)]
        for template, records in ((rose_vec.LABELS, cases), (rose_vec.VERDICTS, verdicts)):
            path = tmp_path / "clone" / template.format(part)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(records))
            monkeypatch.setitem(rose_vec.DIGESTS, template.format(part), hashlib.sha256(path.read_bytes()).hexdigest())
    return tmp_path / "clone"


@pytest.fixture(params=["server", "folder"])
def origin(request, clone):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=clone)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/" if request.param == "server" else clone
        server.shutdown()


def test_the_fetched_set_is_ready_for_the_gate(cli, origin, garden):
    assert "rose data fetch" in cli("validate", "rose-vec", "--databases", garden.databases).err
    fetched = cli("data", "fetch", "rose-vec", "--from", origin)
    assert (fetched.code, "BIRD's dev databases" in fetched.out) == (0, True)
    run = cli("validate", "rose-vec", "--databases", garden.databases, "--against", "ROSE-o3-2504", "--json")
    assert (run.code, run.json["cases"], run.json["gate"]["differences"]["accuracy"]["incumbent"]) == (0, 4, 75)


@pytest.mark.parametrize(("damage", "message"), [("change", "SHA-256 differs"), ("remove", "cannot be fetched")])
def test_a_wrong_file_leaves_nothing_behind(cli, origin, clone, home, damage, message):
    path = clone / rose_vec.VERDICTS.format("spider")
    path.write_text("[]") if damage == "change" else path.unlink()
    run = cli("data", "fetch", "rose-vec", "--from", origin)
    assert (run.code, message in run.err, (home / "data").exists()) == (2, True, False)


def test_the_pinned_digests_are_the_published_ones(real_data):
    published = (real_data / "README.md").read_text()
    assert rose_vec.COMMIT in published
    for path, digest in rose_vec.DIGESTS.items():
        assert any(path in line and digest in line for line in published.splitlines())
