import json
import threading

import pytest

from support.scenes import passing, record


def events(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


@pytest.fixture
def gate(api):
    """The judge answers only once this is set."""
    gate = threading.Event()
    api.model.script = lambda call: gate.wait(60) and passing(call)
    yield gate
    gate.set()


def test_one_case_is_scored_and_paid_for_once(api, cases):
    offline = api.ok(api.submitter.post("/v1/score", json=cases[1]))
    assert (offline["score"], offline["ex"], offline["judge"]) == (1, 0, "offline")
    first, again = (api.ok(api.submitter.post("/v1/score", json=cases[0], params={"judge": api.judge})) for _ in "12")
    assert (first["score"], first["usage"]["calls"], again["usage"]["calls"]) == (1, 1, 0)
    assert first["signature"] == again["signature"] != offline["signature"]


def test_the_clock_can_be_pinned(api):
    case = record("SELECT '2020-02-03'", "SELECT date('now')")
    result = api.ok(api.submitter.post("/v1/score", json=case, params={"now": "2020-02-03"}))
    assert result["ex"] == 1 and "now:2020-02-03" in result["signature"]


def test_every_way_of_giving_cases_scores_alike(api, cases, unique):
    api.publish(unique, cases)
    queries = [case["predicted_sql"] for case in cases]
    by_id = [{"question_id": n, "predicted_sql": sql} for n, sql in reversed(list(enumerate(queries)))]
    uploads = [({}, api.file(cases)), ({"dataset": f"{unique}@1"}, api.file("\n".join(queries), "queries.sql"))]
    ids = [api.ok(api.submitter.post("/v1/runs/upload", data=form, files=file))["id"] for form, file in uploads]
    ids += [api.start(cases=cases), api.start(dataset=unique, predictions=by_id)]
    ids += [api.start(questions=cases, predictions=queries)]
    runs = list(map(api.finished, ids))
    assert {(run["state"], run["finished_cases"], run["signature"]) for run in runs} == {
        ("done", 4, runs[0]["signature"])
    }
    assert [[result["score"] for result in api.results(each)] for each in ids] == [[1, 1, 0, None]] * 5
    assert [runs[0]["summary"][name] for name in ("cases", "scored", "unscored", "passed")] == [4, 3, 1, 2]


def test_results_are_paged_and_filtered(api, cases, unique):
    cases.append(record("SELECT 1", "SELECT absent FROM plant", unique, 4))
    run_id = api.run(cases=cases, judge=api.judge)["id"]
    pages = [api.ok(api.submitter.get(f"/v1/runs/{run_id}/results?limit=3&offset={n}")) for n in (0, 3, 9)]
    assert [(len(p["items"]), p["total"], p["next_offset"]) for p in pages] == [(3, 5, 3), (2, 5, None), (0, 5, None)]
    for filters, positions in [
        ({"score": 0}, [2]),
        ({"scored": False}, [3]),
        ({"disagree": True, "status": "ok"}, [1]),
        ({"status": "prediction-error"}, [2]),
        ({"tag": "GoldX"}, [4]),
        ({"db_id": unique}, [3]),
        ({"score": 1, "offset": 1, "limit": 1}, [1]),
    ]:
        assert [result["position"] for result in api.results(run_id, **filters)] == positions, filters


def test_runs_are_listed_newest_first_and_only_to_their_owner(api, cases):
    owner, other = api.new_client("submitter"), api.new_client("submitter")
    first, second = (api.run(owner, cases=cases[:1])["id"] for _ in "12")
    assert [run["id"] for run in api.ok(owner.get("/v1/runs?state=done"))["items"]] == [second, first]
    assert api.ok(owner.get("/v1/runs?limit=1"))["next_offset"] == 1
    assert api.ok(owner.get("/v1/runs?state=cancelled"))["total"] == api.ok(other.get("/v1/runs"))["total"] == 0
    for tail in ("", "/events", "/results", "/results/0"):
        api.refused(other.get(f"/v1/runs/{first}{tail}"), 404)
        assert api.curator.get(f"/v1/runs/{first}{tail}").is_success
    for action in ("cancel", "retry"):
        api.refused(other.post(f"/v1/runs/{first}/{action}"), 404)
        api.refused(api.curator.post(f"/v1/runs/{first}/{action}"), 403)
        assert api.admin.post(f"/v1/runs/{first}/{action}").is_success


def test_the_full_exchange_is_what_the_judge_saw_and_said(api, unique):
    case = record("SELECT name FROM plant", "SELECT bed FROM plant", unique)
    run_id = api.run(cases=[case], judge=api.judge)["id"]
    exchanges = api.ok(api.submitter.get(f"/v1/runs/{run_id}/results/0"))["exchanges"]
    calls = [call for call in api.model.calls if unique in call.content]
    assert [call.stage for call in calls] == ["prover", "refuter"]
    assert [(e["stage"], e["instructions"], e["content"], json.loads(e["reply"])) for e in exchanges] == [
        (call.stage, call.instructions, call.content, passing(call)) for call in calls
    ]
    api.refused(api.submitter.get(f"/v1/runs/{run_id}/results/1"), 404)


def test_events_follow_a_run_to_its_end(api, cases, gate):
    run_id = api.start(cases=cases, judge=api.judge)
    with api.submitter.stream("GET", f"/v1/runs/{run_id}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        stream = events(response.iter_lines())
        kind, run = next(stream)
        assert (kind, run["summary"]) == ("progress", None)
        gate.set()
        assert list(stream)[-1] == ("end", api.finished(run_id))


def test_revoking_a_key_ends_its_events(api, cases, gate):
    run_id, watcher = api.start(cases=cases, judge=api.judge), api.new_client("curator")
    with watcher.stream("GET", f"/v1/runs/{run_id}/events") as response:
        api.ok(api.admin.delete(f"/v1/keys/{watcher.get('/v1/me').json()['id']}"))
        gate.set()
        assert "end" not in dict(events(response.iter_lines()))


def test_a_cancelled_run_is_unscored_until_it_is_retried(api, cases, gate):
    run_id = api.start(cases=cases[:2], judge=api.judge)
    api.refused(api.submitter.post(f"/v1/runs/{run_id}/retry"), 409)
    run = api.ok(api.submitter.post(f"/v1/runs/{run_id}/cancel"))
    assert (run["state"], run["summary"]["unscored"], run["summary"]["rose"]) == ("cancelled", 2, None)
    assert {result["status"] for result in api.results(run_id)} == {"cancelled"}
    gate.set()
    api.ok(api.submitter.post(f"/v1/runs/{run_id}/retry"))
    run = api.finished(run_id)
    assert (run["state"], run["summary"]["rose"]) == ("done", 100)
    assert api.ok(api.submitter.post(f"/v1/runs/{run_id}/cancel"))["state"] == "done"


def test_a_retry_finds_a_database_that_has_since_been_uploaded(api, cases, unique):
    run_id = api.run(cases=cases)["id"]
    api.ok(api.curator.post("/v1/databases", files=api.file(api.scene.path.read_bytes(), f"{unique}.sqlite")))
    api.ok(api.submitter.post(f"/v1/runs/{run_id}/retry"))
    assert api.finished(run_id)["summary"]["unscored"] == 0


@pytest.mark.parametrize(
    "odd",
    [
        {"predicted_sql": "SELECT '\ud800'"},
        {"predicted_sql": "SELECT '\0', x'ff', 1e999, CAST(x'ff' AS TEXT)"},
        {"predicted_sql": float("nan")},
        {"question": "Which\0 \ud800?", "question_id": "\0\udfff", "difficulty": "\ud800", "evidence": "\udc00"},
        {"question": "Which\0?", "question_id": "a\0", "difficulty": "\0"},
        {"db_id": "\ud800"},
        {"question_id": 10**30},
        {"predicted_sql": None, "predicted_result": {"columns": ["\ud800"], "rows": [["\ud800"]]}},
        {"predicted_sql": None, "predicted_result": {"columns": ["a"], "rows": [[float("inf")], [float("nan")]]}},
    ],
    ids=ascii,
)
def test_odd_values_are_scored_or_refused(api, cases, odd):
    case, headers = cases[0] | odd, {"Content-Type": "application/json"}
    scored = api.submitter.post("/v1/score", content=json.dumps(case), headers=headers)
    started = api.submitter.post("/v1/runs", content=json.dumps({"cases": [case, cases[1]]}), headers=headers)
    assert (scored.status_code, started.status_code) in ((200, 202), (422, 422)), (scored.text, started.text)
    if started.is_success:
        run_id = api.finished(started.json()["id"])["id"]
        assert api.results(run_id)[0]["score"] == scored.json()["score"] is not None


CASE = record("SELECT 1", "SELECT 1")


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("runs", {"cases": [CASE, {"db_id": "garden"}]}, "cases[1].question"),
        ("runs", {"cases": [CASE | {"question_id": []}]}, "cases[0].question_id"),
        ("runs", {"cases": [CASE, CASE | {"db_id": "../garden"}]}, "cases[1]"),
        ("runs", {"questions": [CASE | {"question": ""}], "predictions": ["SELECT 1"]}, "questions[0]"),
        ("runs", {"questions": [CASE], "predictions": ["SELECT 1"] * 2}, "predictions"),
        ("runs", {"cases": []}, "cases"),
        ("runs", {}, "cases"),
        ("runs", {"cases": [CASE], "jugde": "offline"}, "jugde"),
        ("runs", {"cases": [CASE], "judge": "compatible/any"}, "judge"),
        ("runs", {"cases": [CASE], "judge": "nobody"}, "judge"),
        ("runs", {"cases": [CASE], "now": "soon"}, "now"),
        ("runs", {"cases": [CASE], "timeout_seconds": 31}, "timeout_seconds"),
        ("score", CASE | {"db_id": "absent"}, "db_id"),
        ("score", CASE | {"db_id": "/garden"}, "body"),
        ("keys", {"name": "a", "role": "owner"}, "role"),
        ("judges", {"model": "nobody"}, "model"),
        ("judges", {"model": "compatible/a", "parameters": {"heat": 1}}, "parameters"),
        ("judges", {"model": "compatible/a", "parameters": {"temperature": 10**400}}, "parameters"),
        ("judges", {"model": "compatible/a", "parameters": {"extra_body": {"a": float("nan")}}}, "parameters"),
        ("judges", {"model": "compatible/a", "parameters": {"extra_body": {"a": "\ud800"}}}, "parameters"),
        ("judges", {"model": "compatible/a", "base_url": "nowhere"}, "base_url"),
        ("judges", {"model": "compatible/a", "month": "May"}, "month"),
        ("validations", {"cases": [CASE]}, "cases[0]"),
        ("promotions", {"judge": "nobody"}, "judge"),
    ],
)
def test_a_problem_names_its_field(api, path, body, field):
    response = api.admin.post(f"/v1/{path}", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert api.refused(response) == {field}


def test_other_errors_are_problems_too(api):
    api.refused(api.admin.get("/v1/nothing"), 404)
    api.refused(api.admin.get("/v1/runs/no-such-run"), 404)
    api.refused(api.admin.put("/v1/runs"), 405)
    api.refused(api.admin.post("/v1/runs", json={"dataset": "absent", "predictions": []}), 404)
    assert api.refused(api.admin.get("/v1/runs?limit=0")) == {"limit"}
    assert api.refused(api.admin.post("/v1/runs", content="{", headers={"Content-Type": "application/json"})) == {
        "body"
    }
    unreadable = api.admin.post("/v1/runs/upload", files=api.file("[{"))
    assert api.refused(unreadable) == {"file"} and "rose-upload" not in unreadable.text
