"""Rewrites a result in the other's shape: columns as rows, or a list in one cell as rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rose.analysis.alignment.columns import Column, columns_of, counts, is_numeric, texts
from rose.analysis.alignment.dates import date_links, read_dates
from rose.analysis.alignment.links import links_between
from rose.analysis.alignment.names import words_of
from rose.analysis.alignment.numerals import read_numbers
from rose.analysis.alignment.outcome import Shown
from rose.analysis.alignment.words import has_lists, items
from rose.cases import Cell, Row, Table

_MOST_LABELS = 400
_MOST_UNNAMED = 24


class Reshaped(NamedTuple):
    shown: Shown
    sources: list[list[int]]  # for each of its columns, those of the original that went into it
    weak: str | None = None


def exploded(short: Shown, height: int) -> Iterator[Reshaped]:
    """With a row for each item of a list, where that makes `height` rows."""
    for column in columns_of(short):
        if has_lists(column):
            lists, (at,) = items(column), column.sources
            if sum(len(lists.get(cell, [cell])) for cell in column.cells) == height:
                rows = [(*r[:at], item, *r[at + 1 :]) for r in short.table.rows for item in lists.get(r[at], [r[at]])]
                yield _rebuilt(short, short.table.columns, rows, [[i] for i in range(len(short.table.columns))])


def unpivoted(wide: Shown, long: Shown) -> Iterator[Reshaped]:
    """With a row for each of the columns that stand for the values of a column of `long`."""
    headed, columns = columns_of(wide), columns_of(long)
    labelled = [column for column in columns if not column.measure and 1 < len(counts(column)) <= _MOST_LABELS]
    amounts = [c for c in columns if c.measure] or [c for c in columns if is_numeric(c)] or columns
    named = [(label, _by_words(label, headed) or _by_date(label, headed)) for label in labelled]
    for label, groups in sorted(named, key=lambda each: -len(each[1]))[:3]:
        value = next((column for column in reversed(amounts) if column is not label), None)
        if value is None:
            continue
        guessed = _by_contents(label, value, headed, groups)
        if len(groups) + len(guessed) > 1:
            weak = "the names of the columns do not say which row each stands for" if guessed else None
            yield _stacked(wide, label, groups | guessed, value)._replace(weak=weak)


def _by_words(label: Column, headed: Sequence[Column]) -> dict[Cell, list[int]]:
    """The columns whose names hold each value, as `web_revenue` holds 'Web'."""
    spelled: dict[tuple[str, ...], Cell] = {words_of(str(cell)): cell for cell in counts(label) if cell is not None}
    spelled |= {words_of(str(name)): cell for cell in counts(label) if (name := label.labels.get(cell))}
    groups: dict[Cell, list[int]] = defaultdict(list)
    for index, column in enumerate(headed):
        found = [span for span, _ in _spans(column.name) if span in spelled]
        if found:
            groups[spelled[max(found, key=len)]].append(index)
    return dict(groups) if len(groups) > 1 else {}


def _spans(name: str) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Each run of words in a name, and the other words."""
    words = words_of(name)[:12]
    for start in range(len(words)):
        for end in range(len(words), start, -1):
            yield words[start:end], (*words[:start], "", *words[end:])


def _by_date(label: Column, headed: Sequence[Column]) -> dict[Cell, list[int]]:
    """The same for names that spell a date in their own way, as `jan_sales` does '2025-01'."""
    if texts(label) and not read_dates(label) and not read_numbers(label):
        return {}
    families: dict[tuple[str, ...], dict[Cell, int]] = defaultdict(dict)
    for index, column in enumerate(headed):
        for span, rest in _spans(column.name):
            families[rest][" ".join(span)] = index
    groups: dict[Cell, list[int]] = defaultdict(list)
    taken: set[int] = set()
    for _, family in sorted(families.items(), key=lambda each: len(each[0])):
        spans = {span: index for span, index in family.items() if index not in taken}
        links = date_links(label, Column((0,), "", list(spans))) if len(spans) > 1 else ()
        if link := max(links, key=lambda link: link.shared, default=None):
            cells = {key: cell for cell, key in link.gold_keys.items()}
            for text, index in spans.items():
                if (key := link.predicted_keys.get(text)) in cells:
                    groups[cells[key]].append(index)
                    taken.add(index)
    return dict(groups) if len(groups) > 1 else {}


def _by_contents(
    label: Column, value: Column, headed: Sequence[Column], named: dict[Cell, list[int]]
) -> dict[Cell, list[int]]:
    """Columns for the labels that no name holds, as when they are translated. All are found, or none."""
    taken = {index for group in named.values() for index in group}
    wanted = [cell for cell in counts(label) if cell not in named]
    if len(wanted) > min(_MOST_UNNAMED, len(headed) - len(taken)) or any(len(g) > 1 for g in named.values()):
        return {}
    found: dict[Cell, list[int]] = {}
    for cell in wanted:
        cells = [amount for key, amount in zip(label.cells, value.cells, strict=True) if key == cell]
        part = Column(value.sources, value.name, cells, {}, value.factor, value.measure, value.rounded)
        free = (i for i in range(len(headed)) if i not in taken)
        index = next((i for i in free if any(not link.lacking for link in links_between(part, headed[i]))), None)
        if index is None:
            return {}
        taken.add(index)
        found[cell] = [index]
    return found


def _stacked(wide: Shown, label: Column, groups: dict[Cell, list[int]], value: Column) -> Reshaped:
    depth = min(map(len, groups.values()))
    stacks = [[group[level] for group in groups.values()] for level in range(depth)]
    stacked = {index for stack in stacks for index in stack}
    kept = [index for index in range(len(wide.table.columns)) if index not in stacked]
    rows = [
        (*(row[i] for i in kept), cell, *(row[i] for i in group[:depth]))
        for row in wide.table.rows
        for cell, group in groups.items()
        if None in counts(value) or any(row[i] is not None for i in group[:depth])
    ]
    shared = [set.intersection(*(set(words_of(wide.table.columns[i])) for i in stack)) for stack in stacks]
    names = [*(wide.table.columns[i] for i in kept), label.name, *(" ".join(sorted(s)) or value.name for s in shared)]
    return _rebuilt(wide, names, rows, [*([i] for i in kept), [], *stacks])


def _rebuilt(old: Shown, names: Sequence[str], rows: list[Row], sources: list[list[int]]) -> Reshaped:
    firsts = {new: group[0] for new, group in enumerate(sources) if group}
    shown = Shown(
        Table(tuple(names), rows),
        {new: old.labels[i] for new, i in firsts.items() if i in old.labels},
        {new: old.factors[i] for new, i in firsts.items() if i in old.factors},
        frozenset(new for new, i in firsts.items() if i in old.measures or len(sources[new]) > 1),
        {new: old.rounded[i] for new, i in firsts.items() if i in old.rounded},
    )
    return Reshaped(shown, sources)
