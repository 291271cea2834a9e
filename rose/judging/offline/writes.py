"""The offline verdict on a write task: whether it makes the same changes as the gold."""

from collections import Counter

from rose.analysis.examination import Examination
from rose.analysis.side import DEFINITION_CHANGES, CopiedSide, Side, per_side, show_changes
from rose.cases import Row, Table
from rose.execution.database import DatabaseUnavailable
from rose.judging.verdict import Verdict
from rose.phrases import shorten


def decide_write(examination: Examination) -> Verdict:
    """Raises DatabaseUnavailable if the changes cannot be compared."""
    prediction = examination.prediction
    if examination.match or any(prediction.canonical == gold.canonical for gold in examination.golds):
        return Verdict(1, "offline", "The prediction makes the same changes as the gold.")
    ours, theirs = (shorten(show_changes(side.table, values=False), 150) for side in (prediction, examination.golds[0]))
    if not prediction.table.rows and not examination.golds[0].table.rows:
        reason = "Neither changes anything and the SQL differs, which proves nothing."
        return Verdict(0, "offline", reason, sure=False, mistake="other")
    alike = [gold for gold in examination.golds if _outline(gold.table) == _outline(prediction.table)]
    if any(_without_wording(gold.table) == _without_wording(prediction.table) for gold in alike):
        reason = f"The changes ({ours}) differ from the gold's only in the text of a definition."
        return Verdict(0, "offline", reason, sure=False, mistake="other")
    if any(_differ_by_chance(prediction, gold) for gold in alike):
        raise DatabaseUnavailable(
            "The changes differ from the gold's only in values that are new on every run, such as a default of now(). "
            "Use a model judge."
        )
    if alike:
        return Verdict(0, "offline", f"The changes ({ours}) differ from the gold's in their values.", mistake="other")
    return Verdict(0, "offline", f"The changes ({ours}) differ from the gold's ({theirs}).", mistake="other")


def _outline(changes: Table) -> Counter[Row]:
    return Counter(row[:2] for row in changes.rows)


def _without_wording(changes: Table) -> Counter[Row]:
    return Counter(row[:2] if row[0] in DEFINITION_CHANGES else row for row in changes.rows)


def _differ_by_chance(prediction: Side, gold: Side) -> bool:
    """Whether the prediction writes all that the gold writes every time, while the rest changes from run to run."""
    steady = _values(gold.table) & _values(_again(gold))
    if steady != _values(gold.table) and steady <= _values(prediction.table):
        return True
    # A coarse clock may have moved on between the two.
    second = _again(prediction)
    return second.rows != prediction.table.rows and any(second.rows == t.rows for t in (gold.table, _again(gold)))


def _values(changes: Table) -> Counter[Row]:
    return Counter((*row[:2], value) for row in changes.rows for value in str(row[-1]).replace(": ", ", ").split(", "))


@per_side
def _again(side: Side) -> Table:
    """The changes of a second run."""
    outcome = side.run_again().outcome if isinstance(side, CopiedSide) else None
    return outcome if isinstance(outcome, Table) else side.table
