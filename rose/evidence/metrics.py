"""Other evaluators' comparisons, reported beside ROSE and EX on request."""

from collections.abc import Callable

from rose.evidence.examination import Examination

METRICS: dict[str, Callable[[Examination], float]] = {}  # each from 0 to 1, for a case that has a gold
