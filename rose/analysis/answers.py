"""Whether two queries give one answer: aligned results, allowing for ties at a LIMIT and for ids against names."""

from dataclasses import dataclass, replace
from itertools import product

from rose.analysis.alignment import Alignment, Shown, align
from rose.analysis.checks.facts import Fact
from rose.analysis.embedding import embedded
from rose.analysis.logic import reading_of
from rose.analysis.naming import Renamed, id_against_name, may_name_alike
from rose.analysis.presentation import shown
from rose.analysis.side import Side
from rose.analysis.ties import tie_at_limit


@dataclass(frozen=True, slots=True)
class Answers:
    alignment: Alignment  # with every tied row kept, if there is a tie
    tie: Fact | None = None
    renamed: Renamed | None = None
    ties_sought: bool = False


def compare_answers(prediction: Side, gold: Side) -> Answers:
    alignment = align(shown(prediction), shown(gold))
    if alignment.same or not prediction.table.rows or not gold.table.rows:
        return Answers(alignment)
    sought = not alignment.rows_agree and _tie_may_explain(alignment, prediction, gold)
    if sought and (tied := _with_ties(prediction, gold)):
        return tied
    if not (renamed := id_against_name(prediction, gold)) and not alignment.swapped and not alignment.only_repeats:
        alignment = embedded(prediction, gold) or alignment
    if (why := gold.database.unprobed) and may_name_alike(prediction, gold):
        alignment = replace(alignment, skipped=f"the ids were not matched with the names, as {why}")
    return Answers(alignment, renamed=renamed, ties_sought=sought)


def _tie_may_explain(alignment: Alignment, prediction: Side, gold: Side) -> bool:
    """A tie changes which rows are kept. It does not change the figure by which a row was ranked."""
    ours, theirs = reading_of(prediction), reading_of(gold)
    if theirs and theirs.order and theirs.order.key.measures:
        named = zip(gold.table.columns, theirs.outputs, strict=True)
        keys = (name for name, output in named if output.value == theirs.order.key)
        if not {cell.column for cell in alignment.changed}.isdisjoint(keys):
            return False
    return any(reading and reading.rows.rankings for reading in (ours, theirs))


def _with_ties(prediction: Side, gold: Side) -> Answers | None:
    for ours, theirs in product(_cuts(prediction), _cuts(gold)):
        one, other = _whole(prediction, ours), _whole(gold, theirs)
        # Two different limits can end inside one tie.
        comparable = len(prediction.table.rows) == len(gold.table.rows) if ours and theirs else ours or theirs
        if comparable and len(one.table.rows) == len(other.table.rows) and (found := align(one, other)).rows_agree:
            return Answers(found, theirs or ours)
    return None


def _cuts(side: Side) -> list[Fact | None]:
    return [None, tie] if (tie := tie_at_limit(side)) else [None]


def _whole(side: Side, tie: Fact | None) -> Shown:
    return replace(shown(side), table=tie.repaired) if tie and tie.repaired else shown(side)


def same_answer(one: Side, other: Side) -> bool:
    """Whether two results say the same, apart from presentation, extra columns, order, repeats and ties."""
    if not one.table.rows or not other.table.rows:
        return not one.table.rows and not other.table.rows
    if one is other:
        return True
    wider, narrower = sorted((one, other), key=lambda side: -len(side.table.columns))
    answers = compare_answers(wider, narrower)
    found = answers.alignment
    if any(step.kind == "embedded" for step in found.steps):
        return False  # one of the two says more
    return found.same or (found.only_repeats and not found.missing_columns) or answers.renamed is not None
