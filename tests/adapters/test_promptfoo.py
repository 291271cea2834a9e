import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.frameworks import KNOWN, MEAN, snippets

pytestmark = pytest.mark.extended


@pytest.fixture
def config(project, monkeypatch):
    """Follows the manual, and gives its configuration."""
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    commands, config = snippets("promptfoo")
    subprocess.run(["bash", "-ec", commands], check=True)
    return yaml.safe_load(config)


def evaluated(config, folder="."):
    Path("promptfooconfig.yaml").write_text(yaml.safe_dump(config))
    paths = ["-c", Path("promptfooconfig.yaml").absolute(), "-o", Path("out.json").absolute()]
    run = subprocess.run(["promptfoo", "eval", *paths], cwd=folder, capture_output=True, text=True)
    assert Path("out.json").exists(), (run.stdout, run.stderr)
    results = json.loads(Path("out.json").read_text())["results"]
    return run.returncode, sorted(results["results"], key=lambda row: row["testIdx"]), results["prompts"][0]["metrics"]


def test_the_manuals_example(config):
    """Its provider only repeats the question."""
    code, (row,), _ = evaluated(config)
    assert (code, row["namedScores"], "no-answer" in row["error"]) == (100, {"ROSE": 0}, True)


def test_unscored_tests_are_errors_and_one_process_serves_all(config, project, monkeypatch, tmp_path_factory):
    counting = project / "python"
    counting.write_text(f'#!/bin/sh\necho "$@" >> "{project}/starts"\nexec "{sys.executable}" "$@"\n')
    counting.chmod(0o755)
    monkeypatch.setenv("PROMPTFOO_PYTHON", str(counting))
    tests = [
        {"vars": {"question": each.question, "gold_sql": each.gold or "", "reply": reply} | each.fields}
        for each in KNOWN
        for reply in [each.output if isinstance(each.output, str) else json.dumps(each.output)]
    ]
    code, rows, total = evaluated(config | {"prompts": ["{{reply}}"], "tests": tests}, tmp_path_factory.mktemp("away"))
    assert (code, total["testPassCount"], total["testFailCount"], total["testErrorCount"]) == (100, 3, 2, 2)
    assert total["namedScores"]["ROSE"] / total["namedScoreWeights"]["ROSE"] == MEAN
    for known, row in zip(KNOWN, rows, strict=True):
        assert row["namedScores"].get("ROSE") == known.score
        if known.score is None:
            assert "ROSE could not score" in row["error"]
        else:
            assert row["gradingResult"]["componentResults"][0]["metadata"]["mistake"] == known.mistake
    assert (project / "starts").read_text().count("--serve") == 1


def test_a_python_that_cannot_start_is_an_error(config, project, monkeypatch):
    monkeypatch.setenv("PROMPTFOO_PYTHON", str(project / "absent"))
    _, (row,), total = evaluated(config)
    assert (total["testFailCount"], total["testErrorCount"], "PROMPTFOO_PYTHON" in row["error"]) == (0, 1, True)
