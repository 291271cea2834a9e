"""Pairs the rows of two results whose columns are linked."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, count, islice, product, repeat
from operator import is_

from rose.analysis.alignment.columns import Half, Link, agree, choices

Key = tuple[Hashable, ...]
_MOST_CHOICES = 256
_MOST_CHANGED = 20_000  # further rows that differ count as missing and extra


def keyed_rows(links: Sequence[Link], side: int) -> Iterator[Key]:
    """The gold's rows (side 0) or the prediction's (side 1), as keys."""
    return zip(*(link.keyed()[side] for link in links), strict=True)


def _keys_at(links: Sequence[Link], side: int, rows: Sequence[int]) -> Iterator[Key]:
    return zip(*(map(link.keyed()[side].__getitem__, rows) for link in links), strict=True)


def pair_rows(links: Sequence[Link]) -> list[int | None]:
    """For each row of the prediction, the gold's that it equals. Rows that repeat are paired in order."""
    height = len(links[0].gold.cells)
    if all(theirs == ours for theirs, ours in map(Link.keyed, links)):
        return list(range(height))
    backwards = zip(*(reversed(link.keyed()[0]) for link in links), strict=True)
    firsts = dict(zip(backwards, range(height - 1, -1, -1), strict=True))
    repeats = len(firsts) < height
    paired: list[int | None] = list(map(firsts.pop, keyed_rows(links, 1), repeat(None)))
    if repeats:
        for row, gold_row in _pair(links, unpaired(paired, height), spare(paired)):
            paired[row] = gold_row
    if any(link.halves for link in links) and None in paired:
        _pair_halves(list(keyed_rows(links, 0)), list(keyed_rows(links, 1)), paired)
    return paired


def _pair(links: Sequence[Link], missing: Sequence[int], extra: Sequence[int]) -> Iterator[tuple[int, int]]:
    places: dict[Key, list[int]] = defaultdict(list)
    for key, row in zip(_keys_at(links, 0, missing[::-1]), missing[::-1], strict=True):
        places[key].append(row)
    for free, row in zip(map(places.get, _keys_at(links, 1, extra)), extra, strict=True):
        if free:
            yield row, free.pop()


def _pair_halves(theirs: list[Key], ours: list[Key], paired: list[int | None]) -> None:
    def options(key: Key) -> list[Key]:
        return list(islice(product(*map(choices, key)), _MOST_CHOICES))

    def lows(key: Key) -> list[int]:
        return [each.low for each in key if isinstance(each, Half)]

    places: dict[Key, list[int]] = defaultdict(list)
    for index in sorted(spare(paired), key=lambda index: lows(ours[index]))[::-1]:
        for option in options(ours[index]):
            places[option].append(index)
    for row in sorted(unpaired(paired, len(theirs)), key=lambda row: lows(theirs[row])):
        for free in (places.get(option, []) for option in options(theirs[row])):
            while free and paired[free[-1]] is not None:
                free.pop()
            if free:
                paired[free.pop()] = row
                break


def spare(paired: Sequence[int | None]) -> list[int]:
    """The rows of the prediction that have no partner."""
    return list(compress(count(), map(is_, paired, repeat(None))))


def unpaired(paired: Sequence[int | None], height: int) -> list[int]:
    """The rows of the gold that have none."""
    if len(paired) - paired.count(None) == height:
        return []
    left = bytearray(b"\1") * height
    for row in paired:
        if row is not None:
            left[row] = 0
    return list(compress(count(), left))


def only_repeats(links: Sequence[Link], missing: Sequence[int], extra: Sequence[int]) -> bool:
    """Whether each row that one result has left over is in the other too."""
    left = [(side, rows) for side, rows in enumerate((missing, extra)) if rows]
    if not all(link.keyed()[side][rows[0]] in link.keyed()[1 - side] for side, rows in left for link in links):
        return False
    return bool(left) and not any(
        set(_keys_at(links, side, rows)).difference(keyed_rows(links, 1 - side)) for side, rows in left
    )


def differing(links: Sequence[Link], gold_row: int, row: int) -> list[Link]:
    return [link for link in links if not agree(link.gold_key(gold_row), link.predicted_key(row))]


def pair_by_key(
    links: Sequence[Link], missing: Sequence[int], extra: Sequence[int]
) -> tuple[list[Link], dict[int, int]]:
    """The columns that name a row, and the rows that they pair though other cells differ."""
    if len(links[0].gold.cells) == len(links[0].predicted.cells) == 1:
        changed = differing(links, 0, 0)
        return [link for link in links if link not in changed and isinstance(link.gold.cells[0], str)][:2], {0: 0}
    missing = missing[:_MOST_CHANGED]
    usable = [link for link in links if not set(_keys_at([link], 0, missing)).isdisjoint(_keys_at([link], 1, extra))]
    ranked = sorted(usable, key=lambda link: (link.gold.measure, not isinstance(link.gold.cells[0], str)))
    for size in range(1, min(len(ranked) + 1, len(links), 6)):
        key = ranked[:size]
        if key[-1].gold.measure:
            break
        if len(set(key[0].keyed()[0] if size == 1 else keyed_rows(key, 0))) == len(key[0].gold.cells):
            return key, dict(_pair(key, missing, extra))
    return [], {}
