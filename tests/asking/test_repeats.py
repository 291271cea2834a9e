"""Repeats of a question are one question."""

from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from rose.runs.result import Result
from rose.runs.summary import summarize
from rose_api.reports.ci import Threshold

FLAKY = """
    from collections import Counter
    seen = Counter()
    def answer(case):
        seen[number := case["question_id"]] += 1
        return "SELECT bed FROM plant" if seen[number] in WRONG[number] else GOLD
"""


def summary_of(scores, times=1):
    """`scores` has an id and a list for each question."""
    labels = {"db_id": "garden", "status": "ok", "stage": "offline", "reason": ""}
    results = [
        Result(question_id=key, score=score, repeat=number if len(each) * times > 1 else None, **labels)
        for key, each in scores
        for number, score in enumerate(each * times, 1)
    ]
    return summarize(results)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([[0], [1]])), min_size=1), st.integers(2, 5))
def test_repeats_that_agree_change_neither_the_score_nor_the_interval(scores, times):
    once, often = summary_of(scores), summary_of(scores, times)
    assert (often.rose, often.interval, often.range) == (once.rose, once.interval, once.range)
    assert (often.repeats.questions, often.repeats.flaky) == (len(scores), [])


def test_a_question_with_unscored_repeats_weighs_as_any_other():
    summary = summary_of([(1, [1, 1, 1]), (2, [0, None, None])])
    assert summary.rose == 50
    assert [Threshold(summary, 50, allowed).undecided for allowed in (0, 1)] == [True, False]


def test_every_report_makes_sense_of_repeats(project, cli):
    project.system(FLAKY + "    WRONG = [(), (), ()]")
    assert project.run("--save-baseline", "once.json").code == 0
    project.system(FLAKY + "    WRONG = [(), (2,), (1, 3)]")
    outputs = "--junit", "rose.xml", "--markdown", "rose.md", "--html", "rose.html", "--save-baseline", "often.json"
    run = project.run("--repeats", 3, "--json", "--save-answers", "answers.jsonl", *outputs)
    Path("run.json").write_text(run.out)
    summary = run.json["summary"]
    assert (summary["rose"], summary["repeats"]) == (
        66.67,
        {"times": 3, "questions": 3, "unscored": 0, "flaky": [1, 2]},
    )
    assert "Flaky (2)" in Path("rose.md").read_text() and "Flaky (2)" in project.run("--repeats", 3).out
    assert all(
        text in Path("rose.html").read_text() for text in ("Passed 1 of 3 repeats", "repeat 2", "Median latency")
    )
    tests = ElementTree.parse("rose.xml").findall("*/testcase")
    assert [[each.get("message")[:13] for each in test] for test in tests] == [[], ["Passed 2 of 3"], ["Passed 1 of 3"]]

    second = cli("score", "answers-2.jsonl", "--dataset", project.dataset, "--databases", "databases", "--json").json
    assert [result["score"] for result in second["results"]] == [1, 0, 1]

    for rescoring in [], ["--databases", "databases"]:
        for baseline, broken in ("once.json", [2]), ("often.json", []):
            compared = cli("compare", "run.json", "--baseline", baseline, "--json", *rescoring).json
            assert (compared["cases"], [each["question_id"] for each in compared["broken"]]) == (3, broken)

    ruling = "rule", "run.json", 1, "pass", "--rulings", "rulings.jsonl"
    assert "--repeat N: 1 passed, 2 failed, 3 passed" in cli(*ruling).err
    assert [cli(*ruling, "--repeat", number).code for number in (4, 2)] == [2, 0]
    assert project.run("--repeats", 3, "--json", "--rulings", "rulings.jsonl").json["summary"]["repeats"]["flaky"] == [
        2
    ]
