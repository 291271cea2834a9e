"""What is decided before the model: proofs, and the metric's own conventions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from rose.analysis.brackets import missing_brackets
from rose.analysis.checks.facts import Fact
from rose.analysis.comparison import find_columns
from rose.analysis.likeness import is_blank
from rose.analysis.outline import Outline, outline_of
from rose.judging.offline.pair import Pair

_PROVEN_FAULTS = ("null-first", "text-numbers", "counts-everything", "absent-literal")


@dataclass(frozen=True, slots=True)
class RuleVerdict:
    name: str
    score: int
    text: str
    gold_wrong: bool = False


def identical(pair: Pair) -> RuleVerdict | None:
    if pair.prediction.canonical and pair.prediction.canonical == pair.gold.canonical:
        return RuleVerdict("same_query", 1, "the prediction is the gold query")
    return None


def both_empty(pair: Pair) -> RuleVerdict | None:
    if pair.prediction.table.rows or pair.gold.table.rows:
        return None
    if pair.queries and _same_logic(pair.queries.ours, pair.queries.theirs):
        return RuleVerdict("same_logic", 1, "both results are empty, and the queries make the same tests")
    return RuleVerdict("both_empty", 0, "both results are empty and the queries differ, which proves nothing")


def _same_logic(ours: Outline, theirs: Outline) -> bool:
    """An outline tells the whole of a query only if it is one SELECT whose tests are all joined by AND."""
    plain = ours.parts["select"] == 1 and not (ours.parts["or"] or ours.parts["not"] or ours.other_tests)
    shown = [sorted(map(str, outline.outputs)) for outline in (ours, theirs)]
    return plain and shown[0] == shown[1] and replace(ours, outputs=()) == replace(theirs, outputs=())


def mended_gold(pair: Pair) -> RuleVerdict | None:
    for fact in _gold_faults(pair):
        if _is_mended(pair, fact):
            text = f"the result is the gold's once the gold is mended: {fact.text}"
            return coincidence(pair) or RuleVerdict("mended_gold", 1, text, gold_wrong=True)
    return None


def _is_mended(pair: Pair, fact: Fact) -> bool:
    mended = fact.repaired
    if not mended or not (fact.changes_answer or (pair.order_matters and mended.rows != pair.gold.table.rows)):
        return False
    match = find_columns(mended, pair.prediction.table)
    return match is not None and (match.same_order or not pair.order_matters)


def _gold_faults(pair: Pair) -> Iterator[Fact]:
    for fact in pair.gold.facts:
        if fact.kind in _PROVEN_FAULTS or (fact.kind == "multiplied-rows" and _counts_things(pair)):
            yield fact
    if (gold := outline_of(pair.gold)) and gold.parts["or"] and (brackets := missing_brackets(pair.gold)):
        yield brackets


def _counts_things(pair: Pair) -> bool:
    """A join that repeats rows is often meant. It is a fault where the question counts those very rows."""
    gold = outline_of(pair.gold)
    sources = [source for output in (gold.outputs if gold else ()) for source in output.sources if output.aggregate]
    return bool(sources) and all(pair.wording.counts(source.relation.name) for source in sources)


def coincidence(pair: Pair) -> RuleVerdict | None:
    """For results that agree."""
    if not (queries := pair.queries):
        return None
    ours, faults = queries.ours, queries.our_faults
    if queries.theirs.tables and not ours.tables:
        return RuleVerdict(
            "reads_nothing", 0, "the prediction reads no table: it states its answer instead of finding it"
        )
    invented = [condition for condition in faults.invented if _describes(ours, condition.column)]
    for asked, made_up in product(faults.dropped, invented):
        swapped = asked.column == made_up.column and asked.operator == made_up.operator
        if swapped or (asked.column and asked.column not in ours.columns):
            text = f"the results agree by luck: the question asks for {asked}, and the prediction tests {made_up}"
            return RuleVerdict("other_filter", 0, text)
    if is_blank(pair.prediction.table) and (odd := faults.dropped + invented + faults.moved + faults.turned):
        text = f"the result is only zero or NULL, which proves nothing, and the queries differ in {odd[0]}"
        return RuleVerdict("both_blank", 0, text)
    return None


def _describes(query: Outline, column: str) -> bool:
    """A key may well stand for the value that the question names; another property does not."""
    return bool(column) and column not in query.keys
