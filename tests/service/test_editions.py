"""A leaderboard through its editions, by the routes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from rose.store.tables import run_cases
from rose_api.service.boards import using
from support.model_server import Fault
from support.scenes import failing, passing, record
from support.servers import wait_until

RIGHT = [f"SELECT {n}" for n in range(6)]
WEAK = [*RIGHT[:2], *["SELECT 99"] * 4]
FAIR = [*RIGHT[:4], *["SELECT 99"] * 2]


class Scene:
    """A dataset of six questions with no ids, and a board on it."""

    def __init__(self, api, name):
        self.api, self.name = api, name
        words = ["none", "one", "two", "three", "four", "five"]
        self.questions = [
            {"db_id": "garden", "question": f"{word.title()}? ({name})", "gold_sql": f"SELECT {n} + 0"}
            for n, word in enumerate(words)
        ]
        api.publish(name, self.questions)

    def upload(self, name, predictions, **options):
        return self.api.run(**{"dataset": self.name, "name": name, "predictions": predictions} | options)["id"]

    def create(self, **body):
        made = self.api.ok(self.send_new(**body))
        self.path = f"/v1/leaderboards/{made['board']}"
        return made

    def send_new(self, path="", **body):
        return self.api.curator.post(f"/v1/leaderboards{path}", json={"name": self.name, "dataset": self.name} | body)

    def send(self, path, **body):
        return self.api.curator.post(f"{self.path}/{path}", json=body)

    def change(self, path="editions", **body):
        return self.ended(self.api.ok(self.send(path, **body)))

    def get(self, path="", client=None, **query):
        return self.api.ok((client or self.api.curator).get(f"{self.path}{path}", params=query))

    def edition(self, made):
        return self.api.ok(self.api.curator.get(f"/v1/leaderboards/{made['id']}"))

    def ended(self, made):
        return wait_until(lambda: (seen := self.edition(made))["state"] != "scoring" and seen)

    def publish(self):
        self.api.ok(self.api.admin.patch(self.path, json={"public": True}))

    def calls(self):
        return [call for call in self.api.model.calls if self.name in call.content]

    @contextmanager
    def holding_the_judge(self):
        released = Event()
        self.api.model.script = lambda call: released.wait(60) and passing(call)
        try:
            yield
        finally:
            released.set()


@pytest.fixture
def scene(embedded, unique):
    yield Scene(embedded, unique)
    embedded.model.script = passing


def scores(board):
    return {entry["name"]: entry["rose"] for entry in board["entries"]}


def test_systems_are_added_replaced_and_withdrawn_at_one_address(api, unique):
    scene = Scene(api, unique)
    scene.upload("ours", WEAK)
    first = scene.create()
    scene.publish()
    theirs, better = scene.upload("theirs", FAIR), scene.upload("ours", RIGHT)
    assert {each["run"]: each["replaces"] for each in scene.get("/uploads")["items"]} == {theirs: False, better: True}
    second = scene.change(add=[theirs, better])
    assert (second["runs"], second["previous"]) == ({"ours": better, "theirs": theirs}, first["id"])
    api.refused(scene.send("editions", add=[theirs]), 409)
    assert scene.change(withdraw=["theirs"])["edition"] == 3
    assert api.refused(scene.send("editions", withdraw=["ours"])) == {"withdraw"}
    assert [each["was_ranked"] for each in scene.get("/uploads")["items"]] == [True]

    assert scores(scene.get(client=api.submitter)) == {"ours": 100}
    assert scene.edition(first) == first | {"public": True}
    history = scene.get("/editions", api.submitter)["items"]
    assert [each["gist"] for each in history] == [["Withdrew theirs."], ["Added theirs.", "Replaced ours."], []]
    places = scene.get("/history", api.submitter, system="ours")["items"]
    assert [(each["rose"], each["new_upload"]) for each in places] == [(100, False), (100, True), (33.33, False)]
    listed = api.ok(api.submitter.get("/v1/leaderboards", params={"newest": True}))["items"]
    assert [each["edition"] for each in listed if each["name"] == unique] == [3]
    with api.store() as store, store.reading() as connection:
        assert using(connection, run_ids=[better]) == using(connection, dataset=unique) == [(first["board"], unique)]
        assert using(connection, run_ids=[theirs, first["runs"]["ours"]]) == []


def test_curators_who_change_a_board_at_once_lose_nothing(api, unique):
    scene = Scene(api, unique)
    scene.upload("stays", WEAK), scene.upload("goes", WEAK)
    scene.create()
    changes = [{"add": [scene.upload(f"new {n}", FAIR)]} for n in range(3)]
    changes += [{"withdraw": ["goes"]}, {"timeout_seconds": 7}]
    with ThreadPoolExecutor(len(changes)) as pool:
        made = list(pool.map(lambda body: scene.change(**body), changes))
    assert sorted((each["edition"], each["state"]) for each in made) == [(n, "done") for n in range(2, 7)]
    assert (sorted(scores(scene.get())), scene.get()["timeout_seconds"]) == (["new 0", "new 1", "new 2", "stays"], 7)


def test_a_rescore_pairs_by_identity_and_says_first_what_it_cannot_pair(scene):
    scene.upload("ours", RIGHT)
    scene.create()
    questions = scene.questions
    scene.api.publish(scene.name, questions[:2] + questions[3:])
    shorter = scene.change("rescore", dataset=scene.name)
    assert (scores(shorter), shorter["moves"][0]["lost"]) == ({"ours": 100}, [])

    reworded = questions[5] | {"question": f"{questions[5]['question']} Exactly."}
    new = {"db_id": "garden", "question": "Which bed is the warmest?", "gold_sql": "SELECT 'south'"}
    scene.api.publish(scene.name, [new, *questions[1:5], reworded])
    said = scene.api.ok(scene.send("estimate", dataset=scene.name))["warnings"]
    assert said == [
        f"ours: 1 question new since {scene.name}@1, so with no prediction and scoring 0: question_id 0.",
        f"ours: 1 question reworded since {scene.name}@1, so judged on a prediction for the earlier wording: "
        "question_id 5.",
    ]
    last = scene.change("rescore", dataset=scene.name)  # the question that came back has its prediction again
    assert scores(last) == {"ours": 83.33} and set(said) <= set(last["warnings"])

    scene.api.publish(scene.name, [new])
    assert scene.api.refused(scene.send("rescore", dataset=scene.name)) == {"dataset"}


def test_a_rescored_copy_never_displaces_a_newer_upload(scene):
    scene.upload("ours", WEAK), scene.upload("theirs", FAIR)
    scene.create()
    scene.api.publish(scene.name, scene.questions[::-1])
    newer = scene.upload("ours", RIGHT[::-1])
    (reminder,) = scene.api.ok(scene.send("estimate", dataset=scene.name))["warnings"]
    assert reminder.startswith("ours: a newer upload is not on the board")
    assert scores(scene.change("rescore", dataset=scene.name)) == {"theirs": 66.67, "ours": 33.33}
    assert [each["run"] for each in scene.get("/uploads")["items"]] == [newer]
    assert scores(scene.create()) == {"ours": 100, "theirs": 66.67}


def test_a_run_with_another_time_limit_or_clock_is_named_and_rescored(scene):
    ticking = ["SELECT 0 * (date('now') > '2000')", *RIGHT[1:]]
    kept = {"ours": scene.upload("ours", ticking), "theirs": scene.upload("theirs", FAIR)}
    kept["timeless"] = scene.upload("timeless", WEAK, now="2011-01-01")
    scene.upload("hasty", FAIR, timeout_seconds=5), scene.upload("early", ticking, now="2010-01-01")
    reasons = {"hasty": "its run has a time limit of 5 s", "early": "its run has the clock at 2010-01-01"}
    assert scene.api.ok(scene.send_new("/estimate"))["rescored"] == reasons
    board = scene.ended(scene.create())
    assert board["state"] == "done" and len(board["entries"]) == 5 and kept.items() < board["runs"].items()
    assert {f"{name}: re-scored, since {reason}." for name, reason in reasons.items()} <= set(board["warnings"])


def test_a_board_waits_for_what_is_scoring_and_pays_only_when_told_to(scene):
    api = scene.api
    scene.upload("ours", ["SELECT nothing"] * 6, judge=api.judge)
    other = scene.upload("offline", WEAK)
    with scene.holding_the_judge():
        api.start(dataset=scene.name, name="slow", predictions=RIGHT, judge=api.judge)
        made = scene.create(judge=api.judge)
        assert (made["state"], made["scoring"], scores(made)) == ("scoring", ["slow"], {"ours": None, "slow": None})
        assert made["warnings"][0].startswith("offline: left out")
        api.refused(scene.send("retry"), 409)
    assert (scores(scene.ended(made)), scene.get()["validated"]) == ({"slow": 100, "ours": 0}, False)

    calls, refusal = len(scene.calls()), scene.send("editions", add=[other])
    assert api.refused(refusal) == {"pay"} and len(scene.calls()) == calls
    assert "offline must be re-scored, since its run has the judge offline. That takes up to 8" in refusal.text
    assert len(scene.change(add=[other], pay=True)["entries"]) == 3 and len(scene.calls()) == calls + 8


def test_an_unfinished_edition_has_no_scores_and_is_never_public(api, unique):
    scene = Scene(api, unique)
    scene.upload("ours", ["SELECT nothing", *RIGHT[1:]])
    first = scene.create()
    scene.publish()
    api.model.script = lambda call: Fault(401)
    failed = scene.change("rescore", judge=api.judge)
    assert [(each["cause"], each["systems"]) for each in failed["failures"]] == [
        ("The judge refused the API key", ["ours"])
    ]
    for state in ("failed", "cancelled"):
        seen = scene.edition(failed)
        assert (seen["state"], seen["moves"], seen["causes"], scores(seen)) == (state, None, [], {"ours": None})
        assert scene.get(client=api.submitter)["id"] == first["id"]
        assert scene.get("/editions", api.submitter)["total"] == 1
        assert failed["id"] not in api.submitter.get("/v1/leaderboards").text
        for path in ("", "/editions", "/history?system=ours", "/comparison?system=ours&other=ours"):
            api.refused(api.submitter.get(f"/v1/leaderboards/{failed['id']}{path}"), 404)
        assert scene.send("cancel").status_code == (200 if state == "failed" else 409)

    api.model.script = failing
    done = scene.change("retry")
    assert (done["id"], done["runs"], done["previous"]) == (failed["id"], failed["runs"], first["id"])
    assert (scene.get(client=api.submitter)["moves"][0]["rose"], done["moves"][0]["lost"]) == (0, [1, 2, 3, 4, 5])


def test_a_cancelled_edition_stops_its_rescore_and_is_not_built_on(scene):
    scene.upload("ours", RIGHT)
    first, theirs = scene.create(), scene.upload("theirs", WEAK)
    with scene.holding_the_judge():
        made = scene.api.ok(scene.send("rescore", judge=scene.api.judge))
        scene.api.ok(scene.send("cancel"))
        assert scene.api.finished(made["runs"]["ours"])["state"] == "cancelled"
    later = scene.change(add=[theirs])
    assert (later["judge"], later["previous"], later["edition"]) == ("offline", first["id"], 3)
    scene.api.refused(scene.api.curator.post(f"/v1/leaderboards/{made['id']}/retry"), 409)


def test_a_retry_spends_no_other_keys_money_and_says_its_cost(scene):
    api = scene.api
    poor = api.new_client("submitter", cap_usd=0)
    sent = api.run(poor, dataset=scene.name, name="ours", predictions=RIGHT, judge=api.judge)
    assert scene.create(judge=api.judge)["failures"][0]["cause"] == "The spending cap was reached"
    assert api.refused(scene.send("retry")) == {"pay"} and scene.calls() == []
    assert scores(scene.change("retry?pay=true")) == {"ours": 100}
    assert api.finished(sent["id"]) == sent


def test_rulings_count_for_every_system_or_none_and_never_change_a_complete_edition(scene):
    def rule(run, position):
        scene.api.ok(scene.api.curator.put(f"/v1/runs/{run}/results/{position}/ruling", json={"ruling": "pass"}))

    ours, _ = scene.upload("ours", FAIR), scene.upload("theirs", FAIR)
    rule(ours, 4)
    assert scores(scene.create()) == {"ours": 66.67, "theirs": 66.67}
    ruled = scene.change(rulings=True)
    assert scores(ruled) == {"ours": 83.33, "theirs": 83.33} and "|rulings:" in ruled["signature"]
    rule(ruled["runs"]["ours"], 5)
    assert scene.get() == ruled
    third = scene.upload("third", FAIR)
    assert scene.api.ok(scene.send("estimate", add=[third]))["rescored"] == {"theirs": "its run has other rulings"}
    assert set(scores(scene.change(add=[third])).values()) == {100}


def test_a_rival_cannot_replace_a_system_by_taking_its_name(scene):
    scene.upload("ours", RIGHT)
    scene.create()
    rival = scene.api.run(scene.api.new_client("submitter"), dataset=scene.name, name="ours", predictions=WEAK)
    assert scores(scene.change(add=[rival["id"]])) == {"ours": 100, f"ours (key {rival['key_id'][:6]})": 33.33}


def test_a_rescore_on_another_dataset_starts_a_private_board(scene):
    scene.upload("ours", RIGHT)
    first = scene.create()
    scene.publish()
    scene.api.publish(other := f"{scene.name}-secret", scene.questions[1:], hidden="true")
    moved = scene.change("rescore", dataset=other)
    assert (moved["public"], moved["edition"], moved["previous"], scores(moved)) == (
        False,
        1,
        first["id"],
        {"ours": 100},
    )
    assert scene.get()["id"] == first["id"]


def test_two_systems_are_compared_with_less_for_a_submitter_and_least_on_a_hidden_dataset(scene):
    api, pair = scene.api, {"system": "ours", "other": "theirs"}
    scene.upload("ours", FAIR), scene.upload("theirs", [*WEAK[:5], RIGHT[5]])
    scene.create()
    api.refused(api.submitter.get(f"{scene.path}/comparison", params=pair), 404)
    scene.publish()
    full, counts = (scene.get("/comparison", client, **pair) for client in (api.curator, api.submitter))
    assert (full["gained_ids"], full["lost_ids"], full["difference"], full["p_value"]) == ([2, 3], [5], 16.67, 1)
    assert counts == full | {"gained_ids": None, "lost_ids": None} and (counts["gained"], counts["lost"]) == (2, 1)
    api.ok(api.curator.patch(f"/v1/datasets/{scene.name}", json={"hidden": True}))
    least = scene.get("/comparison", api.submitter, **pair)
    told = {name for name, value in least.items() if value is not None}
    assert told == {"id", "system", "other", "difference", "separated", "sentences"} and len(least["sentences"]) == 1
    api.refused(api.curator.get(f"{scene.path}/comparison", params=pair | {"other": "nobody"}))


def test_a_board_is_shown_and_changed_without_its_runs_cases(scene):
    scene.upload("ours", RIGHT), scene.upload("theirs", WEAK)
    scene.create()
    runs = list(scene.change(timeout_seconds=9)["runs"].values())
    paths = ["", "/editions", "/uploads", "/history?system=ours", "/comparison?system=ours&other=theirs"]
    before = [scene.api.ok(scene.api.curator.get(scene.path + path)) for path in paths]
    with scene.api.store() as store, store.writing() as connection:
        assert connection.execute(run_cases.delete().where(run_cases.c.run_id.in_(runs))).rowcount == 12
    assert [scene.api.ok(scene.api.curator.get(scene.path + path)) for path in paths] == before
    assert scores(scene.change(withdraw=["ours"])) == {"theirs": 33.33}


def test_a_question_that_the_judge_cannot_score_is_named_as_the_cause(embedded, unique):
    embedded.publish(unique, [record(None, "SELECT nothing", f"What? ({unique})")])
    embedded.run(dataset=unique, predictions=["SELECT 1"], name="ours")
    board = embedded.ok(embedded.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    (failure,) = board["failures"]
    assert (board["state"], failure["cause"]) == ("failed", "The dataset has golds that are missing or do not run")
    assert (failure["questions"], failure["retryable"]) == ([{"question_id": 1, "position": 0}], False)


def test_names_are_trimmed_and_one_that_differs_only_by_case_is_warned_of(scene):
    scene.upload("our model", WEAK)
    assert scene.create(name=" A  board ")["name"] == "A board"
    assert scores(scene.change(add=[scene.upload(" our  model ", RIGHT)])) == {"our model": 100}
    (warning,) = scene.api.ok(scene.send("estimate", add=[scene.upload("Our Model ", FAIR)]))["warnings"]
    assert warning.startswith("'Our Model' and 'our model' differ only by case")
    verdicts = [{"question_id": 0, "score": 1}]
    assert scene.api.refused(scene.send_new(verdicts={"a": verdicts, "a ": verdicts})) == {"verdicts"}
    assert "name: must not be blank" in scene.send("rename", name="  ").text


def test_an_entry_counts_its_unsure_verdicts_and_tells_curators_of_those_with_no_result(scene):
    run = scene.api.finished(scene.upload("ours", [*RIGHT[:4], None, "SELECT nothing"]))
    (entry,) = scene.create()["entries"]
    assert (entry["unsure"], entry["no_result"]) == (run["summary"]["unsure"], 2) and entry["unsure"]
    scene.publish()
    assert scene.get(client=scene.api.submitter)["entries"] == [entry | {"no_result": None}]


def test_an_earlier_edition_outlives_a_removed_run(scene):
    api, _, theirs = scene.api, scene.upload("ours", RIGHT), scene.upload("theirs", WEAK)
    first = scene.create()
    api.refused(api.admin.delete(f"/v1/runs/{theirs}"), 409)
    scene.change(withdraw=["theirs"])
    api.ok(api.admin.delete(f"/v1/runs/{theirs}"))
    assert scene.edition(first) == first
    assert scene.get("/history", system="theirs")["items"][0]["rose"] == 33.33
