import json

import pytest

from rose.boards.baseline import compare
from rose_api.client import Client
from support.model_server import Fault
from support.scenes import passing, record


@pytest.fixture
def questions(unique):
    return [record(None, f"SELECT {n}", f"What is number {n}? ({unique})", n) for n in range(12)]


def answers(right, numbers=range(12)):
    """None is the gold's own text, which would put the run in doubt."""
    return [f"SELECT ({n if n in right else n + 100})" for n in numbers]


@pytest.fixture
def send(api, unique):
    def send(right, client=None, numbers=range(12), **body):
        return api.run(client, **{"dataset": unique, "name": "ours", "predictions": answers(right, numbers)} | body)[
            "id"
        ]

    return send


def comparison(api, run, client=None, **params):
    return api.ok((client or api.submitter).get(f"/v1/runs/{run}/comparison", params=params))


def ids(found):
    return [case["question_id"] for case in found["cases"]["items"]]


def test_a_run_is_compared_with_the_systems_previous_one(api, unique, questions, send):
    api.publish(unique, questions)
    first = send(range(12))
    api.refused(api.submitter.get(f"/v1/runs/{first}/comparison"), 409)
    before, _, after = send(range(11)), send([], name="theirs"), send([0, 1, 11])
    found = comparison(api, after, limit=4, offset=4)
    assert (found["baseline"]["id"], found["counts"]["broken"], found["counts"]["fixed"]) == (before, 9, 1)
    assert (found["difference"], found["within_noise"], found["warnings"]) == (-66.67, False, [])
    assert (ids(found), found["cases"]["next_offset"]) == ([6, 7, 8, 9], 8)
    with Client(api.url, api.secret(api.submitter)) as client:
        (fixed,) = client.compare(after, before, change="fixed").cases.items
        assert [point.rose for point in client.history(first)] == [25, 91.67, 100]
    assert (fixed.before.predicted_sql, fixed.after.predicted_sql) == ("SELECT (111)", "SELECT (11)")
    assert api.refused(api.submitter.get(f"/v1/runs/{after}/comparison", params={"baseline": after})) == {"baseline"}


def test_questions_are_paired_by_identity_across_versions(api, unique, questions, send):
    bare = [{name: value for name, value in each.items() if name != "question_id"} for each in questions]
    api.publish(unique, bare[:11])
    before = send(range(11), numbers=range(11))
    bare[4]["gold_sql"] = "SELECT 44"
    order = [11, 10, 9, 8, 7, 6, 5, 4, 3, 1, 0]
    api.publish(unique, [bare[n] for n in order])
    after = send(set(range(12)) - {9}, numbers=order)
    found = comparison(api, after)
    assert found["counts"] == {"broken": 1, "fixed": 0, "unscored": 0, "left_out": 2, "removed": 1}
    assert [found["cases"]["items"][0][side]["position"] for side in ("before", "after")] == [9, 2]
    assert (found["baseline"]["id"], found["differences"]) == (before, {"dataset": [f"{unique}@1", f"{unique}@2"]})
    assert found["warnings"] == [
        "Not compared: 1 question with another wording or gold; 1 question that the baseline lacks; "
        "1 question that only the baseline has."
    ]
    new, corrected = comparison(api, after, change="left_out")["cases"]["items"]
    assert (new["before"], corrected["before"]["position"]) == (None, 4)


def test_runs_of_whole_cases_give_what_the_command_gives(api, questions, cli):
    runs, reports = [], []
    for right, numbers in ((range(9), range(11)), (range(3, 12), range(11, 0, -1))):
        cases = [questions[n] | {"predicted_sql": sql} for n, sql in zip(numbers, answers(right, numbers), strict=True)]
        runs.append(api.run(cases=cases)["id"])
        file = api.scene.write(cases, f"{runs[-1]}.json")
        reports.append(cli("score", file, "--databases", api.scene.databases, "--json").json)
    found = comparison(api, runs[1], baseline=runs[0])
    expected = json.loads(json.dumps(compare(reports[1], reports[0], common=True).to_dict()))
    assert found["test"] == {name: expected[name] for name in found["test"]}
    assert ids(found) == [change["question_id"] for change in expected["broken"]] == [2, 1]
    for name in ("rose", "baseline_rose", "left_out", "removed"):
        assert (found | found["counts"])[name] == expected[name]


