"""Recognises rows that add nothing to an answer: totals of the other rows, and groups in which nothing happened."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from rose.analysis.alignment.columns import Column, Link, is_numeric, texts
from rose.analysis.alignment.names import words_of
from rose.analysis.alignment.numerals import read_numbers
from rose.analysis.alignment.vocabulary import TOTALS
from rose.cases import Cell

_MOST_GROUPINGS = 16
_MOST_MISSES = 3  # one row that is no total already makes the results differ


class Explained(NamedTuple):
    rows: list[int]
    weak: str | None = None


def _amounts(column: Column) -> Mapping[Cell, float]:
    readings = read_numbers(column)
    return readings[0].values if readings else {}


def _is_measure(link: Link) -> bool:
    return (link.gold.measure or link.predicted.measure) and (link.amounts is not None or not texts(link.gold))


def is_zero(column: Column, row: int) -> bool:
    """0, NULL, or a label in place of a number."""
    cell = column.cells[row]
    if isinstance(cell, str) and any(map(str.isdigit, cell)):
        return _amounts(column).get(cell) == 0
    return isinstance(cell, str) or not cell


def all_zero(links: Sequence[Link], rows: Sequence[int]) -> bool:
    """Whether these rows of the gold have measures, and all are 0 or NULL."""
    measures = [link.gold for link in links if _is_measure(link)]
    return bool(measures) and all(is_zero(column, row) for row in rows for column in measures)


def zero_rows(links: Sequence[Link], extra: Sequence[int]) -> Explained:
    """Groups that the gold does not have, with 0 or NULL for every measure."""
    measures = [link for link in links if _is_measure(link)]
    labels = [link for link in links if link not in measures]
    rows = [row for row in extra if all(is_zero(link.predicted, row) for link in measures)] if measures else []
    if not all_zero(links, range(len(links[0].gold.cells))):  # or else 0 is a wrong total
        rows = [row for row in rows if not any(_says_total(link.predicted, row) for link in labels)]
    if not rows or not labels:
        return Explained([])
    height = range(len(links[0].gold.cells))
    groups = {tuple(link.gold_key(row) for link in labels) for row in height}
    new = {key: row for row in rows if (key := tuple(link.predicted_key(row) for link in labels)) not in groups}
    filled = any(all(is_zero(link.gold, row) for link in measures) for row in height)
    return Explained(list(new.values()), "the gold has rows of zeros too, but not these" if filled else None)


def total_rows(
    links: Sequence[Link], columns: Sequence[Column], paired: Sequence[int | None], extra: Sequence[int]
) -> Explained:
    """Those of `extra` that total all the paired rows, or all that share some of their labels."""
    body = [row for row, found in enumerate(paired) if found is not None]
    numeric = [link for link in links if link.amounts is not None or is_numeric(link.gold)]
    measures = [link for link in numeric if _is_measure(link)]
    if not measures:  # nothing is known of the query, so a column that holds only numbers may be a measure
        measures = [link for link in numeric if link is not links[0] or len(links) == 1]
    labels = [link for link in links if link not in measures]
    if not extra or not measures:
        return Explained([])
    values = [{link.predicted_key(row) for row in body} for link in labels]
    linked = {source for link in links for source in link.predicted.sources}
    captions = [column for column in columns if column.sources[0] not in linked and texts(column)]
    groupings: dict[tuple[Link, ...], dict[tuple[Hashable, ...], list[int]]] = {}
    found: dict[tuple[object, ...], tuple[int, tuple[Cell, ...], bool, str | None]] = {}
    for tried, row in enumerate(extra):
        if tried - len(found) > _MOST_MISSES:
            break
        known = [link for link, seen in zip(labels, values, strict=True) if link.predicted_key(row) in seen]
        # A NULL is a group's label, or the blank that a roll-up leaves.
        for kept in dict.fromkeys((tuple(k for k in known if k.predicted.cells[row] is not None), tuple(known))):
            if len(kept) == len(labels) and (labels or not captions):
                continue
            if kept not in groupings and len(groupings) < _MOST_GROUPINGS:
                groupings[kept] = defaultdict(list)
                for each in body:
                    groupings[kept][tuple(link.predicted_key(each) for link in kept)].append(each)
            key = tuple(link.predicted_key(row) for link in kept)
            group = groupings.get(kept, {}).get(key)
            if not group or (kept, key) in found:
                continue
            blanks = [link.predicted for link in labels if link not in kept]
            marked = any(_marks_total(column, row) for column in blanks) or any(_says_total(c, row) for c in captions)
            marked |= any(link not in kept and _out_of_place(link, row) for link in labels)
            fits = [_fit(link, row, group, paired, columns) for link in measures]
            if verdict := _verdict(fits, len(group), marked=marked):
                found[kept, key] = (row, tuple(column.cells[row] for column in blanks), *verdict)
                break
    # A subtotal of one row is believed beside others under the same caption.
    trusted = {cell for _, caption, alone, _ in found.values() if alone for cell in caption}
    accepted = [(row, weak) for row, caption, alone, weak in found.values() if alone or trusted >= set(caption)]
    return Explained([row for row, _ in accepted], next((weak for _, weak in accepted if weak), None))


def _says_total(column: Column, row: int) -> bool:
    cell = column.cells[row]
    return isinstance(cell, str) and not TOTALS.isdisjoint(words_of(cell))


def _marks_total(column: Column, row: int) -> bool:
    cell = column.cells[row]
    return cell in (None, "") or cell in column.labels.values() or _says_total(column, row)


def _out_of_place(link: Link, row: int) -> bool:
    """A word among years or dates."""
    cell = link.predicted.cells[row]
    dated = is_numeric(link.gold) or all(any(map(str.isdigit, text)) for text in texts(link.gold))
    return dated and isinstance(cell, str) and not any(map(str.isdigit, cell))


def _verdict(fits: list[str], size: int, *, marked: bool) -> tuple[bool, str | None] | None:
    """Whether the row is believed without other totals beside it, and why it may be an ordinary row after all."""
    summed = "sum" in fits or "small sum" in fits
    if "wrong" in fits or not (summed or (marked and ("mean" in fits or "between" in fits))):
        return None
    if "between" in fits or ("extreme" in fits and not summed):
        return True, "an average in its total row cannot be checked"
    if size == 1:
        return marked, None
    return True, None if marked or "sum" in fits else "a row may equal the sum of the others by chance"


def _fit(link: Link, row: int, group: list[int], paired: Sequence[int | None], columns: Sequence[Column]) -> str:
    """How a cell stands to those of its group."""
    ours = link.amounts.predicted if link.amounts else _amounts(link.predicted)
    theirs = link.amounts.gold if link.amounts else ours
    slack = link.amounts.slack if link.amounts else 0
    cell = link.predicted.cells[row]
    if cell not in ours:
        return "blank" if is_zero(link.predicted, row) else "wrong"
    total = ours[cell]
    shown = [ours.get(link.predicted.cells[each]) for each in group]
    exact = [theirs.get(link.gold.cells[paired[each] or 0]) for each in group]

    def near(value: float, within: float) -> bool:
        return math.isclose(total, value, rel_tol=1e-9, abs_tol=within * (1 + 1e-9))

    # Where both sides are rounded, the total of the unrounded numbers is not to be had.
    places = link.predicted.rounded
    unit = 0.5 * 10.0**-places if places is not None and any(v and v % 1 for v in shown) else 0
    drift = unit * (len(group) + 1) if link.gold.rounded is not None else 0
    if any(near(sum(filter(None, side)), max(slack, drift)) for side in (shown, exact)):
        return "zero" if not total else "sum" if abs(total) >= 20 or total % 1 else "small sum"
    present = [value for value in exact if value is not None]
    if not present:
        return "wrong"
    weightings = [[1.0] * len(group)]
    weightings += [[_amounts(c).get(c.cells[each], 0) for each in group] for c in columns if c is not link.predicted]
    for weights in weightings:
        pairs = [(value, weight) for value, weight in zip(exact, weights, strict=True) if value is not None]
        if (mass := sum(w for _, w in pairs)) and near(sum(v * w for v, w in pairs) / mass, max(slack, 2 * unit)):
            return "mean"
    if near(min(present), slack) or near(max(present), slack):
        return "extreme"
    return "between" if min(present) < total < max(present) and any(value % 1 for value in present) else "wrong"
