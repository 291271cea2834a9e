"""What is decided before the model: proofs, and the metric's own conventions."""

from dataclasses import dataclass

from rose.evidence.comparison import find_columns
from rose.evidence.outline import Outline
from rose.judging.offline.pair import Pair

# A join that repeats rows is sometimes meant, so that repair is left to the model.
_PROVEN_FAULTS = ("null-first", "text-numbers", "counts-everything", "absent-literal")


@dataclass(frozen=True, slots=True)
class Ruling:
    name: str
    score: int
    text: str
    gold_wrong: bool = False


def identical(pair: Pair) -> Ruling | None:
    if pair.prediction.canonical and pair.prediction.canonical == pair.gold.canonical:
        return Ruling("same_query", 1, "the prediction is the gold query")
    return None


def both_empty(pair: Pair) -> Ruling | None:
    if pair.prediction.table.rows or pair.gold.table.rows:
        return None
    return Ruling("both_empty", 0, "both results are empty and the queries differ, which proves nothing")


def mended_gold(pair: Pair) -> Ruling | None:
    for finding in pair.gold.findings:
        if finding.kind in _PROVEN_FAULTS and finding.changes_answer and finding.repaired:
            if find_columns(finding.repaired, pair.prediction.table):
                text = f"the result is the gold's once the gold is mended: {finding.text}"
                return Ruling("mended_gold", 1, text, gold_wrong=True)
    return None


def coincidence(pair: Pair) -> Ruling | None:
    """For results that agree."""
    if not (queries := pair.queries):
        return None
    ours, faults = queries.ours, queries.our_faults
    if queries.theirs.tables and not ours.tables:
        return Ruling("reads_nothing", 0, "the prediction reads no table: it states its answer instead of finding it")
    ignored = [condition for condition in faults.dropped if condition.column and condition.column not in ours.columns]
    invented = [condition for condition in faults.invented if _describes(ours, condition.column)]
    if ignored and invented:
        text = f"the results agree by luck: the question asks for {ignored[0]}, and the prediction tests {invented[0]}"
        return Ruling("other_filter", 0, text)
    return None


def _describes(query: Outline, column: str) -> bool:
    """A key may well stand for the value that the question names; another property does not."""
    return bool(column) and column not in query.keys
