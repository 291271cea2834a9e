"""The CI examples work as they stand."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml

from support.scenes import PLANTS, Scene, record
from support.servers import program

EXAMPLES = Path(__file__).parents[2] / "examples/ci"
MAIN, PULL = "refs/heads/main", "refs/pull/7/merge"


def test_the_pytest_example(cli, tmp_path):
    cli("demo", tmp_path / "example")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLES / "test_answers.py"]
    assert "4 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_the_workflow_passes_actionlint():
    linted = subprocess.run([program("actionlint"), EXAMPLES / "github-workflow.yml"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


class GitHub:
    """Runs the workflow's steps under GitHub's rules: a job sees its own branch's caches first, and then main's."""

    def __init__(self, folder):
        self.folder, self.caches, self.jobs = folder, [], 0
        self.steps = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())["jobs"]["score"]["steps"]

    def job(self, ref, right, new_rows=""):
        """Returns whether it passed, and all that it said. The system answers the questions in `right` rightly."""
        self.jobs += 1
        work = self.folder / str(self.jobs)
        scene = Scene(work / "eval", PLANTS + new_rows)
        scene.write([record(None, f"SELECT height + {n} FROM plant", f"Plus {n}?", n) for n in range(6)], "dev.json")
        predictions = [f"SELECT {n} + height FROM plant" if n in right else "SELECT 'no'" for n in range(6)]
        (work / "predict.py").write_text(f"print({json.dumps(predictions)!r})")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "JUDGE": "offline", "ROSE_HOME": ".rose"}
        environment["GITHUB_STEP_SUMMARY"] = "/dev/stdout"
        passed, said = True, ""
        for step in self.steps:
            if step.get("name") == "Install ROSE" or not self._holds(step.get("if", ""), ref, work, passed):
                continue
            if "run" in step:
                done = subprocess.run(["bash", "-ec", step["run"]], cwd=work, env=environment, stdout=subprocess.PIPE)
                passed, said = passed and not done.returncode, said + done.stdout.decode()
            elif "/cache/" in step["uses"]:
                self._cache(step, ref, work)
        return passed, said

    def _holds(self, condition, ref, work, passed):
        event = "push" if ref == MAIN else "pull_request"
        names = {"github": SimpleNamespace(ref=ref, event_name=event), "always": lambda: True}
        names["hashFiles"] = lambda name: "hash" * (work / name).is_file()
        return (passed or "always()" in condition) and eval(condition.replace("&&", "and") or "True", names)

    def _cache(self, step, ref, work):
        given = step["with"]
        if "save" in step["uses"]:
            if (work / given["path"]).exists():
                self.caches.append((ref, given["key"], given["path"], work))
            return
        for scope in (ref, MAIN):
            for owner, key, path, source in reversed(self.caches):
                if (owner, path) == (scope, given["path"]) and key.startswith(given["restore-keys"]):
                    (shutil.copytree if (source / path).is_dir() else shutil.copy)(source / path, work / path)
                    return


def test_a_pull_request_fails_loudly_without_a_baseline(tmp_path):
    passed, said = GitHub(tmp_path).job(PULL, range(6))
    assert (passed, "::error::Main has no baseline" in said) == (False, True)


def test_a_pull_request_is_set_against_mains_last_run_on_todays_data(tmp_path):
    github = GitHub(tmp_path)
    assert github.job(MAIN, range(3))[0]
    assert github.job(PULL, range(3))[0]  # which leaves the pull request a cache of its own
    assert github.job(MAIN, range(6))[0]
    passed, said = github.job(PULL, range(3), "INSERT INTO plant VALUES (4, 'ivy', 'east', 7);")
    assert (passed, "**Newly broken (3)**" in said) == (False, True)
