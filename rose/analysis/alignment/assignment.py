"""Chooses a link for each column of the gold, so that as many rows agree as can."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rose.analysis.alignment.columns import Column, Link, counts, is_numeric, texts, types
from rose.analysis.alignment.dates import holds_years, read_dates
from rose.analysis.alignment.joins import joined_links
from rose.analysis.alignment.links import learned_link, links_between
from rose.analysis.alignment.names import likeness
from rose.analysis.alignment.rows import pair_rows
from rose.analysis.alignment.words import truths

_MANY_VALUES = 100
_MOST_TRIES = 400
_MOST_ROWS_TRIED = 400_000


def plain_candidates(gold: Sequence[Column], predicted: Sequence[Column]) -> list[list[Link]]:
    """For each column of the gold, those that hold all its values as they stand."""
    found = [[Link(column, other) for other in predicted if _holds(other, column)] for column in gold]
    return [sorted(links, key=_rank) if len(links) > 1 else links for links in found]


def _holds(column: Column, other: Column) -> bool:
    return counts(other).keys() <= counts(column).keys()


def contained(gold: Sequence[Column], predicted: Sequence[Column]) -> list[Link]:
    """Links under which each row of the prediction is one of the gold's as it stands, if they are plain to see."""
    found = [[Link(column, other) for other in predicted if _holds(column, other)] for column in gold]
    links = [each[0] for each in found if len(each) == 1]
    distinct = len({link.predicted for link in links}) == len(gold)
    return links if distinct and None not in pair_rows(links) else []


def neighbouring_candidates(gold: Sequence[Column], predicted: Sequence[Column]) -> list[list[Link]]:
    """For each column of the gold, its links to the column in the same place, if the results have one size."""
    if (len(gold), len(gold[0].cells)) != (len(predicted), len(predicted[0].cells)):
        return [[]]
    found = []
    for column, other in zip(gold, predicted, strict=True):
        found.append(sorted((link for link in _links(column, other) if not _is_partial(link)), key=_rank))
        if not found[-1]:
            break
    return found


def _links(gold: Column, predicted: Column) -> list[Link]:
    if predicted not in gold.known:
        gold.known[predicted] = links_between(gold, predicted)
    links: list[Link] = gold.known[predicted]
    return links


def candidates(gold: Sequence[Column], predicted: Sequence[Column]) -> list[list[Link]]:
    """For each column of the gold, its links, the likeliest first."""
    found = []
    settled: set[Column] = set()
    for column in gold:
        certain = [other for other in predicted if _is_certain(column, other)]
        if len(certain) == 1:
            settled.update(certain)
        links = [link for other in certain or predicted for link in _links(column, other)]
        if any(link.yearless for link in links) and any(holds_years(other, column) for other in predicted):
            links = [link for link in links if not link.yearless]
        found.append(links)
    wanted = [column for column, links in zip(gold, found, strict=True) if all(map(_is_partial, links))]
    free = [other for other in predicted if other not in settled]
    if wanted and free and (any(map(texts, free)) or any(map(texts, wanted))):
        for link in joined_links(gold, free, wanted):
            if link.shared:
                for source in link.gold.sources:
                    found[source].append(link)
    return [sorted(links, key=_rank) if len(links) > 1 else links for links in found]


def _is_certain(gold: Column, predicted: Column) -> bool:
    """Whether they are too alike for chance, so that no other column need be read."""
    if len(counts(gold)) > _MANY_VALUES:
        return _holds(predicted, gold)
    return len(counts(gold)) > 2 and gold.sources == predicted.sources and gold.cells == predicted.cells


def _is_partial(link: Link) -> bool:
    return bool(link.lacking or link.weak) or "date-grain" in link.steps


def _rank(link: Link) -> tuple[object, ...]:
    name = likeness(link.gold.name, link.predicted.name)
    distance = abs(link.gold.sources[0] - link.predicted.sources[0])
    plainness = (link.weak is not None, name < 1, len(link.steps), -name)
    return link.lacking, *plainness, link.gold.measure != link.predicted.measure, distance


