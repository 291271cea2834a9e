"""Decisions belong to a dataset, follow their question, and never overwrite a colleague's unseen."""

from concurrent.futures import ThreadPoolExecutor

from support.scenes import record

WRONG = "SELECT count(CASE WHEN bed = 'north' THEN 1 ELSE 0 END) FROM plant"
RIGHT = "SELECT count(*) FROM plant WHERE bed = 'north'"


def questions(unique):
    texts = {"How many plants are in the north bed?": WRONG, "Name the plants.": "SELECT name FROM plant"}
    texts |= {"Which beds are there?": "SELECT DISTINCT bed FROM plant", "What is the mean height?": "SELECT 0"}
    return [{"db_id": "garden", "question": f"{text} ({unique})", "query": sql} for text, sql in texts.items()]


class Version:
    def __init__(self, api, name, number=1):
        self.api, self.path = api, f"/v1/datasets/{name}/{number}"

    def post(self, route, **body):
        return self.api.curator.post(f"{self.path}/{route}", json=body)

    def send(self, question_id, action, **body):
        return self.post("decisions", question_id=question_id, action=action, **body)

    def decide(self, *words, **body):
        return self.api.ok(self.send(*words, **body))

    def page(self, **query):
        return self.api.ok(self.api.curator.get(f"{self.path}/questions", params=query))

    def listed(self, field="state", **query):
        return {each["question_id"]: each[field] for each in self.page(**query)["items"]}


def audited(api, dataset):
    return api.finished(api.ok(api.curator.post("/v1/audits", json={"dataset": dataset}))["id"])


def test_a_decision_changes_no_other_dataset_and_no_published_record(api, unique):
    for name in (unique, f"{unique}-twin"):
        api.publish(name, questions(unique))
    first, second, twin = Version(api, unique), Version(api, unique, 2), Version(api, f"{unique}-twin")
    audited(api, unique)
    first.decide(0, "accept")
    first.decide(2, "dismiss")
    assert (twin.page(show="flagged")["total"], twin.page(show="audited")["total"]) == (0, 0)
    api.refused(twin.post("publish"), 409)
    api.ok(first.post("publish"))
    record_then = first.page()
    assert (first.listed("fate", show="corrected"), second.listed(show="flagged")) == (
        {0: "published"},
        {2: "dismissed"},
    )

    twin.decide(0, "edit", sql="SELECT 7")
    second.decide(2, "undo")
    second.decide(1, "edit", sql="SELECT 8")
    second.decide(0, "edit", sql=WRONG)
    api.ok(second.post("publish"))
    assert first.page() == record_then
    third = Version(api, unique, 3)  # its first question is as in version 1, whose decision is spent
    assert third.page(show="corrected")["total"] == 0
    assert [each["version"] for each in third.listed("earlier")[0]] == [1, 2]


def test_decisions_on_a_file_and_in_the_service_keep_apart(api, unique, cli, garden, monkeypatch):
    monkeypatch.setenv("ROSE_STORE_URL", api.deployment.store_url)
    api.publish(unique, questions(unique))
    file, version = garden.write(questions(unique), "dev.json"), Version(api, unique)
    assert cli("review", file, 1, "rewrite", "--question", "Which plants?").code == 0
    version.decide(0, "edit", sql=RIGHT)
    assert cli("publish", file, "--out", garden.folder / "next.json", "--json").json["changed"] == [1]
    assert version.listed(show="corrected") == {0: "corrected"}


def test_unpublished_corrections_follow_their_question_into_an_upload_or_are_said_to_lapse(api, unique):
    api.publish(unique, before := questions(unique))
    first, second = Version(api, unique), Version(api, unique, 2)
    for question_id in range(3):
        first.decide(question_id, "edit", sql=f"SELECT {question_id + 10}")
    uploaded = api.publish(unique, [before[3], before[2] | {"query": "SELECT bed FROM plant"}, before[1]])
    assert first.listed("fate", show="corrected") == {0: "lapsed", 1: "carried", 2: "lapsed"}
    assert "2 unpublished corrections to version 1 lapsed" in " ".join(uploaded["warnings"])
    assert second.listed("earlier")[1][0]["decision"]["sql"] == "SELECT 12"
    api.ok(second.post("publish"))
    golds = [each["gold_sql"] for each in Version(api, unique, 3).listed("case").values()]
    assert golds == ["SELECT 0", "SELECT bed FROM plant", "SELECT 11"]


