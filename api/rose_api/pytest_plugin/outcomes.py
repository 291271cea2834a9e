"""The hooks that turn verdicts into the outcomes of tests."""

from collections.abc import Generator, Sequence
from dataclasses import asdict
from typing import cast

import pytest

from rose.cases import Case
from rose.phrases import one_line
from rose.providers.usage import Usage
from rose.runs.series import Scored
from rose_api.pytest_plugin import FIXTURE
from rose_api.pytest_plugin.questions import QUESTION

# A category, a letter and a word, as pytest shows them.
_UNSCORED = "error", "E", "ERROR (unscored)"
_UNSURE = {"passed": ("passed", "?", "PASSED (unsure)"), "failed": ("failed", "F", "FAILED (unsure)")}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    question = item.stash.get(QUESTION, None)
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        # A question on which the assistant crashed must lower the score, and not drop out of it.
        if question and not question.checked and not isinstance(error, pytest.xfail.Exception):
            question.count_crash(error)
        raise
    if question and not question.checked:
        pytest.fail(f"The test never called {FIXTURE}.check, so nothing was judged.", pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, so that no xfail mark can excuse an unscored case
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    is_decisive = report.when == "call" or (report.when == "setup" and not report.passed)
    if is_decisive and hasattr(item, "callspec") and FIXTURE in item.callspec.params:
        question = item.stash.get(QUESTION, None)
        _annotate(report, cast(pytest.Function, item), question.checked if question else [])
    return report


def _annotate(report: pytest.TestReport, item: pytest.Function, checked: Sequence[Scored]) -> None:
    """Puts the verdicts on the report, as plain data, which xdist can send."""
    results, status = [each.result for each in checked], None
    if lacking := next((result for result in results if result.score is None), None):
        # To pytest and to JUnit, a failure outside the call is an error: the test could not be carried out.
        report.when, report.outcome, status = "setup", "failed", _UNSCORED
        report.longrepr = one_line(f"Unscored: {lacking.reason}")
        vars(report).pop("wasxfail", None)
    elif any(result.sure is False for result in results):
        status = None if hasattr(report, "wasxfail") else _UNSURE.get(report.outcome)
        item.user_properties.append(("rose", "unsure"))
    vars(report)["rose"] = {
        "test": _test_name(item),
        "status": status,
        "results": [result.to_dict() for result in results],
        "shares": [list(each.share) for each in checked if each.share],
        "usage": asdict(sum((each.usage for each in checked), Usage())),
        "warnings": [warning for each in checked for warning in each.warnings],
    }


def _test_name(item: pytest.Function) -> str:
    """Other parameters may choose the assistant, so each choice has a score of its own."""
    _, case = cast(tuple[object, Case], item.callspec.params[FIXTURE])
    others = item.callspec.id.split("-")[1 + str(case.question_id).count("-") :]
    return item.nodeid.removesuffix(item.name) + item.originalname + f"[{'-'.join(others)}]" * bool(others)
