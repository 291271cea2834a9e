"""The ways to narrow down a run's cases, which the routes, the pages and the HTML file share."""

from typing import Any, NamedTuple

from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG, Mistake

# Each goes on from "The prediction".
MISTAKES: dict[Mistake, str] = {
    "no-answer": "is missing, or declines a question that has an answer",
    "invalid-sql": "does not run",
    "wrong-table": "reads or joins other tables",
    "wrong-filter": "keeps other rows",
    "wrong-measure": "counts, sums or calculates something else",
    "wrong-grouping": "groups by something else",
    "wrong-ranking": "sorts in another way, or keeps other places of the ranking",
    "duplicates": "repeats rows, or counts them more than once",
    "missing-column": "lacks a column of the answer",
    "wrong-label": "gives values under the wrong names or labels",
    "wrong-format": "lacks a form that the question asks for",
    "invented-answer": "answers although the data cannot",
    "wrong-response": "tells the user something that its rows do not say",
    "other": "differs in a way that the judge cannot name",
}


class View(NamedTuple):
    label: str
    filters: dict[str, Any]  # as `case_filters` takes them


VIEWS: dict[str, View] = {
    "all": View("All", {}),
    "unsure": View("Unsure", {"sure": False}),
    "failed": View("Failed", {"score": 0}),
    "passed": View("Passed", {"score": 1}),
    "unscored": View("Unscored", {"scored": False}),
    "differ": View("ROSE and EX differ", {"disagree": True}),
    "only-rose": View("ROSE passes, EX fails", {"score": 1, "ex": 0}),
    "only-ex": View("EX passes, ROSE fails", {"score": 0, "ex": 1}),
    GOLD_WRONG: View("Wrong gold", {"tag": GOLD_WRONG}),
    AMBIGUOUS: View("Ambiguous", {"tag": AMBIGUOUS}),
    **{
        str(name): View(name.replace("-", " ").capitalize().replace("sql", "SQL"), {"mistake": name})
        for name in MISTAKES
    },
}


def views_of(outcome: Any) -> list[str]:
    """The views that hold a result, or a stored row with its verdict's columns."""
    facts = {name: getattr(outcome, name) for name in ("score", "sure", "ex", "mistake")}
    facts |= {"scored": outcome.score is not None, "disagree": {outcome.score, outcome.ex} == {0, 1}}

    def holds(name: str, value: object) -> bool:
        return value in outcome.tags if name == "tag" else bool(facts[name] == value)

    return [name for name, view in VIEWS.items() if all(holds(*each) for each in view.filters.items())]
