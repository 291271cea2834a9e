"""Decides from how the two results relate."""

from rose.cases import Table
from rose.digests import digest
from rose.evidence.comparison import find_columns, same_rows
from rose.evidence.examination import Examination, sorts
from rose.evidence.side import Side
from rose.judging.verdict import GOLD_WRONG, Verdict


class OfflineJudge:
    name = "offline"
    fingerprint = digest("rules", 1)

    def decide(self, examination: Examination) -> Verdict:
        """For a prediction and at least one gold that ran."""
        verdicts = [_against(examination.prediction, gold) for gold in examination.golds]
        return max(verdicts, key=lambda verdict: verdict.score)


def _against(prediction: Side, gold: Side) -> Verdict:
    ours, theirs = prediction.table, gold.table
    if prediction.canonical and prediction.canonical == gold.canonical:
        return Verdict(1, "offline", "The prediction is the gold query.")
    if match := find_columns(theirs, ours):
        if sorts(gold) and not match.same_order and not _ties(gold):
            return Verdict(0, "offline", "The rows are the gold's, but not in the order that it sorts them.")
        extra = len(ours.columns) > len(theirs.columns)
        return Verdict(1, "offline", "The result holds the gold's rows" + (", with extra columns." if extra else "."))
    for finding in gold.findings:
        if finding.repaired and finding.kind == "tie-at-limit":
            if len(ours.rows) >= len(theirs.rows) and set(ours.rows) <= set(finding.repaired.rows):
                return Verdict(1, "offline", f"The result differs only among tied rows. In the gold, {finding.text}.")
        elif finding.repaired and finding.changes_answer and find_columns(finding.repaired, ours):
            reason = f"The result is the gold's once the gold is mended: {finding.text}."
            return Verdict(1, "offline", reason, (GOLD_WRONG,))
    if any(same_rows(_rounded(ours, places), _rounded(theirs, places)) for places in (2, 3, 4)):
        return Verdict(1, "offline", "The result is the gold's but for rounding.")
    if not ours.rows and not theirs.rows:
        return Verdict(0, "offline", "Both results are empty and the queries differ, which proves nothing.")
    return Verdict(0, "offline", "The result differs from the gold's.")


def _ties(gold: Side) -> bool:
    """Whether the gold's order leaves some rows free, seen by sorting ties the other way."""
    if not gold.subject:
        return False
    tree = gold.subject.standalone(gold.subject.tree)  # type: ignore[arg-type]
    tables = [gold.probe(gold.subject.sql(tree.order_by(f"1 {way}"))) for way in ("ASC", "DESC")]
    return tables[0] != tables[1]


def _rounded(table: Table, places: int) -> Table:
    rows = [tuple(round(cell, places) if isinstance(cell, float) else cell for cell in row) for row in table.rows]
    return Table(table.columns, rows)
