"""Fills a store through a release's own service, and saves the store and what the service then showed.

    PYTHONPATH=RELEASE:RELEASE/api:RELEASE/validation:RELEASE/tests python make_store.py store-0001-full

RELEASE is a checkout of the release. This writes NAME.sql and NAME.json, which are never edited afterwards. A name
that ends in `-history` gets versions, decisions and re-scored boards in place of one of everything.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rose.store.store import REVISION
from support.deployment import Deployment
from support.model_server import Fault, ModelServer
from support.scenes import PLANTS, Scene, failing, passing, record
from support.servers import wait_until

NORTH = "SELECT count(*) FROM plant WHERE bed = 'north'"
MISCOUNT = "SELECT count(CASE WHEN bed = 'north' THEN 1 ELSE 0 END) FROM plant"
TALLEST = "SELECT name FROM plant ORDER BY height DESC LIMIT 1"
QUESTIONS = [record(None, MISCOUNT, "How many plants are in the north bed?", 1), record(None, TALLEST, "Tallest?", 2)]
LABELLED = [record(TALLEST, TALLEST, "Tallest?", 1, label=1), record("SELECT 'moss'", TALLEST, "Tallest?", 2, label=0)]


def script(call):
    if call.stage == "readings":
        sql = NORTH if "north bed" in call.content else TALLEST
        return {"action": "write", "readings": [{"meaning": "As asked.", "sql": sql, "likelihood": 0.9}]}
    if call.stage == "examination" and "north bed" in call.content:
        return {"reason": "It counts all.", "kind": "other", "fix": NORTH, "p_gold_wrong": 0.9, "p_ambiguous": 0}
    if call.stage == "examination":
        return {"reason": "Sound.", "kind": "none", "fix": "", "p_gold_wrong": 0.05, "p_ambiguous": 0}
    if "Shortest?" in call.content:
        return Fault(400)
    return (failing if "SELECT 'moss'" in call.content else passing)(call)


def fill(service, scene, model):
    """Returns the paths that show what was stored, and the secret of each key."""

    def post(path, **arguments):
        response = service.admin.post(path, **arguments)
        assert response.is_success, response.text
        return response.json()

    def run(path, **body):
        return service.finished(post(path, json=body | {"now": "2026-01-15"})["id"])["id"]

    keys = {role: service.new_key(role, cap_usd=5, requests_per_minute=600) for role in ("submitter", "curator")}
    service.admin.delete(f"/v1/keys/{keys['curator']['id']}").raise_for_status()
    post("/v1/databases", files={"file": ("garden.sqlite", scene.path.read_bytes())})
    post("/v1/datasets", data={"name": "plants"}, files={"file": ("plants.json", json.dumps(QUESTIONS))})
    judge = {"model": "compatible/scripted", "parameters": {"temperature": 0}, "price": [1, 2], "month": "2601"}
    judge = post("/v1/judges", json=judge | {"base_url": model.url})["name"]

    validation = run("/v1/validations", name="labels", cases=LABELLED, judge=judge)
    post("/v1/promotions", json={"judge": judge, "force": "a trial"})
    scores = [
        run("/v1/runs", name="careful", dataset="plants", predictions=[NORTH, TALLEST], also=["soft-f1"]),
        run("/v1/runs", name="careless", dataset="plants", predictions=[MISCOUNT, "SELECT 'moss'"]),
        run("/v1/runs", name="offline", cases=LABELLED[:1], judge="offline", timeout_seconds=7),
        run("/v1/runs", name="unscored", cases=[record(TALLEST, TALLEST, "Shortest?")]),
    ]
    board = "/v1/leaderboards/" + post("/v1/leaderboards", json={"name": "plants", "dataset": "plants"})["id"]
    wait_until(lambda: service.admin.get(board).json()["state"] == "done")
    audit = run("/v1/audits", dataset="plants", threshold=0.6)
    post("/v1/datasets/plants/1/decisions", json={"question_id": 1, "action": "accept", "note": "It miscounts."})
    post("/v1/datasets/plants/1/publish")

    if REVISION >= "0002":
        ruling = {"ruling": "pass", "note": "Moss will do."}
        service.admin.put(f"/v1/runs/{scores[1]}/results/1/ruling", json=ruling).raise_for_status()

    lists = ["runs", "keys", "databases", "datasets", "judges", "promotions", "leaderboards"]
    paths = [*lists, f"validations/{validation}", f"audits/{audit}", f"runs/{scores[0]}/results/0"]
    paths += [f"runs/{each}/results" for each in (*scores, validation)]
    paths += ["datasets/plants/1/findings", "datasets/plants/2/cases"]
    return [board, *(f"/v1/{path}" for path in paths)], {role: key["secret"] for role, key in keys.items()}


def fill_history(service, scene, model):
    def post(path, **arguments):
        return service.admin.post(f"/v1/{path}", **arguments).raise_for_status().json()

    def upload(name, questions):
        records = [{"db_id": "garden", "question": question, "query": gold} for question, gold in questions]
        post("datasets", data={"name": name}, files={"file": ("dev.json", json.dumps(records))})

    def decide(version, question_id, action, **fields):
        post(f"datasets/{version}/decisions", json={"question_id": question_id, "action": action} | fields)

    def board(path, public=False, **body):
        made = f"leaderboards/{post(path, json=body)['id']}"
        wait_until(lambda: service.admin.get(f"/v1/{made}").json()["state"] == "done")
        service.admin.patch(f"/v1/{made}", json={"public": public}).raise_for_status()
        return made

    post("databases", files={"file": ("garden.sqlite", scene.path.read_bytes())})
    names = "SELECT name FROM plant"
    questions = [("How many plants are in the north bed?", MISCOUNT), ("Tallest?", TALLEST), ("All names?", names)]
    upload("plants", questions)
    upload("twin", [("Tallest?", TALLEST), ("Beds?", "SELECT DISTINCT bed FROM plant")])
    for name, predictions in (("careful", [NORTH, TALLEST, names]), ("careless", [MISCOUNT, "SELECT 'moss'", names])):
        service.finished(post("runs", json={"name": name, "dataset": "plants", "predictions": predictions})["id"])
    first = board("leaderboards", public=True, name="plants", dataset="plants")
    for dataset in ("plants", "twin"):
        service.finished(post("audits", json={"dataset": dataset})["id"])
    decide("plants/1", 0, "edit", sql="SELECT 2", note="Too hasty.")
    decide("plants/1", 0, "dismiss", note="Taken back.")
    decide("plants/1", 0, "edit", sql=NORTH, note="It miscounts.")
    decide("plants/1", 2, "rewrite", question="Every plant's name?")
    post("datasets/plants/1/publish")
    decide("plants/2", 1, "add-gold", sql="SELECT name, height FROM plant WHERE height = 90", note="Shared with twin.")
    decide("twin/1", 1, "dismiss", note="Only in twin.")
    second = board(f"{first}/rescore", dataset="plants@2")
    third = board(f"{second}/rescore", public=True)
    branch = board(f"{first}/rescore")
    verdicts = {"recorded": [{"question_id": number, "score": number % 2} for number in range(3)]}
    imported = board("leaderboards", name="imported", dataset="plants", verdicts=verdicts)

    paths = [first, second, third, branch, imported, "runs", "datasets", "leaderboards"]
    paths += [
        f"datasets/{each}/{part}" for each in ("plants/1", "plants/2", "twin/1") for part in ("findings", "cases")
    ]
    return [f"/v1/{path}" for path in paths], {}


def main(name):
    with TemporaryDirectory() as temporary:
        scene = Scene(Path(temporary), "PRAGMA page_size = 512;" + PLANTS)
        with ModelServer(script) as model, Deployment(scene.folder) as service:
            paths, secrets = (fill_history if name.endswith("-history") else fill)(service, scene, model)
            shown = {path: service.admin.get(path).raise_for_status().json() for path in paths}
        with closing(sqlite3.connect(scene.folder / "server" / "store.sqlite")) as connection:
            Path(f"{name}.sql").write_text("\n".join(connection.iterdump()) + "\n")
    lines = ",\n".join(f"{json.dumps(path)}: {json.dumps(body)}" for path, body in shown.items())
    Path(f"{name}.json").write_text(f'{{"secrets": {json.dumps(secrets)}, "shown": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    main(sys.argv[1])
