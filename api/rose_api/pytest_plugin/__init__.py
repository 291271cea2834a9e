"""The pytest plugin: a test that takes `rose_case` runs once for each question of a dataset.

Every project's pytest loads this file, whatever its version. So it uses nothing recent, and the rest of ROSE is
imported only when a test asks for it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from rose_api.pytest_plugin.questions import Question

FIXTURE = "rose_case"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"rose(dataset, **keywords): the questions for {FIXTURE}, and how to judge")


@pytest.hookimpl(tryfirst=True)  # so that a test's id starts with its question's
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        from rose_api.pytest_plugin import outcomes, questions

        if not metafunc.config.pluginmanager.is_registered(outcomes):
            metafunc.config.pluginmanager.register(outcomes)
        suite = questions.Suite.of(metafunc.definition.get_closest_marker("rose"), metafunc.config)
        ids = [str(case.question_id) for case in suite.cases]
        metafunc.parametrize(FIXTURE, [(suite, case) for case in suite.cases], indirect=True, ids=ids)


@pytest.fixture
def rose_case(request: pytest.FixtureRequest) -> Question:
    """One question of a dataset. Give `rose_case.check` your assistant's answer to `rose_case.question`."""
    from rose_api.pytest_plugin.questions import QUESTION, Question

    request.node.stash[QUESTION] = question = Question(*request.param)
    question.start()
    return question


# Under xdist these two run in a process that has collected nothing, so the reports carry all that they need.
@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, ...] | None:
    status = getattr(report, "rose", {}).get("status")
    return tuple(status) if status and report.outcome != "rerun" else None  # type: ignore[comparison-overlap]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = [each for name, some in terminalreporter.stats.items() if name != "rerun" for each in some]
    if ours := [each.rose for each in reports if hasattr(each, "rose")]:
        from rose_api.pytest_plugin.reporting import summary_lines

        terminalreporter.section("ROSE")
        for line in summary_lines(ours):
            terminalreporter.line(line)