def test_an_outage_breaks_nothing_and_is_no_point_in_the_history(api, unique, questions, send):
    api.publish(unique, questions)
    first = send(range(12))
    api.model.script = lambda call: Fault(400)
    failed = send(range(12), judge=api.judge, predictions=["", *answers(range(12))[1:]])
    found = comparison(api, failed)
    assert (found["counts"]["broken"], found["counts"]["unscored"]) == (1, 11)
    assert [found["rose"], found["within_noise"], found["test"], found["run"]["rose"]] == [None] * 4
    api.model.script = passing
    last = send(range(12), judge=api.judge, timeout_seconds=7)
    assert f"Judge: offline → {api.judge}. Timeout: 30 → 7." in comparison(api, last)["warnings"][0]
    history = f"/v1/runs/{first}/history"
    points = api.ok(api.submitter.get(history))["items"]
    assert [(p["id"], p["rose"], p["previous"]) for p in points] == [
        (last, 100, first),
        (failed, None, None),
        (first, 100, None),
    ]
    assert [list(point["differences"]) for point in points] == [["judge", "timeout"], [], []]
    assert api.ok(api.submitter.get(history, params={"limit": 1}))["items"] == points[:1]


def test_a_ruling_between_two_runs_is_not_the_systems_doing(api, unique, questions, send):
    api.publish(unique, questions)
    send(range(11))
    after = send(range(11))
    api.ok(api.curator.put(f"/v1/runs/{after}/results/11/ruling", json={"ruling": "pass"}))
    assert api.finished(after)["summary"]["rose"] == 100
    found = comparison(api, after)
    assert (found["counts"]["fixed"], found["warnings"]) == (0, ["Not compared: 1 question under other rulings."])


def test_a_history_has_no_copy_and_no_namesake(api, unique, questions, send):
    api.publish(unique, questions)
    rival = api.new_client("submitter")
    ours, theirs, by_curator = send(range(12)), send(range(3), rival), send(range(6), api.curator)
    board = api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    again = api.ok(api.curator.post(f"/v1/leaderboards/{board['id']}/rescore", json={"judge": api.judge}))
    assert [api.finished(copy)["copy_of"] is not None for copy in again["runs"].values()] == [True, True]

    def history(client, run):
        return [point["id"] for point in api.ok(client.get(f"/v1/runs/{run}/history"))["items"]]

    assert (history(api.curator, ours), history(api.curator, theirs)) == ([by_curator, ours], [theirs])
    assert (history(api.submitter, ours), history(rival, theirs)) == ([ours], [theirs])
    for path in (f"{ours}/history", f"{ours}/comparison?baseline={theirs}", f"{theirs}/comparison?baseline={ours}"):
        api.refused(rival.get(f"/v1/runs/{path}"), 404)
    api.refused(rival.get(f"/v1/runs/{theirs}/comparison"), 409)


def test_on_a_hidden_dataset_a_comparison_tells_only_what_the_totals_do(api, unique, questions, send):
    api.publish(unique, questions, hidden="true")
    before, overlapping, apart = send(range(6)), send(range(7)), send(range(5, 12))
    # Only the curator can tell two runs of one total apart, or a right guess at the questions from a wrong one.
    guesses = [
        [q | {"predicted_sql": q["gold_sql"], "question": q["question"] + end} for q in questions] for end in ("", "!")
    ]
    right, wrong = (api.run(cases=cases)["id"] for cases in guesses)

    def told(client, run, baseline):
        found = comparison(api, run, client, baseline=baseline)
        # The two runs' own pages give these, and their signatures.
        return {name: value for name, value in found.items() if name not in ("run", "baseline", "differences")}

    for one, other in (
        ((overlapping, before), (apart, before)),
        ((right, before), (wrong, before)),
        ((before, right), (before, wrong)),
    ):
        assert told(api.submitter, *one) == told(api.submitter, *other)
        assert told(api.curator, *one) != told(api.curator, *other)
    found = told(api.submitter, apart, before)
    assert (found["difference"], found["within_noise"], found["counts"], found["cases"]) == (8.33, True, None, None)
