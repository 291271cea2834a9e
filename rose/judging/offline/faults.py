"""What the checks found in either query, as it bears on a verdict."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from rose.analysis.alignment import align
from rose.analysis.brackets import brackets_skipped, missing_brackets
from rose.analysis.checks.facts import Fact
from rose.analysis.presentation import shown
from rose.analysis.side import Side
from rose.analysis.ties import in_same_order
from rose.judging.offline.pair import Ground, Pair
from rose.judging.verdict import Mistake

_PROVEN = ("null-first", "text-numbers", "counts-everything", "absent-literal", "missing-brackets")
_MISTAKES: dict[str, Mistake] = {
    "absent-literal": "wrong-filter",
    "missing-brackets": "wrong-filter",
    "multiplied-rows": "duplicates",
    "null-first": "wrong-ranking",
    "text-numbers": "wrong-ranking",
    "counts-everything": "wrong-measure",
}


def gold_doubts(gold: Side) -> Iterator[Ground]:
    """Reasons to think that the gold may be wrong, which leave any verdict unsure."""
    rows = gold.table.rows
    if not rows:
        yield Ground("empty-gold", "the gold returns no rows")
    elif all(cell is None for row in rows for cell in row):
        yield Ground("empty-gold", "the gold returns only NULL")
    yield from (Ground("gold-finding", f"in the gold, {fact.text}") for fact in _faults(gold))


def prediction_doubts(pair: Pair) -> Iterator[Ground]:
    """These may lie in a column that the gold does not have. But a filter that can match nothing gives 0 by luck."""
    golds = {fact.text for fact in _faults(pair.gold)}
    for fact in _faults(pair.prediction):
        lucky = fact.kind == "absent-literal" and pair.gold_is_zero and fact.text not in golds
        text = f"in the prediction, {fact.text}"
        yield Ground("prediction-finding", text, "wrong-filter" if lucky else None, by_luck=True)


def own_fault(prediction: Side) -> Ground | None:
    """The first fault of the prediction that changes its answer, with the kind of mistake that it is."""
    facts = (fact for fact in _faults(prediction) if fact.kind in _MISTAKES)
    return next((Ground("prediction-finding", f"in the prediction, {f.text}", _MISTAKES[f.kind]) for f in facts), None)


def unchecked(side: Side, name: str, *, ties: bool = False) -> Iterator[Ground]:
    """A bare table has no query to check, and so leaves nothing undone."""
    skipped = side.ranking.skipped if ties else side.faults.skipped | brackets_skipped(side)
    for check, reason in list(skipped.items())[: 1 if side.query else 0]:
        yield Ground("skipped-check", f"the check {check} did not run on the {name}, as {reason}")


def _faults(side: Side) -> list[Fact]:
    """A tie at a LIMIT is no fault here, since any of the tied rows is accepted."""
    facts = [*side.faults.facts, *filter(None, [missing_brackets(side)])]
    telling = (fact for fact in facts if fact.worth_telling or fact.kind == "counts-everything")
    return [fact for fact in telling if fact.kind != "tie-at-limit"]


def mended_gold(pair: Pair) -> Fact | None:
    """The proven fault of the gold whose repair gives the prediction's answer."""
    for fact in [*pair.gold.faults.facts, *filter(None, [missing_brackets(pair.gold)])]:
        proven = fact.kind in _PROVEN or (fact.kind == "multiplied-rows" and _counts_things(pair))
        if not proven or not fact.repaired or not fact.repaired.rows or fact.repaired.rows == pair.gold.table.rows:
            continue
        alignment = align(shown(pair.prediction), replace(shown(pair.gold), table=fact.repaired))
        if alignment.same and (fact.changes_answer or in_same_order(alignment)):
            return fact
    return None


def _counts_things(pair: Pair) -> bool:
    """A join that repeats rows is often meant. It is a fault where the question counts those very rows."""
    if not (subject := pair.gold.subject):
        return False
    counted = (subject.source(count.this) for count in subject.query.find_all(exp.Count) if count.this)
    return any(source and pair.wording.counts(source.relation.name) for source in counted)
