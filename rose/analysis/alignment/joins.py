"""Links text that one result has in one column and the other in several, or with other text around it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations

from rose.analysis.alignment.columns import Column, Keys, Link, counts, per_column, texts
from rose.analysis.alignment.dates import date_links, read_dates
from rose.analysis.alignment.links import links_between
from rose.analysis.alignment.outcome import Kind
from rose.analysis.alignment.words import fold
from rose.cases import Cell

_SEPARATOR = re.compile(r", | [-\u2013\u2014/|·] |: | ?[(\[\uff08]|; |\|")
_MOST_PIECES = 6
_SAMPLES = 4


def joined_links(gold: Sequence[Column], predicted: Sequence[Column], wanted: Sequence[Column]) -> Iterator[Link]:
    """Links for the gold's columns in `wanted`, which have no counterpart as they stand."""
    for whole in filter(texts, predicted):
        yield from _joins(gold, whole, "joined-text")
        for piece in _pieces(whole):
            weak = "it is only part of one cell" if len(whole.cells) == 1 else None
            for column in wanted:
                links = (link for link in links_between(column, piece) if "date-grain" not in link.steps)
                yield from (link.after("joined-text", weak=weak) for link in links)
    for whole in filter(texts, wanted):
        yield from _joins(predicted, whole, "split-text")


@per_column
def _pieces(column: Column) -> list[Column]:
    """'Paris (France)' as two columns, if nearly all the cells have as many pieces."""
    if not any(map(_SEPARATOR.search, texts(column)[:_SAMPLES])):
        return []
    split = {text: [piece.strip(" )]\uff09") for piece in _SEPARATOR.split(text)] for text in texts(column)}
    sizes = Counter(map(len, split.values()))
    size = max(sizes)
    if (
        len(sizes.keys() - {1}) > 1
        or sizes[1] > 2
        or size > _MOST_PIECES
        or not all(each[0] for each in split.values())
    ):
        return []
    return [
        replace(column.mapped({text: each[i % len(each)] for text, each in split.items()}), part=i) for i in range(size)
    ]


def _text(cell: Cell) -> str:
    return "" if cell is None else str(int(cell)) if isinstance(cell, float) and not cell % 1 else str(cell)


def _squeezed(text: str) -> str:
    """Its letters and digits, with a mark where digits meet so that 1 and 12 are not 11 and 2."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(re.findall(r"-?(?<!\w-)\d+|[^\W\d]+|\d+", fold(text))))


@per_column
def _squeezed_cells(column: Column) -> Keys:
    return {text: _squeezed(text) for text in texts(column)}


def _joins(parts: Sequence[Column], whole: Column, kind: Kind) -> Iterator[Link]:
    def pair(joined: Column) -> tuple[Column, Column]:
        return (joined, whole) if kind == "joined-text" else (whole, joined)

    if read_dates(whole):
        small = [part for part in parts if len(counts(part)) < 200 and not part.measure and _short(part)][:4]
        for group in map(list, (*permutations(small, 2), *permutations(small, 3))):
            if any(len(_text(cell)) == 4 and _text(cell).isdecimal() for cell in islice(counts(group[0]), _SAMPLES)):
                for mark in ("", "q", "w")[: 3 if len(group) == 2 else 1]:
                    joined = _joined(group, ["", f" {mark}", " ", ""])
                    links = date_links(*pair(joined)) if read_dates(joined) else ()
                    yield from (link.after(kind) for link in links if not link.weak)
        return
    for group, fillers in _templates(parts, whole):
        wordy = any(map(_squeezed, fillers))
        if (wordy and kind == "split-text" and len(group) == 1) or (len(group) == 1 and not wordy):
            continue
        joined = _joined(group, fillers)
        gold, predicted = pair(joined)
        link = Link(gold, predicted, _squeezed_cells(gold), _squeezed_cells(predicted), (kind,))
        if wordy and min(link.shared, len(counts(joined))) < 2:
            if len(group) == 1:  # 'New York' is not 'York'
                continue
            link.weak = "other words stand beside it in one cell"
        yield link


def _short(column: Column) -> bool:
    return all(len(_text(cell)) < 12 for cell in islice(counts(column), _SAMPLES))


def _joined(group: Sequence[Column], fillers: Sequence[str]) -> Column:
    cells: list[Cell] = [
        fillers[0] + "".join(_text(cell) + filler for cell, filler in zip(row, fillers[1:], strict=False))
        if any(cell is not None for cell in row)
        else None
        for row in zip(*(column.cells for column in group), strict=True)
    ]
    return Column(tuple(column.sources[0] for column in group), " ".join(column.name for column in group), cells)


def _templates(parts: Sequence[Column], whole: Column) -> Iterator[tuple[list[Column], list[str]]]:
    """Columns whose cells are found in a cell of `whole`, in their order, and the fixed text around them."""
    seen = set()
    targets = [fold(text) for text in texts(whole)]
    for row in range(min(len(parts[0].cells), _SAMPLES)):
        cells = [(text, part) for part in parts if (text := fold(_text(part.cells[row])))]
        cells.sort(key=lambda each: -len(each[0]))
        target = max(targets, key=lambda target: (sum(len(text) for text, _ in cells if text in target), -len(target)))
        rest, found = target, []
        for text, part in cells:
            if text in rest and (match := re.search(_standing_alone(text), rest)):
                found.append((match.start(), match.end(), part))
                rest = rest[: match.start()] + "\0" * len(text) + rest[match.end() :]
        found.sort(key=lambda each: each[0])
        edges = [0, *(edge for start, end, _ in found for edge in (start, end)), len(target)]
        fillers = [f" {target[start:end]} " for start, end in zip(edges[::2], edges[1::2], strict=True)]
        group = [part for _, _, part in found]
        if found and (*group, *fillers) not in seen:
            seen.add((*group, *fillers))
            yield group, fillers


def _standing_alone(text: str) -> str:
    """Scripts without spaces have no edges to their words."""
    return rf"(?<![a-z0-9]){re.escape(text)}(?![a-z0-9])"
