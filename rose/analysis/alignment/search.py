"""Pairs the columns and rows of two results."""

from collections import Counter, defaultdict

from rose.analysis.alignment.outcome import EXAMPLES, Adjustment, Alignment, Shown
from rose.analysis.comparison import find_columns
from rose.analysis.preview import show_row
from rose.cases import Row


def align(prediction: Shown, gold: Shown) -> Alignment:
    ours, theirs = prediction.table, gold.table
    width = len(theirs.columns)
    columns: list[int | None] = [i if i < len(ours.columns) else None for i in range(width)]
    if match := find_columns(theirs, ours):
        columns = list(match.columns)
    elif match := find_columns(ours, theirs):
        columns = [match.columns.index(i) if i in match.columns else None for i in range(width)]
    places: dict[Row, list[int]] = defaultdict(list)
    for index, row in reversed(list(enumerate(theirs.rows))):
        places[tuple(cell for cell, c in zip(row, columns, strict=True) if c is not None)].append(index)
    keys = [tuple(row[c] for c in columns if c is not None) for row in ours.rows]
    gold_rows = [places[key].pop() if places.get(key) else None for key in keys]
    extra = [] if match else [row for row, index in zip(ours.rows, gold_rows, strict=True) if index is None]
    missing = [] if match else [theirs.rows[i] for i in sorted(i for left in places.values() for i in left)]
    lacking = tuple(i for i, c in enumerate(columns) if c is None)
    difference = ""
    if missing:
        difference = f"the gold has a row for {show_row(missing[0])} that the prediction lacks"
    elif extra:
        difference = f"the prediction has a row for {show_row(extra[0])} that the gold lacks"
    elif lacking:
        difference = f"the prediction lacks the gold's column {theirs.columns[lacking[0]]}"
    wider = len(ours.columns) > width
    return Alignment(
        tuple(columns),
        gold_rows,
        (Adjustment("extra-columns", "the prediction has more columns"),) if wider else (),
        lacking,
        tuple(missing[:EXAMPLES]),
        len(missing),
        tuple(extra[:EXAMPLES]),
        len(extra),
        only_repeats=bool(missing or extra) and Counter(keys).keys() == places.keys(),
        first_difference=difference,
    )
