import json

import pytest

from support.scenes import failing, record

GOLD, WIDER = (f"SELECT name FROM plant WHERE height > {height}" for height in (50, 20))


@pytest.fixture
def questions(api, unique):
    made = [record(None, GOLD, f"Which plants are tall? ({unique}, {n})", n) for n in range(2)]
    api.publish(unique, made)
    return made


def rule(api, run, word="pass", client=None, **body):
    return (client or api.curator).put(f"/v1/runs/{run['id']}/results/0/ruling", json={"ruling": word} | body)


def test_a_ruling_holds_for_its_run_and_later_ones_until_it_is_taken_back(api, unique, questions):
    body = {"dataset": unique, "predictions": [WIDER, WIDER]}
    first, earlier = api.run(**body), api.run(**body)
    api.refused(rule(api, first, client=api.submitter), 403)
    assert api.ok(rule(api, first, note="Ferns\0 count.")) == {"applied": True}
    ruled, later = api.finished(first["id"]), api.run(**body)
    assert (ruled["state"], ruled["summary"]["rose"], ruled["summary"]["ruled"]) == ("done", 50, 1)
    assert (later["summary"], later["signature"]) == (ruled["summary"], ruled["signature"])
    assert [each["reason"][-6:] for each in api.results(later["id"], score=1, sure=True)] == ["count."]
    assert api.finished(earlier["id"]) == earlier
    assert api.run(**body, rulings=False)["signature"] == first["signature"] != ruled["signature"]
    assert api.ok(api.curator.delete(f"/v1/runs/{first['id']}/results/0/ruling")) == {"applied": True}
    for run in (api.finished(first["id"]), api.run(**body)):
        assert (run["summary"], run["signature"]) == (first["summary"], first["signature"])


def test_rulings_bend_no_board(api, unique, questions):
    api.model.script = failing
    body = {"dataset": unique, "predictions": [WIDER, WIDER], "judge": api.judge}
    ours = api.run(**body, name="ours")
    old = api.ok(api.admin.post("/v1/leaderboards", json={"name": unique, "dataset": unique, "judge": api.judge}))
    calls = len(api.model.calls)
    api.ok(rule(api, ours))
    assert api.run(**body, name="theirs")["summary"]["rose"] == 50
    api.run(**body, name="plain", rulings=False)
    new = api.ok(api.admin.post("/v1/leaderboards", json={"name": unique, "dataset": unique, "judge": api.judge}))
    assert [entry["rose"] for entry in new["entries"]] == [0, 0, 0]
    again = api.ok(api.admin.get(f"/v1/leaderboards/{old['id']}"))
    assert (again["entries"], again["signature"], new["signature"]) == (old["entries"], *[ours["signature"]] * 2)
    assert len(api.model.calls) == calls


def test_rulings_stay_with_their_dataset_and_travel_as_a_file(api, unique, questions):
    api.ok(rule(api, api.run(dataset=unique, predictions=[WIDER, WIDER])))
    api.publish(copy := f"{unique}-copy", questions)
    whole = [questions[0] | {"predicted_sql": WIDER}]
    assert api.ok(api.submitter.post("/v1/score", json=whole[0]))["score"] == 0
    assert api.run(dataset=copy, predictions=[WIDER, WIDER])["summary"]["rose"] == 0
    api.refused(api.submitter.get("/v1/rulings", params={"dataset": unique}), 403)
    text = api.curator.get("/v1/rulings", params={"dataset": unique}).text
    (path := api.scene.folder / f"{unique}.jsonl").write_text(text)
    assert api.scene.score(whole, rulings=path).summary.rose == 100

    def send(content, **form):
        return api.curator.post("/v1/rulings", data=form, files=api.file(content, "rulings.jsonl"))

    assert api.ok(send(text, dataset=copy)) == api.ok(send(text, dataset=copy)) == {"imported": 1, "warnings": []}
    api.refused(send(text + json.dumps(whole[0]), dataset=copy, replace=True))
    assert api.curator.get("/v1/rulings", params={"dataset": copy}).text == text
    assert api.run(dataset=copy, predictions=[WIDER, WIDER])["summary"]["rose"] == 50
    for form in ({"replace": True}, {}):
        assert api.refused(send(" \n", dataset=copy, **form)) == {"file"}
    assert api.curator.get("/v1/rulings", params={"dataset": copy}).text == text
    assert api.ok(send("[]", dataset=copy, replace=True))["warnings"] == [
        "Removed, since the file lacks them: 1 ruling."
    ]
    assert api.run(dataset=copy, predictions=[WIDER, WIDER])["summary"]["rose"] == 0
    api.ok(send(text))
    assert api.ok(api.submitter.post("/v1/score", json=whole[0]))["score"] == 1
    assert api.ok(api.submitter.post("/v1/score", json=whole[0] | {"question": "Another?"}))["warnings"] == []
    api.ok(send("[]", replace=True))


def test_a_ruling_lapses_in_a_version_that_rewords_its_question(api, unique, questions):
    api.ok(rule(api, api.run(dataset=unique, predictions=[WIDER, WIDER])))
    api.publish(unique, [questions[0] | {"question": "Which plants are over 50?"}, questions[1]])
    run = api.run(dataset=unique, predictions=[WIDER, WIDER])
    assert (run["summary"]["rose"], "lapsed" in run["warnings"][0]) == (0, True)


def test_a_run_whose_data_has_gone_keeps_its_results(api, unique):
    (path := api.scene.databases / f"{unique}.sqlite").write_bytes(api.scene.path.read_bytes())
    api.publish(unique, [record(None, GOLD, db_id=unique)])
    run = api.run(dataset=unique, predictions=[WIDER])
    path.unlink()
    assert api.ok(rule(api, run)) == {"applied": False}
    assert api.finished(run["id"]) == run
    assert WIDER in api.curator.get("/v1/rulings", params={"dataset": unique}).text


def test_a_hidden_dataset_shows_no_difference_reason_mistake_or_ruling(api, unique):
    api.publish(unique, [record(None, GOLD, unique)], hidden=True)
    run_id = api.start(dataset=unique, predictions=["SELECT 'moss'"])
    api.ok(rule(api, api.finished(run_id), "fail", note="It is the reed."))
    for path in ("", "/results", "/results/0", "/events"):
        text = api.submitter.get(f"/v1/runs/{run_id}{path}").text
        assert "reed" not in text and "height" not in text
    summary = api.ok(api.submitter.get(f"/v1/runs/{run_id}"))["summary"]
    assert (summary["mistakes"], summary["ruled"]) == ({}, 1)


def test_what_cannot_be_ruled_is_refused(api, unique, questions):
    run = api.run(dataset=unique, predictions=["SELECT nothing", WIDER])
    assert api.refused(rule(api, run)) == api.refused(rule(api, run, "maybe")) == {"ruling"}
    api.refused(api.curator.put(f"/v1/runs/{run['id']}/results/2/ruling", json={"ruling": "pass"}), 404)
    api.refused(api.curator.delete(f"/v1/runs/{run['id']}/results/1/ruling"), 404)
    api.refused(api.curator.get("/v1/rulings", params={"dataset": "absent"}), 404)
