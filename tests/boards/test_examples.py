"""The CI examples work as they stand."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from support.servers import program

EXAMPLES = Path(__file__).parents[2] / "examples/ci"


def test_the_pytest_example(cli, tmp_path):
    cli("demo", tmp_path / "example")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLES / "test_answers.py"]
    assert "4 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_the_workflow_passes_actionlint():
    linted = subprocess.run([program("actionlint"), EXAMPLES / "github-workflow.yml"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_workflows_commands_catch_a_regression(cli, tmp_path):
    steps = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())["jobs"]["score"]["steps"]
    scripts = {step["name"]: step["run"] for step in steps if "run" in step}
    cli("demo", tmp_path / "eval")
    (tmp_path / "eval/cases.json").rename(tmp_path / "eval/dev.json")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {
        "PATH": path,
        "JUDGE": "offline",
        "ROSE_HOME": ".rose",
        "GITHUB_STEP_SUMMARY": "shown.md",
    }

    def job(program_text, *names):
        (tmp_path / "predict.py").write_text(program_text)
        return [
            subprocess.run(["bash", "-ec", scripts[name]], cwd=tmp_path, env=environment).returncode for name in names
        ]

    assert job("print(open('eval/dev.json').read())", "Predict", "Score", "Keep as the baseline") == [0, 0, 0]
    assert job(
        "import json; print(json.dumps(['SELECT 0'] * 12))", "Predict", "Score", "Compare with main", "Show the summary"
    ) == [0, 0, 1, 0]
    assert "Newly broken" in (tmp_path / "shown.md").read_text()
