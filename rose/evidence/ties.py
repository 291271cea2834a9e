"""Differences that come only from ties: in which rows a LIMIT keeps, or in their order."""

from collections.abc import Iterable
from itertools import accumulate

from sqlglot import exp

from rose.cases import Cell, Row, Table
from rose.evidence.comparison import find_columns
from rose.evidence.findings import Finding
from rose.evidence.likeness import Shared, paired_rows
from rose.evidence.memo import per_side
from rose.evidence.side import Side


def tie_between(prediction: Side, gold: Side) -> Finding | None:
    """The tie that one side or both cut through, if the results agree once every tied row is kept."""
    for ours in (None, *_cut_ties(prediction)):
        for theirs in (None, *_cut_ties(gold)):
            if (ours or theirs) and find_columns(_whole(theirs, gold), _whole(ours, prediction)):
                # Two different limits can end inside one tie.
                if not (ours and theirs) or len(prediction.table.rows) == len(gold.table.rows):
                    return theirs or ours
    return None


def _cut_ties(side: Side) -> list[Finding]:
    return [finding for finding in side.findings if finding.kind == "tie-at-limit" and finding.repaired]


def _whole(tie: Finding | None, side: Side) -> Table:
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
