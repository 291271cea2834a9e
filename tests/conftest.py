import os
from pathlib import Path

import pytest
from hypothesis import settings

from rose_api.cli import main
from support.scenes import PLANTS, Run, Scene
from support.servers import PostgresServer

pytest.register_assert_rewrite("support.conformance")
_NO_SKIPS = os.environ.get("ROSE_TEST_NO_SKIPS")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Public databases, labels and submissions, which may not be shipped with the project."""
    folder = os.environ.get("ROSE_TEST_DATA")
    if not folder:
        pytest.skip("ROSE_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty store, and none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(("ROSE_", "OPENAI_", "GEMINI_", "GOOGLE_")) and name != "ROSE_TEST_DATA":
            monkeypatch.delenv(name)
    monkeypatch.setenv("ROSE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def garden(tmp_path):
    return Scene(tmp_path, PLANTS)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has the data and the servers, so there a skipped test is a broken one."""
    report = yield
    if report.skipped and _NO_SKIPS:
        report.outcome = "failed"
    return report
