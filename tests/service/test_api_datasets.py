"""A dataset's questions keep their identity, and its downloads their layout."""

import csv
import io
import json

import pytest

from rose_api.service.datasets import Datasets
from support.scenes import record

GOLD, WIDER = (f"SELECT name FROM plant WHERE height > {height}" for height in (50, 20))
NAMES = ["fern", "moss", "reed", "oak", "ash", "elm", "yew", "ivy", "rue", "fig"]
ASKED = [
    {"db_id": "garden", "question": f"How tall is the {n}?", "SQL": f"SELECT height FROM plant WHERE name = '{n}'"}
    for n in NAMES
]


def test_a_new_version_says_what_became_of_each_question(api, unique):
    assert api.publish(unique, ASKED[:5])["changes"] is None
    second = [ASKED[4], ASKED[0] | {"SQL": GOLD}, ASKED[1] | {"question": "How tall is our moss?"}, ASKED[5], ASKED[3]]
    counts = {"same": 2, "corrected": 1, "reworded": 1, "added": 1, "dropped": 1}
    assert api.publish(unique, second)["changes"] == counts
    path = f"/v1/datasets/{unique}/2/changes"
    listed = api.ok(api.curator.get(path))["items"]
    assert [
        (each["change"], *(c and c["question_id"] for c in (each["before"], each["after"]))) for each in listed
    ] == [
        ("corrected", 0, 1),
        ("dropped", 2, None),
        ("reworded", 1, 2),
        ("added", None, 3),
    ]
    middle = api.ok(api.curator.get(path, params={"offset": 1, "limit": 2}))
    assert middle == {"items": listed[1:3], "total": 4, "next_offset": 3}
    api.refused(api.submitter.get(path), 403)

    api.publish(unique, [ASKED[2], *second])
    with api.store() as store:
        datasets = Datasets(store)
        first, third = datasets.find(unique, 1), datasets.find(unique, 3)
        assert datasets.paired(first, third).earlier == [2, 4, 0, 1, None, 3]  # a dropped question may come back
        (found,), total = datasets.page(third, 0, 10, words="MOSS  our ", db_id="garden")
        assert (found, total) == (datasets.question(third, datasets.identities(first)[1]), 1)
        assert datasets.page(third, 0, 10, words="%\0")[1] == 0


SPIDER = [
    {"db_id": "garden", "query": sql, "query_toks": sql.split(), "question": f"Plants {n}?", "sql": {"from": [n]}}
    for n, sql in enumerate([GOLD, WIDER])
]
OWN = [{"ID": f"q{n}", "Prompt": f"Größe {n}?", "db": "garden", "Gold SQL": GOLD, "evidence": None} for n in range(2)]
TABLE = "\ufeffQuestion ID;Question;DB_ID;SQL;Asked By\r\n"
TABLE += f'7;"Tall; ""very""?";garden;{GOLD};Zoë\r\n8;Wide?;garden;{WIDER};\r\n'


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("dev.json", json.dumps(SPIDER, indent=2) + "\n", {}),
        ("dev.json", json.dumps({"cases": ASKED[:2]}, indent=2) + "\n", {}),
        (
            "own.jsonl",
            "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OWN),
            {"field": ["question=Prompt", "db_id=db"]},
        ),
        ("sheet.csv", TABLE, {}),
        ("sheet.tsv", f"db_id\tquestion\tquery\r\ngarden\tTall?\t{GOLD}\r\n", {}),
    ],
)
def test_a_download_is_the_uploaded_file(embedded, unique, name, text, form):
    embedded.ok(embedded.curator.post("/v1/datasets", data={"name": unique} | form, files=embedded.file(text, name)))
    download = embedded.curator.get(f"/v1/datasets/{unique}/1/export", params={"format": "uploaded"})
    assert download.content.decode() == text
    assert download.headers["content-disposition"].endswith(f'{unique}-1.{name.partition(".")[2]}"')


