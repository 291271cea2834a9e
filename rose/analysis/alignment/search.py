"""Searches for the plainest mapping under which two results agree, and failing that for the closest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rose.analysis.alignment.assignment import best_assignment, candidates, full_assignments, plain_candidates
from rose.analysis.alignment.bulk import bulk_links
from rose.analysis.alignment.columns import Link, columns_of
from rose.analysis.alignment.names import crossed, show_name
from rose.analysis.alignment.outcome import Adjustment, Alignment, Shown
from rose.analysis.alignment.report import explained, report
from rose.analysis.alignment.shapes import Reshaped, exploded, unpivoted
from rose.cases import Table

MOST_CELLS = 100_000  # in either result; past it, values must be equal as they stand
MOST_PAIRS = 2_500  # of a column from each; past it, a column in another form must keep its name or place
_MOST_ASSIGNMENTS = 6

_WIDE = Adjustment("wide", "a column for each group where the gold has a row")
_LONG = Adjustment("long", "a row for each group where the gold has a column")
_JOINED = Adjustment("joined-text", "a list in one cell where the gold has rows")
_SPLIT = Adjustment("split-text", "rows where the gold has a list in one cell")


def align(prediction: Shown, gold: Shown) -> Alignment:
    found = _in_one_shape(prediction, gold)
    if found.same or not all(0 < _cells(side.table) <= MOST_CELLS for side in (prediction, gold)):
        return found
    for other in _in_another_shape(prediction, gold):
        if other.same:
            return other
        # Names that stand for the other's rows show what was meant, even where a number is wrong.
        if other.steps[0] in (_WIDE, _LONG) and not other.missing_columns and _faults(other) < _faults(found):
            found = other
    return found


def _faults(found: Alignment) -> tuple[int, int]:
    return len(found.missing_columns), found.missing_count + found.extra_count + found.changed_count


def _cells(table: Table) -> int:
    return len(table.rows) * len(table.columns)


def _in_one_shape(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = prediction.table, gold.table
    if ours.rows and ours.rows == theirs.rows:
        found = Alignment(tuple(range(len(theirs.columns))), range(len(ours.rows)))
        if ours.columns == theirs.columns or not crossed(theirs.columns, ours.columns, found.columns):
            return found
    found = _search(prediction, gold)
    for column, _ in crossed(theirs.columns, ours.columns, found.columns)[:1] if ours.rows and theirs.rows else ():
        name = show_name(ours.columns[found.columns[column] or 0])
        swapped = f"the prediction shows the gold's {show_name(theirs.columns[column])} under the name {name}"
        found = replace(found, swapped=swapped, first_difference=found.first_difference or swapped)
    return found


def _search(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = columns_of(prediction), columns_of(gold)
    tables = prediction.table, gold.table
    if not all(map(_cells, tables)):
        found = report([Link(*pair) for pair in zip(theirs, ours, strict=False)], ours, *tables)
        return replace(found, weak="neither result has rows") if found.rows_agree else found
    large = max(map(_cells, tables)) > MOST_CELLS
    if large or len(ours) * len(theirs) > MOST_PAIRS:
        found = report(bulk_links(theirs, ours, lenient=not large), ours, *tables, summaries=not large)
        if found.same or found.only_repeats or not _might_agree(*tables):
            return found
        if large:
            return replace(found, skipped=f"formats, totals and shapes are not compared past {MOST_CELLS:,} cells")
        return replace(found, skipped="with so many columns, formats are compared only by a column's name or place")
    first = None
    for find in (plain_candidates, candidates):
        options = find(theirs, ours)
        for links in islice(full_assignments(options), _MOST_ASSIGNMENTS):
            found = report(links, ours, *tables)
            # Equal values in a column of another name may be luck, where the column of that name is only rounded.
            if found.same and (find is candidates or not found.weak):
                return found
            first = first or found
    return first or report(best_assignment(options, theirs, ours), ours, *tables)


def _might_agree(prediction: Table, gold: Table) -> bool:
    """False if no step could make so few rows say what so many do."""
    few, many = sorted((prediction.rows, gold.rows), key=len)
    if len(few) * 4 >= len(many) or len(str(few[:100])) * (len(few) // 100 + 1) >= len(many):
        return True
    sample = many[:: len(many) // 100 + 1]
    return many is prediction.rows and 2 * sum(not all(row) for row in sample) > len(sample)


def _in_another_shape(prediction: Shown, gold: Shown) -> Iterator[Alignment]:
    for short, tall, pivot, listing in ((prediction, gold, _WIDE, _JOINED), (gold, prediction, _LONG, _SPLIT)):
        height, wider = len(tall.table.rows), len(short.table.columns) - len(tall.table.columns)
        fewer = len(short.table.rows) < height
        shapes = [(listing, each) for each in exploded(short, height)] if fewer else []
        # Most wide tables have fewer rows; one with gaps or a total need not.
        totalled = wider > 0 and len(short.table.rows) <= height + 1
        if height > 1 and (fewer or totalled or (wider >= 0 and not all(map(all, short.table.rows)))):
            shapes += [(pivot, each) for each in unpivoted(short, tall)]
        for step, shape in shapes:
            if short is prediction:
                yield _of_reshaped_prediction(shape, gold, step)
            else:
                yield _of_reshaped_gold(prediction, shape, gold.table, step)


def _of_reshaped_prediction(shape: Reshaped, gold: Shown, step: Adjustment) -> Alignment:
    found = _in_one_shape(shape.shown, gold)
    # A column of labels has become the names of the columns that hold the values.
    columns = tuple(None if i is None else (shape.sources[i] or shape.sources[i + 1])[0] for i in found.columns)
    return replace(_after(step, shape, found), columns=columns)


def _of_reshaped_gold(prediction: Shown, shape: Reshaped, gold: Table, step: Adjustment) -> Alignment:
    found = _after(step, shape, _in_one_shape(prediction, shape.shown))
    if found.only_zero_rows_missing:  # a wide table must fill its gaps, and a long one need not
        found = replace(found, missing_rows=(), missing_count=0, only_zero_rows_missing=False)
    places = {old: found.columns[new] for new, group in enumerate(shape.sources) for old in group}
    unlabelled = any(not shape.sources[new] for new in found.missing_columns)
    stacked = {old for group in shape.sources if len(group) > 1 for old in group}
    columns = tuple(None if unlabelled and old in stacked else places[old] for old in range(len(gold.columns)))
    missing = tuple(old for old, place in enumerate(columns) if place is None)
    steps = tuple(replace(each, column=None) for each in found.steps)
    return explained(replace(found, columns=columns, missing_columns=missing, steps=steps), prediction.table, gold)


def _after(step: Adjustment, shape: Reshaped, found: Alignment) -> Alignment:
    steps = (step, *(each for each in found.steps if each.kind != "column-order"))
    return replace(found, gold_rows=(), steps=steps, weak=found.weak or shape.weak)
