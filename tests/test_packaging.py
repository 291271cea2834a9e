"""The built package holds all that it needs. Its dependencies are borrowed, so that no index is asked."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement


def test_the_wheel_runs_the_example_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parent.parent)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    # -S leaves out the path files through which an editable install would reach the checkout.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-m", "rose_api", "demo", "--json"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, check=True)
    assert json.loads(run.stdout)["summary"]["scored"] == 12
    (installed,) = distributions(path=[str(tmp_path / "site")])
    (plugin,) = installed.entry_points.select(group="pytest11")
    assert (plugin.name, plugin.load().FIXTURE) == ("rose", "rose_case")


def test_rose_installs_beside_frameworks_that_need_rich_14():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    (rich,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "rich")
    assert "14.0.0" in rich.specifier
