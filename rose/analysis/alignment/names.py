"""What the names of columns say about which belongs to which."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

from rose.analysis.alignment.vocabulary import plain_letters
from rose.phrases import one_line, shorten

_POSITIONAL = re.compile(r"_?(c|f|col|column|expr|field)_?\d+_?|\?column\?")


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+|[^\W\d_]+", plain_letters(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


@lru_cache(maxsize=8192)
def _meaning(name: str) -> frozenset[str]:
    return frozenset(() if _POSITIONAL.fullmatch(name.lower()) else words_of(name))


def likeness(one: str, other: str) -> float:
    """The share of their words that two names have in common."""
    a, b = _meaning(one), _meaning(other)
    return len(a & b) / len(a | b) if a and b else 0


def show_name(name: str) -> str:
    return one_line(shorten(name, 60)) or "(unnamed)"


def crossed(gold: Sequence[str], predicted: Sequence[str], columns: Sequence[int | None]) -> list[tuple[int, int]]:
    """Pairs of the gold's columns, of which the first's values stand under the second's name."""
    ours = {g: predicted[p] for g, p in enumerate(columns) if p is not None and "(" not in gold[g] + predicted[p]}
    moved = [g for g, name in ours.items() if _meaning(name) != _meaning(gold[g])]
    by_name = {_meaning(gold[g]): g for g in moved if _meaning(gold[g])}
    takes = {g: by_name[_meaning(ours[g])] for g in moved if _meaning(ours[g]) in by_name}
    found = [(g, other) for g, other in takes.items() if other in takes]
    for g, other in combinations(moved, 2) if len(moved) <= 64 and not found else ():
        own, its = _meaning(gold[g]) - _meaning(gold[other]), _meaning(gold[other]) - _meaning(gold[g])
        here, there = _meaning(ours[g]) - _meaning(ours[other]), _meaning(ours[other]) - _meaning(ours[g])
        if own and its and own <= there and its <= here:
            found += [(g, other), (other, g)]
    return found
