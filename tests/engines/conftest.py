import pytest

from rose.execution.pool import Pool


@pytest.fixture
def jobs(monkeypatch):
    """All that drivers are asked to do."""
    asked, drive = [], Pool.drive
    monkeypatch.setattr(Pool, "drive", lambda *given, **job: asked.append(job) or drive(*given, **job))
    return asked