def test_a_published_version_keeps_the_layout_and_finds_room_for_what_is_new(api, unique):
    api.ok(api.curator.post("/v1/datasets", data={"name": unique}, files=api.file(TABLE, "sheet.csv")))
    path = f"/v1/datasets/{unique}"
    api.ok(api.curator.post(f"{path}/1/decisions", json={"question_id": 7, "action": "add-gold", "sql": WIDER}))
    api.ok(api.curator.post(f"{path}/1/decisions", json={"question_id": 8, "action": "rewrite", "hint": "Over 20."}))
    published = api.ok(api.curator.post(f"{path}/1/publish"))
    text = api.curator.get(f"{path}/2/export?format=uploaded").content.decode("utf-8-sig")
    assert next(csv.reader(io.StringIO(text), delimiter=";"))[3:] == ["SQL", "Asked By", "gold_sql", "evidence"]
    again = api.ok(api.curator.post("/v1/datasets", data={"name": f"{unique}-again"}, files=api.file(text, "a.csv")))
    assert again["digest"] == published["digest"]


def test_golds_that_came_in_their_own_file_go_back_to_it(embedded, unique):
    questions, lines = [{"db_id": "garden", "question": "Tall?"}], f"{GOLD}\tgarden\n"
    files = embedded.file(questions) | {"gold": ("gold.sql", lines)}
    embedded.ok(embedded.curator.post("/v1/datasets", data={"name": unique}, files=files))
    path = f"/v1/datasets/{unique}/1/export"
    assert embedded.curator.get(f"{path}?format=uploaded").json() == questions
    assert embedded.curator.get(f"{path}?format=gold").text == lines
    assert embedded.curator.get(path).json()[0]["SQL"] == GOLD


def test_a_ruling_follows_its_question_and_an_upload_says_when_it_lapses(api, unique):
    tall = {"db_id": "garden", "question": f"Which plants are tall? {unique}", "SQL": GOLD}
    api.publish(unique, [ASKED[0], tall])
    run = api.run(dataset=unique, predictions=[WIDER, WIDER])
    api.ok(api.curator.put(f"/v1/runs/{run['id']}/results/1/ruling", json={"ruling": "pass"}))
    assert api.publish(unique, [tall, ASKED[1]])["warnings"] == []
    run = api.run(dataset=unique, predictions=[WIDER, WIDER])
    assert ([each["score"] for each in api.results(run["id"])], run["warnings"]) == ([1, 0], [])
    api.publish(unique, [tall | {"question": "Quelles plantes sont hautes ?"}])
    # By now its words, gold and id have all changed, and only its identity leads to it.
    last = tall | {"question": "Quelles plantes sont hautes ?", "SQL": f"{GOLD} + 1"}
    (warning,) = api.publish(unique, [*ASKED[:2], last])["warnings"]
    assert "lapsed" in warning and "question_id 2." in warning


def test_a_hidden_questions_ruling_never_reaches_a_submitter_who_sends_it_whole(embedded, unique):
    api, case = embedded, record(WIDER, GOLD, f"Which plants are tall? {unique}")
    api.publish(unique, [case], hidden=True)
    ruling = {"ruling": "pass", "note": "The gold wants 50."}
    for client, applied in ((api.curator, True), (api.submitter, False)):
        run = api.run(client, cases=[case])
        assert api.ok(api.curator.put(f"/v1/runs/{run['id']}/results/0/ruling", json=ruling)) == {"applied": applied}
    assert "wants" not in api.submitter.get(f"/v1/runs/{run['id']}/results/0").text
    for guess in (case, case | {"gold_sql": "SELECT 1"}, case | {"evidence": "Tall is tall."}):
        result = api.ok(api.submitter.post("/v1/score", json=guess))
        assert (result["score"], result["ruling"], result["warnings"]) == (0, None, [])
    assert api.ok(api.curator.post("/v1/score", json=case))["score"] == 1


def test_predictions_for_another_version_are_refused_with_its_number(embedded, unique):
    embedded.publish(unique, ASKED[:-1])
    embedded.publish(unique, ASKED[1:], hidden=True)
    predictions = [each["SQL"] + " LIMIT 1" for each in ASKED[:-1]]
    refused = embedded.submitter.post("/v1/runs", json={"dataset": unique, "predictions": predictions})
    assert refused.status_code == 422 and f"They fit {unique}@1" in refused.text


def test_a_submitter_is_not_told_that_it_has_guessed_the_hidden_golds(embedded, unique):
    embedded.publish(unique, ASKED, hidden=True)
    run = embedded.run(dataset=unique, predictions=[each["SQL"] for each in ASKED])
    assert "own gold" in embedded.admin.get(f"/v1/runs/{run['id']}").text
    assert "own gold" not in embedded.submitter.get(f"/v1/runs/{run['id']}").text
