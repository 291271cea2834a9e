"""What pytest shows: a failure's message, an unscored case's error, and the summary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, cast

import pytest

from rose.cases import Case
from rose.phrases import counted, dollars, figure, listed, one_line, shorten
from rose.providers.usage import Usage
from rose.runs.plan import Share, Signer
from rose.runs.result import Result, result_of
from rose.runs.series import Scored
from rose.runs.summary import summarize
from rose_api.pytest_plugin import FIXTURE
from rose_api.reports.explaining import difference_lines, mistake_sentences, ruling_sentences

_MOST_CHARACTERS, _MOST_WARNINGS = 2000, 20


def failure_message(case: Case, result: Result) -> str:
    texts = [("Question", case.question), ("Prediction", case.prediction), ("Response", case.response)]
    texts += [("Gold", gold) for gold in case.golds]
    lines = [
        f"[{result.mistake}] {'Unsure. ' * (result.sure is False)}{result.reason}",
        *difference_lines(result.difference),
        *(f"{name}: {' '.join(text.split())}" for name, text in texts if isinstance(text, str)),
    ]
    return "\n".join(shorten(one_line(line), _MOST_CHARACTERS) for line in lines)


def annotate(report: pytest.TestReport, item: pytest.Function, checked: Sequence[Scored]) -> None:
    """Puts the verdicts on the report, as plain data, which xdist can send."""
    results = [each.result for each in checked]
    remark = "unsure" if any(result.sure is False for result in results) else None
    if lacking := next((result for result in results if result.score is None), None):
        # To pytest and to JUnit, a failure outside the call is an error: the test could not be carried out.
        report.when, report.outcome, remark = "setup", "failed", "unscored"
        report.longrepr = one_line(f"Unscored: {lacking.reason}")
        vars(report).pop("wasxfail", None)
    if remark:
        item.user_properties.append(("rose", remark))
    vars(report)["rose"] = {
        "test": _test_name(item),
        "remark": remark,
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


def summary_lines(annotations: Sequence[dict[str, Any]]) -> Iterator[str]:
    by_test = defaultdict(list)
    for each in annotations:
        by_test[each["test"]].append(each)
    for test in sorted(by_test):
        first, *rest = map(one_line, _about(by_test[test]))
        yield f"{test}: {first}"
        yield from (f"  {line}" for line in rest)
    usage = sum((Usage(**each["usage"]) for each in annotations), Usage())
    if usage.calls:
        cost = "" if usage.cost_usd is None else f", for {dollars(usage.cost_usd)}"
        yield f"The judge made {counted(usage.calls, 'call')}{cost}."
    warnings = sorted({warning for each in annotations for warning in each["warnings"]})
    yield from (f"Warning: {one_line(warning)}" for warning in warnings[:_MOST_WARNINGS])
    if warnings[_MOST_WARNINGS:]:
        yield f"And {counted(len(warnings) - _MOST_WARNINGS, 'more warning')}."


def _about(annotations: Sequence[dict[str, Any]]) -> Iterator[str]:
    results = [result_of(result) for each in annotations for result in each["results"]]
    results.sort(key=lambda result: (len(str(result.question_id)), str(result.question_id)))
    summary, unjudged = summarize(results), sum(not each["results"] for each in annotations)
    score = (
        "No score" if summary.rose is None else f"ROSE {figure(summary.rose)} (95% interval {figure(summary.interval)})"
    )
    yield f"{score}. {summary.scored:,} of {counted(summary.cases + unjudged, 'case')} scored."
    yield from mistake_sentences(summary)
    yield from ruling_sentences(summary)
    if summary.unsure:
        could_be = f", so ROSE could be {figure(summary.range)}" if summary.range else ""
        yield f"Unsure{could_be}: question_id {listed(each.question_id for each in results if each.sure is False)}."
    if summary.unscored:
        yield f"Unscored, and so errors: question_id {listed(e.question_id for e in results if e.score is None)}."
    signer = Signer()
    for share in (share for each in annotations for share in each["shares"]):
        signer.add(Share(*share))
    if signature := signer.signature():
        yield f"Signature: {signature}"
