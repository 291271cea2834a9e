"""Searches for the plainest mapping under which two results agree, and failing that for the closest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rose.analysis.alignment.assignment import (
    allowance,
    best_assignment,
    candidates,
    contained,
    full_assignments,
    neighbouring_candidates,
    plain_candidates,
)
from rose.analysis.alignment.bulk import bulk_links
from rose.analysis.alignment.columns import Link, columns_of
from rose.analysis.alignment.names import show_name
from rose.analysis.alignment.outcome import Adjustment, Alignment, Shown
from rose.analysis.alignment.report import explained, report
from rose.analysis.alignment.shapes import Reshaped, exploded, has_gaps, is_empty, unpivoted
from rose.analysis.alignment.titles import with_titles_checked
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
    if found.same or _only_lacks_rows(found):
        return found
    if not all(0 < _cells(side.table) <= MOST_CELLS for side in (prediction, gold)):
        return found
    for other in _in_another_shape(prediction, gold):
        if other.same:
            return other
        # Names that stand for the other's rows show what was meant, even where a number is wrong.
        telling = other.steps[0] in (_WIDE, _LONG) and (other.rows_agree or not other.missing_columns)
        if telling and _faults(other) < _faults(found):
            found = other
    return found


def _faults(found: Alignment) -> tuple[int, int]:
    return len(found.missing_columns), found.missing_count + found.extra_count + found.changed_count


def _cells(table: Table) -> int:
    return len(table.rows) * len(table.columns)


def _only_lacks_rows(found: Alignment) -> bool:
    """Each of the prediction's rows is one of the gold's, so no other reading of them would help."""
    return bool(found.missing_count) and not (found.missing_columns or found.extra_count or found.changed_count)


def _in_one_shape(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = prediction.table, gold.table
    if ours.rows and ours.rows == theirs.rows:
        found = Alignment(tuple(range(len(theirs.columns))), range(len(ours.rows)))
        if ours.columns == theirs.columns:
            return found
    else:
        found = _search(prediction, gold)
    return with_titles_checked(found, ours, theirs)


def _search(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = columns_of(prediction), columns_of(gold)
    tables = prediction.table, gold.table
    if not all(map(_cells, tables)):
        found = report([Link(*pair) for pair in zip(theirs, ours, strict=False)], ours, *tables)
        return replace(found, weak="neither result has rows") if found.rows_agree else found
    if max(map(_cells, tables)) > MOST_CELLS:
        found = report(bulk_links(theirs, ours, lenient=False), ours, *tables, summaries=False)
        return _past_limit(found, *tables, f"formats, totals and shapes are not compared past {MOST_CELLS:,} cells")
    if len(ours) * len(theirs) > MOST_PAIRS:
        found = report(bulk_links(theirs, ours, lenient=True), ours, *tables)
        return _past_limit(found, *tables, "with so many columns, formats are compared only by name or place")
    if len(prediction.table.rows) < len(gold.table.rows) and (links := contained(theirs, ours)):
        return report(links, ours, *tables)
    first = None
    for find in (plain_candidates, neighbouring_candidates, candidates):  # each costs more than the one before
        options = find(theirs, ours)
        tries = allowance(theirs)
        for links in islice(full_assignments(options, tries), _MOST_ASSIGNMENTS):
            found = report(links, ours, *tables)
            # Equal values in a column of another name may be luck, where the column of that name is only rounded.
            if found.same and (find is candidates or not found.weak):
                return found
            first = first or found
    if next(tries, None) is None:
        found = report(bulk_links(theirs, ours, lenient=True), ours, *tables)
        return _past_limit(found, *tables, "too many columns hold the same values for every order to be tried")
    return first or report(best_assignment(options, theirs, ours), ours, *tables)


def _past_limit(found: Alignment, prediction: Table, gold: Table, skipped: str) -> Alignment:
    settled = found.same or found.only_repeats or _only_lacks_rows(found) or not _might_agree(prediction, gold)
    return found if settled else replace(found, skipped=skipped)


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
        if height > 1 and (fewer or totalled or (wider >= 0 and has_gaps(short.table))):
            shapes += [(pivot, each) for each in unpivoted(short, tall)]
        for step, shape in shapes:
            if short is prediction:
                yield _of_reshaped_prediction(shape, prediction.table, gold, step)
            else:
                yield _of_reshaped_gold(prediction, shape, gold.table, step)


def _of_reshaped_prediction(shape: Reshaped, wide: Table, gold: Shown, step: Adjustment) -> Alignment:
    found = _in_one_shape(shape.shown, gold)
    # A column of labels has become the names of the columns that hold the values.
    columns = tuple(None if i is None else (shape.sources[i] or shape.sources[i + 1])[0] for i in found.columns)
    found = replace(_after(step, shape, found), columns=columns)
    spare = [i for i in shape.siblings if i not in columns and not is_empty(wide, i)]
    if spare and found.rows_agree and not found.weak:
        return replace(found, weak=f"{show_name(wide.columns[spare[0]])} may be a group that the gold does not have")
    return found


def _of_reshaped_gold(prediction: Shown, shape: Reshaped, gold: Table, step: Adjustment) -> Alignment:
    found = _in_one_shape(prediction, shape.shown)
    # A wide table must fill its gaps, and a long one need not. A whole row of zeros is no gap.
    if step is _LONG and found.only_zero_rows_missing and not _loses_a_row(shape, found):
        found = replace(found, missing_rows=(), missing_count=0, only_zero_rows_missing=False)
    found = _after(step, shape, found)
    places = {old: found.columns[new] for new, group in enumerate(shape.sources) for old in group}
    places |= {i: found.columns[-1] for i in shape.siblings if places[i] is None and is_empty(gold, i)}
    unlabelled = any(not shape.sources[new] for new in found.missing_columns)
    stacked = {old for group in shape.sources if len(group) > 1 for old in group}
    columns = tuple(None if unlabelled and old in stacked else places[old] for old in range(len(gold.columns)))
    missing = tuple(old for old, place in enumerate(columns) if place is None)
    steps = tuple(replace(each, column=None) for each in found.steps)
    return explained(replace(found, columns=columns, missing_columns=missing, steps=steps), prediction.table, gold)


def _loses_a_row(shape: Reshaped, found: Alignment) -> bool:
    return {shape.origins[row] for row in found.gold_rows if row is not None} != set(shape.origins)


def _after(step: Adjustment, shape: Reshaped, found: Alignment) -> Alignment:
    steps = (step, *(each for each in found.steps if each.kind != "column-order"))
    return replace(found, gold_rows=(), steps=steps, weak=found.weak or shape.weak)
