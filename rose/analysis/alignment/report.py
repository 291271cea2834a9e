"""Turns a choice of links into an alignment: what agrees, what is left over, and how to say it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from rose.analysis.alignment.columns import Column, Link, is_numeric
from rose.analysis.alignment.names import likeness, show_name
from rose.analysis.alignment.outcome import EXAMPLES, Adjustment, Alignment, ChangedCell, Kind
from rose.analysis.alignment.rows import differing, keyed_rows, pair_by_key, pair_rows, unpaired
from rose.analysis.alignment.totals import all_zero, total_rows, zero_rows
from rose.analysis.preview import show_cell, show_row
from rose.cases import Cell, Row, Table
from rose.phrases import counted, one_line, shorten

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


def report(links: Sequence[Link], columns: Sequence[Column], prediction: Table, gold: Table) -> Alignment:
    """`columns` are the prediction's."""
    links = sorted(links, key=lambda link: min(link.gold.sources))
    paired: list[int | None] = pair_rows(links) if links else [None] * len(prediction.rows)
    missing = unpaired(paired, len(gold.rows))
    extra = [row for row, found in enumerate(paired) if found is None]
    steps = column_steps(links, prediction)
    doubts = [f"in {show_name(link.predicted.name)}, {link.weak}" for link in links if link.weak]
    only_repeats = bool(links and (missing or extra)) and _same_sets(links)
    key = _key(links) if missing and extra else []
    changed = pair_by_key(key, missing, extra) if key or (links and len(gold.rows) == len(paired) == 1) else {}
    if changed and not only_repeats:
        for row, gold_row in changed.items():
            paired[row] = gold_row
        missing, extra = unpaired(paired, len(gold.rows)), [row for row in extra if row not in changed]
    else:
        changed = {}
    if extra and links and len(extra) < len(paired) and not only_repeats:
        totals = total_rows(links, columns, paired)
        zeros = zero_rows(links, sorted(set(extra).difference(totals.rows)))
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
        only_repeats=only_repeats,
        only_zero_rows_missing=bool(missing) and not (extra or cells) and all_zero(links, missing),
        weak=next(iter(doubts), None) or _luck(links, columns),
    )
    return explained(alignment, prediction, gold)


def column_steps(links: Sequence[Link], prediction: Table) -> list[Adjustment]:
    steps = []
    used = [source for link in links for source in link.predicted.sources]
    places = [link.predicted.sources[0] for link in links]
    if places != sorted(places):
        steps.append(Adjustment("column-order", "the order of the columns"))
    if links and (spare := sorted(set(range(len(prediction.columns))).difference(used))):
        names = ", ".join([show_name(prediction.columns[i]) for i in spare[:3]] + ["…"] * (len(spare) > 3))
        steps.append(Adjustment("extra-columns", f"{counted(len(spare), 'more column')} ({names})"))
    for link in links:
        name = " and ".join(show_name(prediction.columns[source]) for source in link.predicted.sources)
        steps += [Adjustment(k, _PHRASES[k].format(name), min(link.gold.sources)) for k in dict.fromkeys(link.steps)]
    return steps


def _some(number: int, noun: str) -> str:
    return counted(number, noun) if number > 1 or noun.startswith("more") else f"a {noun}"


def _same_sets(links: Sequence[Link]) -> bool:
    theirs, ours = keyed_rows(links)
    return set(theirs) == set(ours)


def _key(links: Sequence[Link]) -> list[Link]:
    """The first columns that tell the gold's rows apart, labels before numbers. Some column must be left to differ."""
    ranked = sorted(links, key=lambda link: (link.gold.measure, not link.shared, is_numeric(link.gold)))
    for size in range(1, min(len(ranked), 6)):
        if ranked[size - 1].gold.measure and not ranked[0].gold.measure:
            break
        rows = keyed_rows(ranked[:size])[0]
        if len(set(rows)) == len(rows):
            return ranked[:size] if len(rows) > 1 or len(links[0].predicted.cells) > 1 or ranked[0].shared else []
    return []


def _changed(links: Sequence[Link], key: Sequence[Link], link: Link, gold_row: int, row: int) -> ChangedCell:
    name = ", ".join(_bare(each.gold.cells[gold_row]) for each in links if each in key)
    return ChangedCell(name, link.gold.name, link.gold.cells[gold_row], link.predicted.cells[row])


def _bare(cell: Cell) -> str:
    return one_line(shorten(cell, 60)) if isinstance(cell, str) and cell.strip() else show_cell(cell)


def _luck(links: Sequence[Link], columns: Sequence[Column]) -> str | None:
    """One small number is soon found among several."""
    if not links or len(links[0].gold.cells) != 1:
        return None
    if all(link.gold.cells[0] in range(10) and not likeness(link.gold.name, link.predicted.name) for link in links):
        used = {link.predicted for link in links}
        if any(is_numeric(c) and c not in used and c.cells[0] != links[0].predicted.cells[0] for c in columns):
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
        for places in (2, 4, 6):
            one, other = f"{gold:.{places}f}", f"{predicted:.{places}f}"
            faithful = all(abs(round(n, places) - n) <= abs(n) / 200 for n in (gold, predicted))
            if one != other and faithful and len(one + other) < 40:
                return one, other
        return repr(gold), repr(predicted)
    return show_cell(gold), show_cell(predicted)
