"""Other evaluators' comparisons, reported beside ROSE and EX on request."""

from collections.abc import Callable
from functools import partial

from rose.analysis.examination import Examination
from rose.analysis.metrics.soft_f1 import soft_f1
from rose.analysis.metrics.spider import spider_match
from rose.analysis.metrics.spider2 import spider2_match
from rose.cases import Table


def _best(compare: Callable[[Table, Table], float], examination: Examination) -> float:
    if examination.prediction.failure:
        return 0.0
    return float(max((compare(examination.prediction.table, gold.table) for gold in examination.golds), default=0))


def _spider(examination: Examination) -> float:
    prediction = examination.prediction
    golds = examination.golds + examination.failed_golds  # Spider's rewriting mends some golds
    return float(not prediction.failure and any(spider_match(prediction, gold) for gold in golds))


# Each from 0 to 1, for a case that has a gold.
METRICS: dict[str, Callable[[Examination], float]] = {
    "spider2": partial(_best, spider2_match),
    "soft-f1": partial(_best, soft_f1),
    "spider": _spider,
}
