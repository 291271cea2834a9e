"""What users wrote stays text, on every page and in every file."""

import json
import subprocess
import sys
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from rose_api.pages.highlighting import highlighted
from support.model_server import ModelServer
from support.scenes import passing
from support.servers import wait_until

HOSTILE = '"></textarea></title><script>planted()</script><img src=x planted=1>{{7*7}}\u202e'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def assert_inert(html):
    page = Parsed(html)
    assert "<script>planted()</script>" in page.text
    assert page.tags.count("script") == 1 and "img" not in page.tags
    assert not {"planted", "src", "style"} & page.attributes
    assert "\u202e" not in html


def hostile_cases():
    query = f"SELECT name, '{HOSTILE}' AS [{HOSTILE}] /* {HOSTILE} */ FROM vessel"
    texts = dict.fromkeys(("question_id", "question", "evidence", "difficulty"), HOSTILE)
    case = texts | {"db_id": "ferries", "gold_sql": f"{query} ORDER BY built LIMIT 1", "predicted_sql": query}
    return [case, case | {"question_id": 2, "question": f"{HOSTILE}?", "predicted_sql": HOSTILE}]


def test_on_every_page(site):
    cases, admin = hostile_cases(), site.visitor("admin", name=HOSTILE)
    site.add_dataset("hostile", cases)
    run = site.add_run("hostile", HOSTILE, [case["predicted_sql"] for case in cases])
    board = site.add_board("hostile", HOSTILE)
    site.finished(site.admin.post("/v1/audits", json={"dataset": "hostile"}).json()["id"])
    fix = cases[0]["predicted_sql"]
    decided = site.send(admin, "/datasets/hostile/1", question_id=HOSTILE, action="edit", sql=fix, note=HOSTILE)
    assert decided.status_code == site.send(admin, "/datasets/hostile/1/publish").status_code == 303
    labelled = [case | {"label": label} for label, case in enumerate(cases)]
    verdicts = [{"question_id": case["question_id"], "score": 1} for case in cases]
    body = {"name": HOSTILE, "cases": labelled, "verdicts": verdicts, "judge": HOSTILE.replace("/", "")}
    site.admin.post("/v1/validations", json=body).raise_for_status()

    with ModelServer(lambda call: passing(call) | {"reason": HOSTILE}) as server:
        body = {"model": "compatible/scripted", "base_url": server.url, "price": [1, 2], "prover_prompt": HOSTILE}
        judge = site.admin.post("/v1/judges", json=body).raise_for_status().json()["name"]
        choices = {"dataset": "hostile@2", "judge": judge}
        estimate = admin.get(f"/leaderboards/{board}/next", params=choices)
        assert estimate.status_code == 200 and server.calls == []
        rescored = f"/leaderboards/{site.admin.post(f'/v1/leaderboards/{board}/rescore', json=choices).json()['id']}"
        wait_until(lambda: site.admin.get(f"/v1{rescored}").json()["state"] == "done")
    judged = site.admin.get(f"/v1{rescored}").json()["runs"][HOSTILE]
    site.admin.post("/v1/promotions", json={"judge": judge, "force": HOSTILE}).raise_for_status()
    site.admin.post("/v1/promotions/rollback", json={"reason": HOSTILE}).raise_for_status()

    paths = ["/runs", f"/runs/{run}", f"/runs/{run}/cases/0", f"/runs/{run}/cases/1", f"/runs/{judged}/cases/0"]
    paths += ["/datasets/hostile", "/datasets/hostile/1?show=all", "/leaderboards", f"/leaderboards/{board}", rescored]
    reader = site.visitor("curator")  # whose own name is harmless, so the text found is the page's
    for path in [*paths, "/judges"]:
        assert_inert(reader.get(path).raise_for_status().text)
    walked = dict(site.walk(admin, f"/runs/{judged}", "/datasets/hostile", rescored, "/keys", "/databases"))
    assert len(walked) > 20
    for address, response in walked.items():
        assert response.status_code == 200, address
        if "text/html" in response.headers["content-type"] and "content-disposition" not in response.headers:
            assert_inert(response.text)
    assert "Refuter" in reader.get(f"/runs/{judged}/cases/0").text
    assert_inert(estimate.text)
    assert_inert(admin.get("/runs/none").text)
    for back in ({"_form": "score", "_page": "/runs"}, {"_form": HOSTILE, "_page": HOSTILE}):
        assert_inert(site.send(admin, "/runs", {"file": (HOSTILE, HOSTILE)}, name=HOSTILE, **back).text)
    signing_in = Parsed(site.send(site.client(), "/runs", name=HOSTILE, _form="score", _page="/runs").text)
    assert "img" not in signing_in.tags and "What you typed is kept" in signing_in.text


def test_in_the_three_files(site, cli, tmp_path):
    systems, out = tmp_path / "systems", tmp_path / "page.html"
    systems.mkdir()
    cases = systems / "<img src=x planted=1>.json"
    cases.write_text(json.dumps(hostile_cases()))
    flags = ["--databases", site.cases_file.parent / "databases", "--html", out]
    for command in (["score", cases], ["audit", cases], ["leaderboard", systems, "--dataset", cases]):
        assert cli(*command, *flags).code == 0
        html = out.read_text("utf-8")
        assert_inert(html)
        assert "default-src" in html
        out.unlink()


def test_files_need_no_web_framework():
    check = "import sys, rose_api.pages.html_reports; sys.exit('fastapi' in sys.modules or 'starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def marked(sql, other):
    return ["".join(piece.text for piece in each.pieces) for each in highlighted(sql, other) if each.differs]


def test_only_real_differences_are_marked():
    ours = "select v.name from vessel v join port p on p.id = v.home where p.island = 'Skerra'"
    theirs = "SELECT T1.name FROM vessel AS T1 INNER JOIN port AS T2 ON T2.id = T1.home WHERE T2.island = 'skerra'"
    assert marked(ours, theirs) == ["'Skerra'"]
    assert marked(f"```sql\n{ours}\n```", ours) == []


def test_a_column_of_another_table_is_marked():
    ours = "SELECT a.name, a.id FROM vessel a JOIN port AS b ON b.id = a.home"
    assert marked(ours, ours.replace("a.name", "b.name")) == ["a.name"]
    assert marked(ours, 'SELECT "port".name, id FROM vessel JOIN port ON port.id = vessel.home') == ["a.name"]
    assert marked("SELECT a.id FROM (SELECT id FROM port) a", "SELECT b.id FROM (SELECT id FROM port) b") == []
    assert (
        marked("SELECT 1 FROM bed a JOIN pot b ON a.id = b.id", "SELECT 1 FROM bed JOIN pot ON pot.id = bed.id") == []
    )


_WORDS = ["SELECT", "from", "JOIN", "a", ".", "'", '"', "(", ")", ";", " ", "\n", "--", "/*", "*/", "```", "sql", "1"]
queries = st.lists(st.sampled_from(_WORDS) | st.text(max_size=2), max_size=20).map("".join)


@given(queries, queries)
def test_highlighting_changes_only_white_space(sql, other):
    shown = "".join(piece.text for stretch in highlighted(sql, other) for piece in stretch.pieces)
    assert shown.split() == sql.split()
    assert marked(sql, sql) == []