def _free(link: Link, chosen: Sequence[Link]) -> bool:
    """No cell of the prediction stands for two of the gold's."""
    for other in chosen:
        if not set(link.gold.sources).isdisjoint(other.gold.sources):
            return False
        parts = {link.predicted.part, other.predicted.part}
        if not set(link.predicted.sources).isdisjoint(other.predicted.sources) and (None in parts or len(parts) == 1):
            return False
    return True


def _paired(links: Sequence[Link]) -> int:
    paired = pair_rows(links)
    return len(paired) - paired.count(None)


def allowance(gold: Sequence[Column]) -> Iterator[int]:
    """One item for each link that a search may try."""
    return iter(range(max(min(_MOST_TRIES, _MOST_ROWS_TRIED // len(gold[0].cells)), 4 * len(gold))))


def full_assignments(options: list[list[Link]], tries: Iterator[int]) -> Iterator[list[Link]]:
    """Choices under which every row of the gold is in the prediction."""
    options = [[link for link in links if not link.lacking] for links in options]
    if not all(options):
        return
    height = len(options[0][0].gold.cells)
    order = sorted(range(len(options)), key=lambda column: len(options[column]))

    def extend(chosen: list[Link]) -> Iterator[list[Link]]:
        done = {source for link in chosen for source in link.gold.sources}
        column = next((column for column in order if column not in done), None)
        if column is None:
            yield chosen
            return
        for link in options[column]:
            if _free(link, chosen) and next(tries, None) is not None:
                last = len(done) + len(link.gold.sources) == len(options)
                forced = not chosen or (len(options[column]) == 1 and not last)
                if forced or _paired([*chosen, link]) == height:
                    yield from extend([*chosen, link])

    yield from extend([])


def best_assignment(options: list[list[Link]], gold: Sequence[Column], predicted: Sequence[Column]) -> list[Link]:
    """The columns that plainly correspond, though some of their rows differ."""
    chosen: list[Link] = []
    shorter = min(len(gold[0].cells), len(predicted[0].cells))

    def strength(column: int) -> tuple[object, ...]:
        best = options[column][0]
        return gold[column].measure, best.lacking, is_numeric(gold[column]), -len(counts(gold[column]))

    for index in sorted((index for index, links in enumerate(options) if links), key=strength):
        credible = (link for link in options[index] if _free(link, chosen) and _credible(link, shorter))
        links = list(islice(credible, 6))
        if len(links) > 1 and chosen:
            links.sort(key=lambda link: -_paired([*chosen, link]))
        chosen += links[:1]
    for column in [column for column in gold if _is_open(column, chosen)] if chosen and shorter > 1 else ():
        if truths(column) or read_dates(column):
            paired = pair_rows(chosen)
            learned = (learned_link(column, other, paired) for other in predicted if texts(other))
            chosen += islice((link for link in learned if link and not link.lacking and _free(link, chosen)), 1)
    # What is left is paired by name or by role, so that a wrong number is reported as that and not as a lost column.
    rest = [Link(column, other) for column in gold if _is_open(column, chosen) for other in predicted]
    alone, as_wide = not chosen, len(gold) == len(predicted)
    for link in sorted(rest, key=lambda link: _rank(link)[1:]):
        if _free(link, chosen) and _counterparts(link, alone=alone, as_wide=as_wide):
            known = (each for each in options[link.gold.sources[0]] if each.predicted is link.predicted)
            chosen.append(next((each for each in known if each.gold is link.gold), link))
    return chosen


def _is_open(column: Column, chosen: Sequence[Link]) -> bool:
    return all(column.sources[0] not in link.gold.sources for link in chosen)


def _credible(link: Link, shorter: int) -> bool:
    if link.weak and link.lacking:
        return False
    return 2 * link.shared >= shorter and (link.shared > 1 or shorter == 1 or not link.steps or link.complete)


def _counterparts(link: Link, *, alone: bool, as_wide: bool) -> bool:
    gold, predicted = link.gold, link.predicted
    if likeness(gold.name, predicted.name) == 1 or (gold.measure and predicted.measure):
        return True
    alike = is_numeric(gold) == is_numeric(predicted) or not types(gold) or not types(predicted)
    if alone:
        return alike or (as_wide and gold.sources == predicted.sources)
    if gold.measure != predicted.measure and not gold.measure:
        return False
    return alike and as_wide and (is_numeric(gold) or gold.sources == predicted.sources)
