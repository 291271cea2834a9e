"""A verdict's sureness, mistake and difference reach every report. The offline verdicts here are scripted."""

import json
import math
from xml.etree import ElementTree

import pytest

from rose.judging.offline import OfflineJudge
from rose.judging.verdict import CellChange, Difference, Verdict
from support.model_server import Fault
from support.scenes import failing, passing, record

NAMES = "SELECT name FROM plant"
DIFFERENCE = Difference(
    columns=(0, None),
    missing_columns=("<b>height",),
    missing_rows=(("fern", b"\x00", math.inf),),
    missing_count=7,
    changed=(CellChange("moss", "height", 70.0, None),),
    changed_count=1,
)
VERDICTS = {
    "Sure and right?": Verdict(1, "offline", "The same."),
    "Sure and wrong?": Verdict(0, "offline", "Other rows.", mistake="wrong-filter", difference=DIFFERENCE),
    "Perhaps right?": Verdict(1, "offline", "It may be luck.", sure=False),
    "Perhaps wrong?": Verdict(0, "offline", "It hangs on the wording.", sure=False),
}
CASES = [record("SELECT 1", NAMES, question, number) for number, question in enumerate(VERDICTS)]
CASES += [record("SELECT nothing", NAMES, "Broken?", 4), record(NAMES, None, "No gold?", 5)]


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr(OfflineJudge, "decide", lambda _, examination: VERDICTS[examination.case.question])


def test_results_and_the_summary_are_the_same_from_the_store(garden):
    fresh, stored = garden.score(CASES), garden.score(CASES)
    assert fresh.results == stored.results
    report = json.loads(json.dumps(stored.to_dict(), allow_nan=False))
    assert [each["sure"] for each in report["results"]] == [True, True, False, False, True, None]
    assert [each["mistake"] for each in report["results"]] == [None, "wrong-filter", None, "other", "invalid-sql", None]
    assert report["results"][1]["difference"]["changed"][0]["gold"] == 70
    summary = report["summary"]
    assert (summary["rose"], summary["unsure"], summary["range"]) == (40, 2, [20, 60])
    assert summary["mistakes"] == {"invalid-sql": 1, "other": 1, "wrong-filter": 1}


def test_every_report_lists_the_unsure_first_and_the_gate_ignores_them(garden, cli):
    files = {name: garden.folder / name for name in ("markdown", "junit", "html")}
    flags = [part for name, path in files.items() for part in (f"--{name}", path)]
    run = cli("score", *garden.arguments(CASES[:5]), *flags, "--fail-under", 40)
    assert (run.code, "could turn this decision" in run.err) == (0, True)
    for text in (run.out, files["markdown"].read_text(), files["html"].read_text()):
        assert text.index("Perhaps wrong?") < text.index("Sure and wrong?")
        assert all(words in text for words in ("20.00 to 60.00", "that the gold is right", "wrong-filter"))
    page = files["html"].read_text()
    assert "Rows only in the gold (the first 1 of 7)" in page and "&lt;b&gt;height" in page
    suite = ElementTree.parse(files["junit"]).find("testsuite")
    failure = suite.find("testcase/failure")
    assert (suite.get("failures"), failure.get("type")) == ("3", "wrong-filter")
    assert "height for moss: 70.0 in the gold, NULL in the prediction" in failure.text
    assert suite.find("testcase/system-out").text == "Unsure. It may be luck."


@pytest.mark.parametrize(
    ("script", "outcome"),
    [(failing, (0, True, "wrong-filter")), (passing, (1, True, None)), (lambda call: Fault(400), (None, None, None))],
)
def test_a_models_verdict_is_sure_and_borrows_the_offline_judges_explanation(garden, script, outcome):
    result, _ = garden.judged("SELECT 1", NAMES, "Sure and wrong?", script)
    assert (result.score, result.sure, result.mistake) == outcome
    assert result.difference.missing_count == 7


def test_validation_tells_how_many_sure_verdicts_are_right(garden, cli):
    labelled = garden.arguments([case | {"label": label} for case, label in zip(CASES, (1, 1, 0, 0, 0), strict=False)])
    assert cli("validate", *labelled, "--json").json["sure"] == {"cases": 3, "share": 60, "accuracy": 66.67}
    assert "60.00% of the verdicts are sure (3), and 66.67% of those agree" in cli("validate", *labelled).out
