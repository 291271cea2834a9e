"""The pytest plugin: a test that takes `rose_case` runs once for each question of a dataset.

pytest loads this file in every project, so the rest of ROSE is imported only when a test asks for it.
"""

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from rose_api.pytest_plugin.questions import Question

FIXTURE = "rose_case"
_QUESTION: pytest.StashKey["Question"] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"rose(dataset, **keywords): the questions for {FIXTURE}, and how to judge")


@pytest.hookimpl(tryfirst=True)  # so that a test's id starts with its question's
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        from rose_api.pytest_plugin.questions import Suite

        suite = Suite.of(metafunc.definition.get_closest_marker("rose"), metafunc.config)
        ids = [str(case.question_id) for case in suite.cases]
        metafunc.parametrize(FIXTURE, [(suite, case) for case in suite.cases], indirect=True, ids=ids)


@pytest.fixture
def rose_case(request: pytest.FixtureRequest) -> "Question":
    """One question of a dataset. Give `rose_case.check` your assistant's answer to `rose_case.question`."""
    from rose_api.pytest_plugin.questions import Question

    request.node.stash[_QUESTION] = question = Question(*request.param)
    return question


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    question = item.stash.get(_QUESTION, None)
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        # A question on which the assistant crashed must lower the score, and not drop out of it.
        if question and not question.checked and not isinstance(error, pytest.xfail.Exception):
            question.count_crash(error)
        raise
    if question and not question.checked:
        __tracebackhide__ = False
        pytest.fail(f"The test never called {FIXTURE}.check, so nothing was judged.", pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, so that no xfail mark can excuse an unscored case
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    is_decisive = report.when == "call" or (report.when == "setup" and not report.passed)
    if is_decisive and isinstance(item, pytest.Function) and _is_ours(item):
        from rose_api.pytest_plugin.reporting import annotate

        question = item.stash.get(_QUESTION, None)
        annotate(report, item, question.checked if question else [])
    return report


def _is_ours(item: pytest.Function) -> bool:
    return hasattr(item, "callspec") and FIXTURE in item.callspec.params


@pytest.hookimpl(wrapper=True)
def pytest_report_teststatus(report: pytest.TestReport) -> Generator[None, tuple[str, str, str], tuple[str, str, str]]:
    category, letter, word = yield
    remark = getattr(report, "rose", {}).get("remark")
    return category, letter, f"{word} ({remark})" if remark and isinstance(word, str) else word


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Reports carry all that this needs, since under xdist the tests ran in other processes."""
    reports = [each for name, some in terminalreporter.stats.items() if name != "rerun" for each in some]
    if ours := [each.rose for each in reports if isinstance(each, pytest.TestReport) and hasattr(each, "rose")]:
        from rose_api.pytest_plugin.reporting import summary_lines

        terminalreporter.section("ROSE")
        for line in summary_lines(ours):
            terminalreporter.line(line)
