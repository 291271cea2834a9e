"""What can be said against a prediction that has no gold. A symptom is a reason to look, and never a verdict."""

from collections.abc import Iterator

from rose.analysis.side import Side
from rose.cases import Case
from rose.judging.offline.told import untraced_figure
from rose.runs.result import Note


def symptom_notes(case: Case, prediction: Side) -> Iterator[Note]:
    """For a prediction that gave a result. The checks of its SQL add notes of their own."""
    rows = prediction.table.rows
    if case.now and prediction.execution.reads_clock:  # no symptom, but as a gold it would need this moment
        yield Note("prediction", "own-clock", "depends on the time at which the question was asked")
    if case.writes:
        return
    if all(cell is None for row in rows for cell in row):
        yield Note("prediction", "empty", "returns only NULL" if rows else "returns no rows")
    elif repeats := len(rows) - len(set(rows)):
        yield Note("prediction", "repeated-rows", f"returns {len(rows):,} rows, of which {repeats:,} repeat another")
    if figure := untraced_figure(case, prediction):
        yield Note("prediction", "untraced-figure", f"tells the user {figure}, which cannot be traced to the rows")
