"""The pytest plugin, in a project of its own and a pytest of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rose
from rose.example import write_example
from support.model_server import Answer, ModelServer
from support.scenes import passing, record

COUNT = "SELECT count(*) FROM plant"


@pytest.fixture
def project(tmp_path):
    """Runs pytest on a file of tests. Gives its exit code, its output, and each test's JUnit outcome and text."""

    def run(source, *flags):
        (tmp_path / "test_assistant.py").write_text(f"import pytest\n{source}")
        command = [sys.executable, "-m", "pytest", "-p", "rose_api.pytest_plugin", "--junitxml=junit.xml", "-v"]
        done = subprocess.run(
            [*command, "--strict-markers", "-W", "error", *flags],
            cwd=tmp_path,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        assert done.stderr == ""
        outcomes = {
            test.get("name"): " ".join(f"{each.tag}: {each.text}" for each in test if each.tag != "properties")
            for test in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
        }
        return done.returncode, done.stdout, outcomes

    return run


def test_the_manuals_example_scores_under_xdist_as_one_run(project, tmp_path):
    cases, databases = write_example(tmp_path / "example")
    page = (Path(__file__).parents[2] / "docs/evaluator.md").read_text()
    source, printed = re.findall(r"```python\nimport pytest(.*?)```.*?```text\n(.*?)```", page, re.DOTALL)[0]
    code, out, outcomes = project(source, "-p", "xdist", "-n", "2")
    assert [line for line in printed.splitlines() if line.removesuffix("...").rstrip() not in out] == []
    assert not outcomes["test_assistant[5]"] and outcomes["test_assistant[6]"].startswith("failure: ")
    report = rose.score(cases, databases)
    assert code == 1 and len(outcomes) == 24
    assert all(bool(outcomes[f"test_recorded[{each.question_id}]"]) != each.score for each in report.results)
    assert (
        f"test_assistant.py::test_recorded: ROSE {report.summary.rose}" in out
        and f"Signature: {report.signature}\n" in out
    )
    assert "question_id 5, 6, 7, 8.\n" in out and "PASSED (unsure) test_assistant.py::test_recorded[7]" in out
    assert f"[wrong-table] {report.results[9].reason}" in outcomes["test_recorded[10]"]
    assert "784 in the gold, 703 in the prediction" in outcomes["test_recorded[10]"]


ASKING = """
ANSWERS = {
    "right-1": "SELECT count(id) FROM plant",
    "told": {"sql": "SELECT count(*) FROM plant", "response": "There are 3."},
    "declined": {"response": "I cannot answer that from this data."},
    "wrong": "SELECT 4",
    "nothing": None,
}

@pytest.mark.parametrize("assistant", [{"knows": True}, {"knows": False}], ids=["old-one", "new"])
def test_it(rose_case, assistant, monkeypatch):
    monkeypatch.chdir("databases")
    assert rose_case.asked["question"] == rose_case.question and "count" not in str(rose_case.asked)
    if not assistant["knows"]:
        rose_case.check("SELECT 0")
    elif rose_case.question_id != "unchecked":
        rose_case.check(ANSWERS[rose_case.question_id])
"""


def test_an_assistants_crash_counts_against_it_and_a_test_must_check(project, garden):
    names = ["right-1", "told", "declined", "wrong", "nothing", "crash", "unchecked"]
    questions = [record(None, COUNT, f"How many, {name}?", name) for name in names]
    questions[2] |= {"gold_sql": None, "answerable": False}
    garden.write(questions, "questions.json")
    run_table = '[run]\ndataset = "questions.json"\nsystem = { env = "NOT_NEEDED_HERE" }'
    (garden.folder / "rose.toml").write_text(f'databases = "databases"\n{run_table}')
    code, out, outcomes = project(ASKING)
    assert code == 1 and [name for name, text in outcomes.items() if not text] == [
        f"test_it[{name}-old-one]" for name in names[:3]
    ]
    assert "KeyError" in outcomes["test_it[crash-old-one]"] and "never called" in outcomes["test_it[unchecked-old-one]"]
    assert re.search(r"::test_it\[old-one\]: ROSE 50.00 .* 6 of 7 cases scored", out)
    assert re.search(r"::test_it\[new\]: ROSE 0.00 .* 7 of 7 cases scored", out)


UNSCORED = """
pytestmark = pytest.mark.rose("questions.json", databases="databases")

def test_plain(rose_case):
    rose_case.check("SELECT 3")

@pytest.mark.xfail
def test_expected_to_fail(rose_case):
    rose_case.check("SELECT 3")

def test_swallowed(rose_case):
    try:
        rose_case.check("SELECT 3")
    except BaseException:
        pass

def test_no_answer(rose_case):
    rose_case.check()

@pytest.mark.xfail
@pytest.mark.rose("questions.json", databases="databases", judge="no-such-judge")
def test_wrong_setting(rose_case):
    raise SystemExit("the assistant was asked")
"""


def test_an_unscored_case_is_an_error_whatever_the_test_does(project, garden):
    garden.write([record(None, COUNT, db_id="absent")], "questions.json")
    code, out, outcomes = project(UNSCORED)
    assert code == 1 and " 5 errors in " in out and "ROSE 0.00" not in out and out.count("No score. 0 of 1 case") == 5
    assert all(text.startswith("error: ") for text in outcomes.values())
    assert "has no absent" in outcomes["test_expected_to_fail[1]"] and "no answer" in outcomes["test_no_answer[1]"]
    assert "no-such-judge" in outcomes["test_wrong_setting[1]"]


def test_workers_share_a_spending_cap(project, garden):
    garden.write([record(f"SELECT count({n}) FROM plant", COUNT, f"How many, {n}?", n) for n in range(24)])
    with ModelServer(lambda call: Answer(passing(call), tokens=(1, 0, 4000))) as server:
        judge = f"judge='compatible/scripted', base_url='{server.url}', price=(1, 1), max_cost=0.06"
        source = f"@pytest.mark.rose(predictions='cases.json', databases='databases', {judge})\n"
        code, out, _ = project(source + "def test_it(rose_case): rose_case.check()", "-p", "xdist", "-n", "2")
    assert code == 1 and 0 < len(server.calls) * 0.004 <= 0.06 and f"made {len(server.calls)} calls" in out


@pytest.mark.parametrize(
    ("mark", "complaint"),
    [('"absent.json", databases="."', "absent.json"), ('"a.json", database="."', "has no keyword database")],
)
def test_a_wrong_mark_stops_the_collection(project, mark, complaint):
    code, out, _ = project(f"@pytest.mark.rose({mark})\ndef test_it(rose_case): pass")
    assert code == 2 and re.search(f"^ROSE: .*{complaint}", out, re.MULTILINE) and "InputError" not in out


def test_other_projects_load_nothing_of_rose(project, tmp_path, home):
    last = (
        "import sys\ndef pytest_unconfigure(): print('loaded', sorted(m for m in sys.modules if m.startswith('rose')))"
    )
    (tmp_path / "conftest.py").write_text(last)
    code, out, _ = project("def test_it(): pass")
    assert code == 0 and "loaded ['rose_api', 'rose_api.pytest_plugin']" in out
    assert "ROSE" not in out and not home.exists()
