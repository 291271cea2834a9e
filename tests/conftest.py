import os
from pathlib import Path

import pytest
from hypothesis import settings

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
