"""Differences that come only from ties: in which rows a LIMIT keeps, or in their order."""

from collections.abc import Iterable
from itertools import accumulate, product

from sqlglot import exp

from rose.analysis.checks.facts import Fact
from rose.analysis.comparison import find_columns
from rose.analysis.likeness import Shared, paired_rows
from rose.analysis.outline import outline_of
from rose.analysis.side import Side, per_side
from rose.cases import Cell, Row, Table


def tie_between(prediction: Side, gold: Side) -> Fact | None:
    """The tie that one side or both cut through, if the results agree once every tied row is kept."""
    for ours, theirs in product((None, *_cut_ties(prediction)), (None, *_cut_ties(gold))):
        # Two different limits can end inside one tie.
        comparable = len(prediction.table.rows) == len(gold.table.rows) if ours and theirs else ours or theirs
        if comparable and find_columns(_whole(theirs, gold), _whole(ours, prediction)):
            return theirs or ours
    return None


def breaks_tie(one: Side, other: Side) -> bool:
    """Whether `one` ranks as `other` does, and by a further key picks one of the rows that tie for first place."""
    ours, theirs = outline_of(one), outline_of(other)
    if not ours or not theirs or ours.limit != "1" or len(one.table.rows) != 1 or theirs.limit not in ("", "1"):
        return False
    if not ours.extreme or ours.extreme != theirs.extreme or ours.conditions != theirs.conditions:
        return False
    if ours.tables - theirs.tables and theirs.tables - ours.tables:
        return False
    # Without a limit, only a comparison with MIN or MAX keeps a query to first place.
    if not theirs.ranks_by <= ours.ranks_by or not (theirs.limit or theirs.extreme in theirs.aggregates):
        return False
    return one.table.rows[0] in _whole(next(iter(_cut_ties(other)), None), other).rows


def _cut_ties(side: Side) -> list[Fact]:
    return [fact for fact in side.facts if fact.kind == "tie-at-limit" and fact.repaired]


def _whole(tie: Fact | None, side: Side) -> Table:
    return tie.repaired if tie and tie.repaired else side.table


def follows_order(prediction: Side, gold: Side, shared: Shared) -> bool:
    """Whether the prediction's rows come in the gold's order, but for rows that the gold's sort key ties."""
    if shared.same_order:
        return True
    if shared.repeats_differ or (ends := _ends_of_ties(gold)) is None:
        return False
    ours, theirs = map(_running_sums, paired_rows(prediction, gold, shared.pairs))
    return all(ours[end] == theirs[end] for end in ends if end < len(ours))


@per_side
def _ends_of_ties(side: Side) -> list[int] | None:
    """Sorts ties both ways. A run of tied rows ends where both orders have given the same rows."""
    subject = side.subject
    if not subject or not isinstance(subject.tree, exp.Query):
        return None
    positions = range(1, len(side.table.columns) + 1)
    up, down = (
        side.probe(subject.sql(subject.tree.order_by(*(f"{position} {way}" for position in positions))))
        for way in ("ASC", "DESC")
    )
    if up is None or down is None:
        return None
    sums = zip(_running_sums(up.rows), _running_sums(down.rows), strict=False)
    return [end for end, (one, other) in enumerate(sums) if one == other]


def _running_sums(rows: Iterable[Row]) -> list[int]:
    """Equal at a position if the rows up to it are the same, in any order. Text, as hash(-1) is hash(-2)."""
    texts = (repr([_plain(cell) for cell in row]) for row in rows)
    return list(accumulate(map(hash, texts)))


def _plain(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else float(f"{cell:.9g}")
    return cell
