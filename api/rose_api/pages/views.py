"""The ways to narrow a run's table of cases."""

from typing import Any, NamedTuple

from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.runs.result import Result


class View(NamedTuple):
    label: str
    filters: dict[str, Any]  # as the service's runs take them


VIEWS = {
    "all": View("All", {}),
    "failed": View("Failed", {"score": 0}),
    "passed": View("Passed", {"score": 1}),
    "differ": View("ROSE and EX differ", {"disagree": True}),
    GOLD_WRONG: View("Wrong gold", {"tag": GOLD_WRONG}),
    AMBIGUOUS: View("Ambiguous", {"tag": AMBIGUOUS}),
    "unscored": View("Unscored", {"scored": False}),
}


def views_of(result: Result) -> list[str]:
    """The views that show this result. An HTML file needs them listed, since it has no server to filter for it."""
    differs = {result.score, result.ex} == {0, 1}
    return ["all", {1: "passed", 0: "failed", None: "unscored"}[result.score], *["differ"] * differs, *result.tags]