def test_what_is_stale_is_refused(api, unique):
    api.publish(unique, questions(unique))
    version = Version(api, unique)
    version.decide(1, "edit", sql="SELECT 1")
    preview, seen = version.page()["revision"], version.listed("revision")
    version.decide(2, "dismiss")  # which changes no correction
    assert version.page()["revision"] == preview
    version.decide(0, "edit", sql=RIGHT, revision=seen[0])
    for action, body in (("edit", {"sql": "SELECT 2"}), ("dismiss", {}), ("undo", {})):
        api.refused(version.send(0, action, revision=seen[0], **body), 409)
    api.refused(version.post("publish", revision=preview), 409)

    seen = version.listed("revision")
    with ThreadPoolExecutor() as threads:
        sent = threads.map(lambda n: version.send(3, "edit", sql=f"SELECT {n}", revision=seen[3]), range(1, 5))
        assert sorted(response.status_code for response in sent) == [201, 409, 409, 409]
        preview = version.page()["revision"]
        sent = threads.map(lambda _: version.post("publish", revision=preview), range(3))
        assert sorted(response.status_code for response in sent) == [201, 409, 409]


def test_any_question_is_found_tried_and_given_a_gold(api, unique):
    api.publish(unique, [*questions(unique), record(None, None, f"Is 100% of it watered? ({unique})", "a/b")])
    version = Version(api, unique)
    searches = {"BEDS which": [2], "100%": ["a/b"], "a/b": ["a/b"], "plant%": []}
    assert {words: list(version.listed(words=words)) for words in searches} == searches
    assert (version.page(db_id="garden", limit=2)["next_offset"], version.page(db_id="other")["total"]) == (2, 0)

    trial = api.ok(version.post("trials", question_id=1, sql="SELECT name FROM plant ORDER BY 1", number=1))
    assert (trial["result"]["row_count"], trial["same_rows"], trial["doubts"]) == (3, True, [])
    for sql in ("DELETE FROM plant", "SELECT nothing", "SELECT 1; SELECT 2", " "):
        assert api.refused(version.post("trials", question_id=1, sql=sql)) == {"sql"}
    assert set(version.listed().values()) == {"open"}
    version.decide("a/b", "edit", sql="SELECT name FROM plant WHERE 0")
    assert version.listed("doubts", show="corrected") == {"a/b": ["The new gold returns no rows."]}


def test_a_submitter_reaches_nothing_under_review(api, unique):
    api.publish(unique, questions(unique), hidden="true")
    path, body = Version(api, unique).path, {"question_id": 0, "sql": RIGHT}
    for response in (api.submitter.get(f"{path}/questions"), api.submitter.post(f"{path}/trials", json=body)):
        api.refused(response, 403)


def test_an_audit_pools_predictions_by_identity(api, unique):
    asked = questions(unique)
    api.publish(unique, [asked[3], asked[1]])
    for system in range(3):
        api.run(dataset=unique, predictions=["SELECT 42", "SELECT name FROM plant"], name=f"system {system}")
    api.publish(unique, [asked[2], asked[1], asked[3] | {"question": f"What is the plants' mean height? ({unique})"}])
    audited(api, unique)
    found = Version(api, unique, 2).listed("finding")
    pooled = {at: [each["kind"] for each in found[at]["evidence"] if each["layer"] == "pool"] for at in found}
    assert (pooled[0], pooled[1], found[2]["fix"]) == ([], ["confirmed"], "SELECT 42")


