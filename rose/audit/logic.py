"""Looks for a small database on which queries that agree with the gold on the real data part from it."""

from collections import Counter
from dataclasses import replace

from rose.analysis.comparison import same_rows
from rose.analysis.preview import show_table
from rose.audit.counterexamples import separate
from rose.audit.inquiry import Evidence, Inquiry
from rose.phrases import counted
from rose.runs.result import Preview

_MOST_SEARCHES = 2  # for each question, starting with the query that most systems wrote


def other_logic(inquiry: Inquiry) -> list[Evidence]:
    """Looks for a small database on which the gold differs from a submission that agrees with it on the real data.

    This gives only warnings: a counterexample shows that two queries differ, not which of them is right.
    """
    gold = inquiry.gold
    if not gold.subject:
        return []
    agreeing = [
        side
        for _, side in sorted(inquiry.submissions.items())
        if side.query and not side.failure and side.canonical != gold.canonical and same_rows(side.table, gold.table)
    ]
    sides = {side.canonical: side for side in reversed(agreeing)}
    searched = Counter(side.canonical for side in agreeing).most_common(_MOST_SEARCHES)
    for spelling, systems in searched:
        other = sides[spelling]
        if other.query and (found := separate(gold, other)):
            text = (
                f"This query, from {counted(systems, 'system')}, agrees with the gold on the real data but not on a "
                f"database of {counted(found.rows, 'row')}, where the gold gives {show_table(found.one)}."
            )
            note = Evidence(layer="pool", kind="counterexample", text=text, suggests=None)
            return [replace(note, sql=other.query.statement, setup_sql=found.setup_sql, rows=Preview.of(found.other))]
    if not searched:
        return []
    text = (
        "No small database was found on which the commonest agreeing queries part from the gold. That proves nothing."
    )
    return [Evidence(layer="pool", kind="no-counterexample", text=text, suggests=None)]
