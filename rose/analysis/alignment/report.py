"""Turns a choice of links into an alignment: what agrees, what is left over, and how to say it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from rose.analysis.alignment.columns import Column, Link, is_numeric
from rose.analysis.alignment.links import links_between
from rose.analysis.alignment.names import likeness, show_name
from rose.analysis.alignment.numerals import read_numbers
from rose.analysis.alignment.outcome import EXAMPLES, Adjustment, Alignment, ChangedCell, Kind
from rose.analysis.alignment.rows import differing, only_repeats, pair_by_key, pair_rows, spare, unpaired
from rose.analysis.alignment.totals import all_zero, total_rows, zero_rows
from rose.analysis.preview import show_cell, show_row
from rose.cases import Cell, Row, Table
from rose.phrases import counted, one_line, shorten

_MOST_NAMES = 50
_PHRASES: dict[Kind, str] = {
    "rounding": "the rounding of {}",
    "finer": "more digits in {}",
    "percent": "a percentage for the fraction in {}",
    "fraction": "a fraction for the percentage in {}",
    "units": "the unit of {}",
    "number-format": "the number format of {}",
    "date-format": "the date or time format of {}",
    "date-grain": "how much of the date is shown in {}",
    "truth-words": "the words for true and false in {}",
    "null-label": "a label for NULL in {}",
    "zero-for-null": "0 for NULL in {}",
    "letter-case": "letter case or spacing in {}",
    "joined-text": "the joining of text in {}",
    "split-text": "the splitting of text into {}",
    "list-order": "the order or separator of the list in {}",
    "relabelling": "other labels in {}",
}


def report(
    links: Sequence[Link], columns: Sequence[Column], prediction: Table, gold: Table, *, summaries: bool = True
) -> Alignment:
    """`columns` are the prediction's. With `summaries`, its total rows and rows of zeros are no difference."""
    links = sorted(links, key=lambda link: min(link.gold.sources))
    paired: list[int | None] = pair_rows(links) if links else [None] * len(prediction.rows)
    missing, extra = unpaired(paired, len(gold.rows)), spare(paired)
    steps = _column_steps(links, prediction)
    doubts = [f"in {show_name(link.predicted.name)}, {link.weak}" for link in links if link.weak]
    repeats = bool(links) and only_repeats(links, missing, extra)
    key, changed = pair_by_key(links, missing, extra) if links and missing and extra and not repeats else ([], {})
    if changed:
        for row, gold_row in changed.items():
            paired[row] = gold_row
        missing, extra = unpaired(paired, len(gold.rows)), spare(paired)
    if summaries and 0 < len(extra) < len(paired) and not repeats:
        zeros = zero_rows(links, extra)
        totals = total_rows(links, columns, paired, sorted(set(extra).difference(zeros.rows)))
        if totals.rows:
            steps.append(Adjustment("total-row", _some(len(totals.rows), "total row")))
        if zeros.rows:
            steps.append(Adjustment("zero-rows", f"{_some(len(zeros.rows), 'more row')} with 0 or NULL"))
        doubts += [each.weak for each in (totals, zeros) if each.rows and each.weak]
        extra = sorted(set(extra).difference(totals.rows, zeros.rows))
    cells = [(link, row, at) for at, row in changed.items() for link in differing(links, row, at)]
    examples = tuple(_changed(links, key, *each) for each in islice(cells, EXAMPLES))
    mapping = {source: link.predicted.sources[0] for link in links for source in link.gold.sources}
    alignment = Alignment(
        tuple(map(mapping.get, range(len(gold.columns)))),
        paired,
        tuple(steps),
        tuple(i for i in range(len(gold.columns)) if i not in mapping),
        tuple(gold.rows[row] for row in missing[:EXAMPLES]),
        len(missing),
        tuple(prediction.rows[row] for row in extra[:EXAMPLES]),
        len(extra),
        examples,
        len(cells),
        only_repeats=repeats,
        only_zero_rows_missing=bool(missing) and not (extra or cells) and all_zero(links, missing),
        extra_columns=_unused(links, prediction),
        extra_at=extra,
        changed_at=[(at, link.predicted.sources, link.gold.sources) for link, _, at in cells],
    )
    if alignment.rows_agree:
        alignment = replace(alignment, weak=next(iter(doubts), None) or _luck(links, columns))
    return explained(alignment, prediction, gold)


def _column_steps(links: Sequence[Link], prediction: Table) -> list[Adjustment]:
    steps = []
    places = [link.predicted.sources[0] for link in links]
    if places != sorted(places):
        steps.append(Adjustment("column-order", "the order of the columns"))
    if links and (unused := _unused(links, prediction)):
        names = ", ".join([show_name(prediction.columns[i]) for i in unused[:3]] + ["…"] * (len(unused) > 3))
        steps.append(Adjustment("extra-columns", f"{counted(len(unused), 'more column')} ({names})"))
    for link in links:
        name = " and ".join(show_name(prediction.columns[source]) for source in link.predicted.sources)
        steps += [Adjustment(k, _PHRASES[k].format(name), min(link.gold.sources)) for k in dict.fromkeys(link.steps)]
    return steps


