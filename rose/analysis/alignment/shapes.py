"""Rewrites a result in the other's shape: columns as rows, or a list in one cell as rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rose.analysis.alignment.columns import Column, columns_of, counts, is_numeric, texts
from rose.analysis.alignment.dates import date_links, read_dates
from rose.analysis.alignment.links import links_between
from rose.analysis.alignment.names import mention, words_of
from rose.analysis.alignment.numerals import read_numbers
from rose.analysis.alignment.outcome import Shown
from rose.analysis.alignment.vocabulary import TOTALS
from rose.analysis.alignment.words import has_lists, items
from rose.cases import Cell, Row, Table

_SPARE_LABELS = 400  # a long table may have groups of zeros for which a wide one has no column
_MOST_UNNAMED = 24
_GAP = re.compile(r"[\W0]*|(?i:n/?a)")


class Reshaped(NamedTuple):
    shown: Shown
    sources: list[list[int]]  # for each of its columns, those of the original that went into it
    weak: str | None = None
    origins: Sequence[int] = ()  # for each row of a stacked table, the original's
    siblings: Sequence[int] = ()  # columns named as the stacked ones are, for groups that the other result lacks


def is_empty(table: Table, column: int) -> bool:
    return not any(row[column] for row in table.rows)


def has_gaps(table: Table) -> bool:
    """Whether a cell is NULL, 0, or a text such as '$0.00' or '-'."""
    return any(not cell or (isinstance(cell, str) and _GAP.fullmatch(cell)) for row in table.rows for cell in row)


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
    labelled = [c for c in columns if not c.measure and 1 < len(counts(c)) <= len(headed) + _SPARE_LABELS]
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
    room = len(headed) - len(taken) - (len(headed[0].cells) > 1)  # several rows need a column to name them
    if len(wanted) > min(_MOST_UNNAMED, room) or any(len(g) > 1 for g in named.values()):
        return {}
    found: dict[Cell, list[int]] = {}
    for cell in wanted:
        cells = [amount for key, amount in zip(label.cells, value.cells, strict=True) if key == cell]
        part = Column(value.sources, value.name, cells, {}, value.factor, value.measure, value.rounded)
        free = (
            i for i, column in enumerate(headed) if i not in taken and not _names_another(column.name, cell, wanted)
        )
        index = next((i for i in free if any(not link.lacking for link in links_between(part, headed[i]))), None)
        if index is None:
            return {}
        taken.add(index)
        found[cell] = [index]
    return found


def _names_another(title: str, own: Cell, labels: Sequence[Cell]) -> bool:
    def fit(label: Cell) -> float:
        if isinstance(label, str) and len(label) == 1 and label.isalpha():  # as 'F' is short for 'female'
            return any(word.startswith(label.casefold()) for word in words_of(title))
        mentions = [mention(title, word) for word in words_of(str(label))]
        return sum(mentions) if all(mentions) else 0

    return max(map(fit, labels)) > fit(own)


def _siblings(wide: Shown, stack: Sequence[int], kept: Sequence[int], label: Column) -> list[int]:
    """Columns whose names follow the pattern of the stacked ones, as `shop_sales` does `web_sales` and `app_sales`."""
    names = wide.table.columns
    patterns = set.intersection(*({rest for _, rest in _spans(names[i])} for i in stack))
    pattern = max(sorted(patterns), key=len, default=None)
    found = []
    for index in kept:
        spans = [span for span, rest in _spans(names[index]) if rest == pattern and TOTALS.isdisjoint(span)]
        if not spans or any(isinstance(row[index], str | bytes) for row in wide.table.rows):
            continue
        # Where the names are bare labels, any name would fit, unless the labels are dates or numbers.
        own = Column((0,), "", [" ".join(spans[0])])
        dated = (read_dates(label) or is_numeric(label)) and (read_dates(own) or spans[0][0].isdecimal())
        if pattern != ("",) or dated:
            found.append(index)
    return found


def _like(model: Sequence[str], group: Sequence[int], names: Sequence[str]) -> list[int]:
    """One group's columns in the order of another's, so that a stack holds one measure."""
    free, found = list(group), []
    for name in model:
        shared = [len(set(words_of(name)).intersection(words_of(names[i]))) for i in free]
        found.append(free.pop(shared.index(max(shared))))
    return found


def _stacked(wide: Shown, label: Column, groups: dict[Cell, list[int]], value: Column) -> Reshaped:
    model = [wide.table.columns[i] for i in min(groups.values(), key=len)]
    groups = {cell: _like(model, group, wide.table.columns) for cell, group in groups.items()}
    stacks = [[group[level] for group in groups.values()] for level in range(len(model))]
    stacked = {index for stack in stacks for index in stack}
    kept = [index for index in range(len(wide.table.columns)) if index not in stacked]
    filled = [
        (origin, (*(row[i] for i in kept), cell, *(row[i] for i in group)))
        for origin, row in enumerate(wide.table.rows)
        for cell, group in groups.items()
        if None in counts(value) or any(row[i] is not None for i in group)
    ]
    shared = [set.intersection(*(set(words_of(wide.table.columns[i])) for i in stack)) for stack in stacks]
    shared = [words.difference(words_of(label.name)) for words in shared]  # `year_2025` holds no years
    names = [*(wide.table.columns[i] for i in kept), label.name, *(" ".join(sorted(s)) or value.name for s in shared)]
    shape = _rebuilt(wide, names, [row for _, row in filled], [*([i] for i in kept), [], *stacks])
    siblings = [index for stack in stacks for index in _siblings(wide, stack, kept, label)]
    return shape._replace(origins=[origin for origin, _ in filled], siblings=siblings)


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
