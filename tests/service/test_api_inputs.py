"""What a team brings beside its cases reaches the service as it reaches a local run."""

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