def _unused(links: Sequence[Link], prediction: Table) -> list[int]:
    return sorted(set(range(len(prediction.columns))).difference(*(link.predicted.sources for link in links)))


def _some(number: int, noun: str) -> str:
    return counted(number, noun) if number > 1 or noun.startswith("more") else f"a {noun}"


def _changed(links: Sequence[Link], key: Sequence[Link], link: Link, gold_row: int, row: int) -> ChangedCell:
    name = ", ".join(_bare(each.gold.cells[gold_row]) for each in links if each in key)
    return ChangedCell(name, link.gold.name, link.gold.cells[gold_row], link.predicted.cells[row])


def _bare(cell: Cell) -> str:
    return one_line(shorten(cell, 60)) if isinstance(cell, str) and cell.strip() else show_cell(cell)


def _luck(links: Sequence[Link], columns: Sequence[Column]) -> str | None:
    """Why the columns that agree may not be those that the user would read."""
    used = {source for link in links for source in link.predicted.sources}
    others = [
        c for c in columns if c.sources[0] not in used and (is_numeric(c) or (len(c.cells) < 99 and read_numbers(c)))
    ]
    for link in links[:_MOST_NAMES] if others else ():
        if is_numeric(link.gold) and "(" not in link.gold.name and likeness(link.gold.name, link.predicted.name) < 1:
            for other in others[:_MOST_NAMES]:
                if likeness(link.gold.name, other.name) == 1 and all(
                    e.lacking for e in links_between(link.gold, other)
                ):
                    here, there = show_name(link.predicted.name), show_name(other.name)
                    return f"the gold's {there} is in {here}, and the prediction's own {there} holds other numbers"
    if len(links[0].gold.cells) == 1 and any(other.cells[0] != links[0].predicted.cells[0] for other in others):
        small = all(link.gold.cells[0] in range(10) for link in links)
        if small and not any(likeness(link.gold.name, link.predicted.name) for link in links):
            return "a small number may be among the prediction's numbers by chance"
    return None


def explained(alignment: Alignment, prediction: Table, gold: Table) -> Alignment:
    return replace(alignment, first_difference=_first_difference(alignment, prediction, gold))


def _first_difference(found: Alignment, prediction: Table, gold: Table) -> str:
    if found.only_repeats:
        ours, theirs = counted(len(prediction.rows), "row"), f"{len(gold.rows):,}"
        row, side = (found.extra_rows[0], "more") if found.extra_rows else (found.missing_rows[0], "less")
        return f"the prediction has {show_row(row)} {side} often than the gold ({ours} against {theirs})"
    if found.changed:
        cell = found.changed[0]
        one, other = _side_by_side(cell.gold, cell.predicted)
        compared = len(gold.columns) - bool(cell.key) > 1 and (
            cell.key.count(", ") + 2 < len(gold.columns) or not cell.key
        )
        where = f"for {cell.key} " * bool(cell.key)
        return f"{where}the gold has {one}{f' in {show_name(cell.column)}' * compared} and the prediction {other}"
    if found.missing_rows and not prediction.rows:
        return f"the prediction has no rows and the gold has {len(gold.rows):,}, such as {show_row(gold.rows[0])}"
    if found.missing_rows and found.extra_rows:
        theirs, ours = show_row(found.missing_rows[0]), show_row(found.extra_rows[0])
        if len(gold.rows) == len(prediction.rows) == 1:
            return f"the gold has {theirs} and the prediction {ours}"
        lacks = _rows(found.missing_count, found.missing_rows[0])
        return f"the prediction lacks {lacks}, and has {_rows(found.extra_count, found.extra_rows[0])} instead"
    if found.missing_rows:
        return f"the prediction lacks {_rows(found.missing_count, found.missing_rows[0])}"
    if found.extra_rows:
        return f"the prediction has {_rows(found.extra_count, found.extra_rows[0])}, which the gold lacks"
    if found.missing_columns:
        return f"the prediction lacks the gold's column {show_name(gold.columns[found.missing_columns[0]])}"
    return found.swapped or ""


def _rows(count: int, first: Row) -> str:
    return f"the row {show_row(first)}" if count == 1 else f"{count:,} rows, such as {show_row(first)}"


def _side_by_side(gold: Cell, predicted: Cell) -> tuple[str, str]:
    """Two amounts with the same places, and enough of them to show the difference."""
    if isinstance(gold, int | float) and isinstance(predicted, int | float) and float in (type(gold), type(predicted)):
        for places in (2, 4, 6) if abs(gold) < 1e15 and abs(predicted) < 1e15 else ():
            one, other = f"{gold:.{places}f}", f"{predicted:.{places}f}"
            faithful = all(abs(round(n, places) - n) <= abs(n) / 200 for n in (gold, predicted))
            if one != other and faithful:
                return one, other
        if show_cell(gold) == show_cell(predicted):
            return repr(gold), repr(predicted)
    return show_cell(gold), show_cell(predicted)
