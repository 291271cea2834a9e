"""Audits each proposed fix as if it were the gold, before it is offered."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rose.audit.checks import check_gold
from rose.audit.observations import Inquiry, is_blank
from rose.judging.verdict import GOLD_WRONG
from rose.runs.result import Preview

_MOST_REPAIRS = 8


@dataclass(frozen=True, slots=True)
class Fix:
    sql: str
    result: Preview
    leaves: tuple[str, ...]  # what the checks still find in it; a fix that leaves anything is partial


def audited_fix(inquiry: Inquiry, sql: str, *, repair: bool) -> Fix | None:
    """The fix, or None if it fails or finds nothing. With `repair`, it is first mended until no check can mend it.

    Faults hide each other, so a query on the way may have no rows, or a fault that the gold did not show.
    """
    tried = {inquiry.gold.canonical}
    while True:
        side = inquiry.run(sql)
        if side.failure or (repair and side.canonical in tried):  # two repairs may undo each other
            return None
        tried.add(side.canonical)
        faults = [each for each in check_gold(replace(inquiry, gold=side)) if each.suggests == GOLD_WRONG]
        further = next((fault.fix for fault in faults if fault.fix), None)
        if not repair or not further or len(tried) > _MOST_REPAIRS:
            break
        sql = further
    if all(cell is None for row in side.table.rows for cell in row):
        return None
    # Repairs that end at the gold's own answer have mended nothing, and a count of 0 is as doubtful as no rows.
    if repair and (is_blank(side.table) or ((gold := inquiry.gold.subject) and not gold.differs(side.table))):
        return None
    return Fix(sql, Preview.of(side.table), tuple(fault.text for fault in faults))


def best_fix(fixes: Iterable[Fix | None]) -> Fix | None:
    """The first whole fix, or else the first partial one."""
    return min(filter(None, fixes), key=lambda fix: bool(fix.leaves), default=None)
