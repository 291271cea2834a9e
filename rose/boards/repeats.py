"""Reads a saved report in which each question was asked several times."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rose.errors import InputError
from rose.phrases import shown
from rose.runs.repeats import by_question, majority, share_passed

Saved = Mapping[str, Any]  # a report as `rose score --json` prints it, or one of its results

BY_MAJORITY = "A question that was repeated counts once here, and passes if more than half of its answers do."


def has_repeats(report: Saved) -> bool:
    return any(result.get("repeat") for result in report["results"])


def one_a_question(report: Saved) -> Saved:
    """Each question keeps one result: the commonest answer among those that have the majority's score."""
    results, kept = report["results"], []
    for positions in by_question((each["question_id"], each.get("repeat")) for each in results):
        scores = [results[position]["score"] for position in positions]
        alike = [results[position] for position in positions if results[position]["score"] == majority(scores)]
        answers = Counter(map(_answer, alike))
        typical = max(alike, key=lambda each: answers[_answer(each)])
        kept.append({**typical, "reason": share_passed(scores) + typical.get("reason", "")})
    return {**report, "results": kept}


def answer_to_rule_on(results: Sequence[Saved], repeat: int | None, source: object) -> Saved:
    """The one that is meant, of the results that have one id."""
    name = f"question_id {shown(results[0].get('question_id'))}"
    if repeat is not None:
        results = [each for each in results if (each.get("repeat") or 1) == repeat]
        if not results:
            raise InputError(f"{name} has no repeat {repeat}", source=source, mend="Check --repeat.")
    if len(set(map(_answer, results))) == 1:
        return results[0]
    mend = "Score the one that you mean alone, and rule on that report."
    if results[0].get("repeat"):
        words = {1: "passed", 0: "failed", None: "is unscored"}
        verdicts = ", ".join(f"{each.get('repeat')} {words.get(each.get('score'))}" for each in results)
        mend = f"Choose one with --repeat N: {verdicts}."
    raise InputError(f"{name} has several predictions", source=source, mend=mend)


def _answer(result: Saved) -> str:
    return repr((result.get("predicted_sql"), result.get("response")))
