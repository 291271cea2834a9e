"""What pytest shows: a failure's message, and the summary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rose.cases import Case
from rose.phrases import counted, dollars, figure, listed, one_line, shorten
from rose.providers.usage import Usage
from rose.runs.plan import Share, Signer
from rose.runs.result import Result, result_of
from rose.runs.summary import summarize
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
