"""Searches for the plainest mapping under which two results agree, and failing that for the closest."""

from dataclasses import replace
from itertools import islice

from rose.analysis.alignment.assignment import best_assignment, candidates, full_assignments
from rose.analysis.alignment.columns import Link, columns_of
from rose.analysis.alignment.names import crossed, show_name
from rose.analysis.alignment.outcome import Alignment, Shown
from rose.analysis.alignment.report import report
from rose.analysis.comparison import find_columns

MOST_CELLS = 200_000
_MOST_ASSIGNMENTS = 6


def align(prediction: Shown, gold: Shown) -> Alignment:
    found = _as_they_stand(prediction, gold)
    for column, _ in crossed(gold.table.columns, prediction.table.columns, found.columns)[:1]:
        name = prediction.table.columns[found.columns[column] or 0]
        swapped = f"the prediction shows the gold's {show_name(gold.table.columns[column])} as {show_name(name)}"
        found = replace(found, swapped=swapped, first_difference=found.first_difference or swapped)
    return found


def _as_they_stand(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = columns_of(prediction), columns_of(gold)
    tables = prediction.table, gold.table
    large = any(len(t.rows) * len(t.columns) > MOST_CELLS for t in tables) or len(ours) * len(theirs) > 2500
    if large or not all(t.rows and t.columns for t in tables):
        match = find_columns(gold.table, prediction.table)
        pairs = zip(theirs, [ours[i] for i in match.columns] if match else ours, strict=False)
        found = report([Link(*pair) for pair in pairs], ours, *tables)
        return replace(found, skipped="formats were not compared") if large and not found.same else found
    options = candidates(theirs, ours)
    first = None
    for links in islice(full_assignments(options), _MOST_ASSIGNMENTS):
        found = report(links, ours, *tables)
        if found.same:
            return found
        first = first or found
    return first or report(best_assignment(options, theirs, ours), ours, *tables)
