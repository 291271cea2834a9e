"""Proposed golds, through the routes, on SQLite and on PostgreSQL."""

import pytest

from support.drafts import EVERY, NEWER, NORTH, asked, lines, solved
from support.traces import tables_holding


@pytest.fixture
def questions(api, unique):
    made = [asked(f"How many zq{unique} {n}?", n) for n in range(4)]
    made[3]["gold_sql"] = "SELECT 1"
    api.publish(unique, made)
    return made


def upload(api, name, content, version=1):
    return api.curator.post(f"/v1/datasets/{name}/{version}/proposals", files=api.file(content, "drafts.jsonl"))


def decide(api, name, question_id, action, **fields):
    body = {"question_id": question_id, "action": action} | fields
    return api.curator.post(f"/v1/datasets/{name}/1/decisions", json=body)


def listed(api, name, show, version=1):
    items = api.ok(api.curator.get(f"/v1/datasets/{name}/{version}/questions", params={"show": show}))["items"]
    return {each["question_id"]: each for each in items}


def test_from_an_upload_to_the_next_version(api, unique, questions):
    renumbered = [solved(each | {"question_id": 9 - n, "gold_sql": None}) for n, each in enumerate(questions)]
    added = api.ok(upload(api, unique, lines(solved(asked("Another?", 0)), *reversed(renumbered))))
    assert (added["kept"], added["unpaired"], added["needless"], len(added["warnings"])) == ([0, 1, 2], [0], [3], 2)
    api.finished(api.ok(api.curator.post("/v1/audits", json={"dataset": unique, "judge": "offline"}))["id"])
    shown = {show: list(listed(api, unique, show)) for show in ("undecided", "no-gold", "audited", "unaudited")}
    assert shown == {"undecided": [0, 1, 2], "no-gold": [0, 1, 2], "audited": [3], "unaudited": []}
    first = listed(api, unique, "undecided")[0]
    assert (first["finding"]["tags"], first["finding"]["proposal"]["readings"][0]["votes"]) == ([], 3)
    assert NORTH not in api.submitter.get(f"/v1/datasets/{unique}/1/cases").text
    api.refused(api.curator.post(f"/v1/datasets/{unique}/1/publish"), 409)

    assert api.refused(decide(api, unique, 0, "accept")) == {"sql"}
    made = api.ok(decide(api, unique, 0, "accept", sql=EVERY, revision=first["revision"]))
    assert (made["action"], made["vote"], made["result"]["rows"]) == ("accept", "1 of 6 drafts gives this", [[3]])
    api.refused(decide(api, unique, 0, "accept", sql=NORTH, revision=first["revision"]), 409)
    api.ok(decide(api, unique, 2, "dismiss"))
    again = api.ok(upload(api, unique, lines(*(solved(each, NEWER) for each in questions[:3]))))
    assert (again["kept"], again["needless"], "stay dismissed" in again["warnings"][1]) == ([1, 2], [0], True)
    api.ok(decide(api, unique, 1, "accept", sql=NORTH))  # as it was read before the newer one came

    api.ok(api.curator.post(f"/v1/datasets/{unique}/1/publish"))
    published = listed(api, unique, "all", 2)
    assert [published[n]["case"].get("gold_sql") for n in range(3)] == [EVERY, NORTH, None]
    assert published[2]["finding"]["proposal"]["candidates"] == 2 and not listed(api, unique, "undecided", 2)
    api.refused(upload(api, unique, lines(solved(questions[2]))), 409)


def test_a_bad_file_changes_nothing(api, unique, questions):
    api.ok(upload(api, unique, lines(solved(questions[0]))))
    before, good = listed(api, unique, "all"), lines(solved(questions[0], NEWER))
    for content in (
        "",
        b"\xff\xfe\x00",
        lines(*questions),
        good + good[:80],
        good + lines(questions[1] | {"proposal": {}}),
    ):
        refused = upload(api, unique, content)
        assert api.refused(refused) == {"file"} and "rose-upload" not in refused.text
    assert listed(api, unique, "all") == before


def test_proposals_belong_to_one_dataset_and_go_with_it(api, unique, questions):
    api.publish(twin := f"{unique}-twin", questions)
    api.ok(upload(api, unique, lines(solved(questions[0]))))
    assert not listed(api, twin, "undecided")
    api.ok(upload(api, twin, lines(solved(questions[0], NEWER))))
    api.ok(api.curator.post(f"/v1/datasets/{unique}/rename", json={"name": (renamed := f"{unique}-new")}))
    assert api.ok(api.curator.delete(f"/v1/datasets/{twin}"))["removed"]["findings"] == 1
    assert listed(api, renamed, "undecided")[0]["finding"]["proposal"]["candidates"] == 6
    api.ok(api.curator.delete(f"/v1/datasets/{renamed}"))
    with api.store() as store:
        assert not tables_holding(store, f"zq{unique}")
