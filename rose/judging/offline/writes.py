"""The offline verdict on a write task: whether it makes the same changes as the gold."""

from rose.analysis.examination import Examination
from rose.analysis.side import show_changes
from rose.judging.verdict import Verdict
from rose.phrases import shorten


def decide_write(examination: Examination) -> Verdict:
    prediction = examination.prediction
    if examination.match or any(prediction.canonical == gold.canonical for gold in examination.golds):
        return Verdict(1, "offline", "The prediction makes the same changes as the gold.")
    ours, theirs = (shorten(show_changes(side.table, values=False), 150) for side in (prediction, examination.golds[0]))
    if not prediction.table.rows and not examination.golds[0].table.rows:
        reason = "Neither changes anything and the SQL differs, which proves nothing."
        return Verdict(0, "offline", reason, sure=False, mistake="other")
    return Verdict(0, "offline", f"The changes ({ours}) differ from the gold's ({theirs}).", mistake="other")