def test_a_flagged_gold_that_stays_is_warned_of_unless_it_runs_and_is_vouched_for(api, unique):
    asked = questions(unique)
    api.publish(unique, [asked[0], asked[1] | {"query": "SELECT nmae FROM plant"}, asked[2], asked[3] | {"query": ""}])
    version = Version(api, unique)
    audited(api, unique)
    wrong, broken = "is flagged as wrong, and stays in the dataset.", "does not run, and stays in the dataset."
    for question_id, action, body, doubts in (
        (0, "rewrite", {"hint": "Count them."}, [f"The gold {wrong}"]),
        (0, "add-gold", {"sql": "SELECT 2"}, [f"Gold 1 {wrong}"]),
        (0, "add-gold", {"sql": version.listed("finding")[0]["fix"]}, []),
        (0, "dismiss", {}, []),
        (1, "add-gold", {"sql": "SELECT name FROM plant"}, [f"Gold 1 {broken}"]),
        (1, "remove-gold", {}, []),
        (1, "dismiss", {}, [f"The gold {broken}"]),
    ):
        assert version.decide(question_id, action, **body)["doubts"] == version.listed("doubts")[question_id] == doubts
        assert list(version.listed(show="doubted")) == [question_id] * len(doubts)
    version.decide(0, "rewrite", hint="Count them.")
    api.ok(version.post("publish"))
    found = {show: list(Version(api, unique, 2).listed(show=show)) for show in ("unaudited", "doubted", "no-gold")}
    assert found == {"unaudited": [0], "doubted": [1], "no-gold": [3]}


def test_a_dropped_question_leaves_the_others_as_they_are_and_one_must_stay(api, unique):
    api.publish(unique, questions(unique))
    version = Version(api, unique)
    for question_id in range(4):
        version.decide(question_id, "drop")
    api.refused(version.send(0, "edit", sql=RIGHT))
    assert "cannot be empty" in version.post("publish").json()["detail"]
    for question_id in (0, 2, 3):
        version.decide(question_id, "undo")
    assert version.listed("dropped", show="corrected") == {1: True}
    api.ok(version.post("publish"))
    assert list(Version(api, unique, 2).listed()) == [0, 2, 3]
    (change,) = api.ok(api.curator.get(f"/v1/datasets/{unique}/2/changes"))["items"]
    assert (change["change"], change["before"]["question_id"]) == ("dropped", 1)


def test_an_upload_says_what_it_undoes_and_an_earlier_wording_is_the_same_question(api, unique):
    first = questions(unique)
    assert api.publish(unique, first)["warnings"] == []
    version = Version(api, unique)
    version.decide(0, "rewrite", question="Count what grows up there.")
    version.decide(0, "edit", sql=RIGHT)
    version.decide(2, "drop")
    api.ok(version.post("publish"))
    again = api.publish(unique, first)
    assert again["changes"] == {"same": 2, "corrected": 0, "reworded": 1, "added": 1, "dropped": 0}
    assert again["warnings"] == [
        "This version undoes 2 published corrections: question_id 0, 2.",
        "This version has the same questions and golds as version 1.",
    ]
    both = [*first, first[0] | {"question": "Count what grows up there."}]
    later = api.publish(unique, [*both, first[1] | {"db_id": "gardn", "question": "Where?"}])
    assert (later["changes"]["same"], later["changes"]["added"]) == (4, 2)
    assert [warning[:35] for warning in later["warnings"]] == ["The service has no database 'gardn'"]


def test_a_search_takes_an_id_as_people_write_it_and_either_apostrophe(api, unique):
    api.publish(unique, [record(None, "SELECT 1", "The fern's bed?", 13), record(None, None, "The oak\u2019s?", 14)])
    version = Version(api, unique)
    searches = {"Question 13": [13], "#14": [14], "fern\u2019s": [13], "oak's": [14]}
    assert {words: list(version.listed(words=words)) for words in searches} == searches
    assert "no gold query: question_id 14" in api.curator.get(f"{version.path}/export?format=gold").json()["detail"]
    assert version.decide(14, "edit", sql="SELECT 2", number=1)["action"] == "add-gold"
