"""Pairs the rows of two results whose columns are linked."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice, product

from rose.analysis.alignment.columns import Half, Link, agree, choices

Key = tuple[Hashable, ...]
_MOST_CHOICES = 256


def keyed_rows(links: Sequence[Link]) -> tuple[list[Key], list[Key]]:
    theirs, ours = zip(*(link.keyed() for link in links), strict=True)
    return list(zip(*theirs, strict=True)), list(zip(*ours, strict=True))


def pair_rows(links: Sequence[Link]) -> list[int | None]:
    """For each row of the prediction, the gold's that it equals. Rows that repeat are paired in order."""
    theirs, ours = keyed_rows(links)
    if theirs == ours:
        return list(range(len(ours)))
    places: dict[Key, list[int]] = defaultdict(list)
    for index in reversed(range(len(theirs))):
        places[theirs[index]].append(index)
    paired = [free.pop() if (free := places.get(key)) else None for key in ours]
    if None in paired and any(link.halves for link in links):
        _pair_halves(theirs, ours, paired)
    return paired


def _pair_halves(theirs: list[Key], ours: list[Key], paired: list[int | None]) -> None:
    def options(key: Key) -> list[Key]:
        return list(islice(product(*map(choices, key)), _MOST_CHOICES))

    def lows(key: Key) -> list[int]:
        return [each.low for each in key if isinstance(each, Half)]

    places: dict[Key, list[int]] = defaultdict(list)
    for index in sorted((i for i, found in enumerate(paired) if found is None), key=lambda i: lows(ours[i])):
        for option in options(ours[index]):
            places[option].append(index)
    for row in sorted(unpaired(paired, len(theirs)), key=lambda row: lows(theirs[row])):
        free = (index for option in options(theirs[row]) for index in places.get(option, ()) if paired[index] is None)
        if (first := next(free, None)) is not None:
            paired[first] = row


def unpaired(paired: Sequence[int | None], gold_rows: int) -> list[int]:
    if len(paired) - paired.count(None) == gold_rows:
        return []
    return sorted(set(range(gold_rows)).difference(paired))


def differing(links: Sequence[Link], gold_row: int, row: int) -> list[Link]:
    return [link for link in links if not agree(link.gold_key(gold_row), link.predicted_key(row))]


def pair_by_key(key: Sequence[Link], missing: Sequence[int], extra: Sequence[int]) -> dict[int, int]:
    """Rows of the prediction and of the gold that the same key names, though other cells differ."""
    places: dict[Key, list[int]] = defaultdict(list)
    for row in reversed(missing):
        places[tuple(link.gold_key(row) for link in key)].append(row)
    return {row: free.pop() for row in extra if (free := places.get(tuple(link.predicted_key(row) for link in key)))}
