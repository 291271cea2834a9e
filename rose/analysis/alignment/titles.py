"""Finds column titles that contradict their contents: the gold's web revenue under the title "App"."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from rose.analysis.alignment.names import akin, meaning, mention, show_name
from rose.analysis.alignment.outcome import Alignment
from rose.cases import Table

MOST_TITLES = 100  # that differ from the gold's; past it, only titles with the very same words are compared
_EXPRESSION = re.compile(r"\b([a-z_]+|[A-Z_]+)\(|(?i:\b(select|case when)\b)")
_ONE_CALL = re.compile(r"\w+\([\w.]+\)")


def with_titles_checked(found: Alignment, prediction: Table, gold: Table) -> Alignment:
    """Titles that have changed places are `swapped`. Those that only seem to make the match weak."""
    places = {column: place for column, place in enumerate(found.columns) if place is not None}
    named = {meaning(name): column for column, name in enumerate(gold.columns) if column in places and meaning(name)}
    titles = {
        column: title
        for column, place in places.items()
        # A column without a title is named after its expression, which cannot be untrue.
        if meaning(title := prediction.columns[place]) not in (frozenset(), meaning(gold.columns[column]))
        and not _EXPRESSION.search(title)
    }
    if not titles or not named or not prediction.rows or not gold.rows:
        return found
    exact = {column: named[meaning(title)] for column, title in titles.items() if meaning(title) in named}
    loose = _likeliest(titles, gold) if len(titles) <= MOST_TITLES else {}
    weak = None if len(titles) <= MOST_TITLES else "too many columns have other titles for these to be checked"
    takes = loose | exact
    for column, other in takes.items():
        ring = _ring(takes, column)
        if not ring and not _borrows(titles, gold, column, other):
            continue
        moved = ring or [column, other]
        if _interchangeable(gold, moved) or _interchangeable(prediction, [places[each] for each in moved]):
            continue
        theirs, ours = show_name(gold.columns[column]), show_name(titles[column])
        text = f"the prediction shows the gold's {theirs} under the name {ours}"
        if ring and (exact.keys() >= set(ring) or _parallel([(titles[i], gold.columns[takes[i]]) for i in ring])):
            return replace(found, swapped=text, first_difference=found.first_difference or text)
        weak = weak or text
    return replace(found, weak=found.weak or weak) if weak and found.rows_agree else found


def _likeliest(titles: Mapping[int, str], gold: Table) -> dict[int, int]:
    """For each title that fits one other column of the gold better than its own, that column."""
    takes = {}
    numbers = {column: _is_number(gold, column) for column in titles}
    for column, title in titles.items():
        fits = {each: _fit(title, gold.columns[each]) for each in titles if numbers[each] == numbers[column]}
        best = max(fits, key=fits.__getitem__)
        if best != column and fits[best][0] and list(fits.values()).count(fits[best]) == 1:
            takes[column] = best
    return takes


def _fit(title: str, name: str) -> tuple[float, int]:
    mentions = [mention(title, word) for word in meaning(name)]
    return sum(mentions), -mentions.count(0)


def _borrows(titles: Mapping[int, str], gold: Table, column: int, other: int) -> bool:
    """Whether a title has no word of its own column's, and one that the title of a like column has lost."""
    if other not in titles or _is_number(gold, column) != _is_number(gold, other):
        return False
    own, its = meaning(gold.columns[column]), meaning(gold.columns[other])
    taken = (its - own) & meaning(titles[column])
    kept = any(mention(titles[column], word) for word in own - its)
    return bool(taken) and not kept and not any(mention(titles[other], word) for word in taken)


def _is_number(table: Table, column: int) -> bool:
    return isinstance(next((row[column] for row in table.rows if row[column] is not None), 0), int | float)


def _ring(takes: Mapping[int, int], start: int) -> list[int]:
    """The columns that each bear the title of the next, if they lead back to the first."""
    ring = {start: None}
    column = takes[start]
    while column in takes and column not in ring:
        ring[column] = None
        column = takes[column]
    return list(ring) if column == start and len(ring) > 1 else []


def _interchangeable(table: Table, ring: Sequence[int]) -> bool:
    """Whether the rows are the same when these columns change places, so that either title is true of each."""
    moves = dict(zip(ring, (*ring[1:], ring[0]), strict=True))
    exchanged = itemgetter(*(moves.get(column, column) for column in range(len(table.columns))))
    if exchanged(table.rows[0]) not in table.rows:
        return False
    return Counter(map(exchanged, table.rows)) == Counter(table.rows)


def _parallel(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether the titles differ only in the gold's words. 'Number of sales' and 'order value' may both be true."""
    if any(_EXPRESSION.search(name) and not _ONE_CALL.fullmatch(name) for _, name in pairs):
        return False
    names = [meaning(name) for _, name in pairs]
    if frozenset.intersection(*names) and all(meaning(name) <= meaning(title) for title, name in pairs):
        return True  # the names are of one pattern, and each title repeats one in full
    shared = frozenset.intersection(*(meaning(title) for title, _ in pairs))
    return all(
        any(akin(word, its) for its in meaning(name)) for title, name in pairs for word in meaning(title) - shared
    )
