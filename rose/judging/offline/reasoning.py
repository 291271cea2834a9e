"""Weighs the differences between two queries' logic, for results that agree."""

from collections.abc import Iterator
from datetime import datetime

from rose.analysis.logic import Departure
from rose.analysis.logic.conditions import show
from rose.analysis.logic.departures import Kind
from rose.analysis.logic.parts import Constant
from rose.analysis.side import per_side
from rose.analysis.types import truncating_divisions
from rose.judging.offline.pair import Ground, Pair, words_of
from rose.judging.verdict import Mistake

# In the order in which they are told. Where the results differ, the first one names the mistake.
MISTAKES: dict[Kind, Mistake] = {
    "no-table": "wrong-table",
    "other-tables": "wrong-table",
    "stated-value": "wrong-measure",
    "other-measure": "wrong-measure",
    "other-ranking": "wrong-ranking",
    "and-or": "wrong-filter",
    "other-boundary": "wrong-filter",
    "other-value": "wrong-filter",
    "dropped-filter": "wrong-filter",
    "moved-filter": "wrong-filter",
    "other-test": "wrong-filter",
    "added-filter": "wrong-filter",
    "distinct": "duplicates",
    "gold-repeats": "duplicates",
    "measure-form": "wrong-measure",
    "ranking-form": "wrong-ranking",
    "limit": "wrong-ranking",
    "grouping": "wrong-grouping",
    "by-name": "wrong-grouping",
    "other-join": "wrong-table",
    "more-tables": "wrong-table",
    "outer-join": "wrong-table",
    "lookup": "wrong-table",
    "other-column": "missing-column",
    "other-choice": "wrong-label",
}
# With one of these, the prediction answers another question, and the results agree only on today's data.
_PLAIN: set[Kind] = {"no-table", "other-tables", "stated-value", "other-measure"}


def in_order(departures: list[Departure]) -> list[Departure]:
    return sorted(departures, key=lambda departure: list(MISTAKES).index(departure.kind))


def logic_grounds(pair: Pair) -> Iterator[Ground]:
    if not pair.ours or not pair.theirs:
        table = pair.gold.table
        if (pair.prediction.query and pair.gold.query) or len(table.rows) * len(table.columns) == 1:
            yield Ground("unread-query", "the queries could not be compared, so the match may be luck")
        return
    for departure in in_order(pair.departures):
        if departure.kind == "other-column" and pair.answers.renamed:
            continue
        mistake = MISTAKES[departure.kind] if _is_plain(departure, pair) else None
        yield Ground(departure.kind, departure.text, mistake, sure=departure.kind == "no-table", by_luck=True)
    if _drops_fraction(pair.prediction) and not _drops_fraction(pair.gold):
        text = "only the prediction divides whole numbers, which drops the fraction"
        yield Ground("integer-division", text, "wrong-measure", by_luck=True)


def _is_plain(departure: Departure, pair: Pair) -> bool:
    if pair.reshaped and departure.kind not in ("no-table", "other-tables"):
        return False  # one side filters where the other groups
    if departure.kind in ("moved-filter", "other-value", "other-boundary") and pair.gold_is_zero:
        return True  # any filter that matches nothing gives this answer
    if departure.kind == "distinct":
        return "distinct" in pair.wording.cues
    if departure.kind == "other-ranking":
        return not any(pair.wording.names(field.name, field.table) for field in departure.fields)
    if departure.kind == "other-boundary":
        # A number that the question does not give comes from elsewhere, and the gold's reading of it is one of two.
        return any(not isinstance(each, float) or each in pair.wording.numbers for each in departure.constants)
    added = [each for each in pair.departures if each.kind == "added-filter"]
    if departure.kind in ("other-value", "dropped-filter"):
        lost = departure.constants - {0.0, 1.0}
        if departure.kind == "dropped-filter" and not departure.scoped:
            # As in `paid_on` for 'paid', the prediction may test the same thing in a way that was not followed.
            lost = frozenset(each for each in lost if not _is_among(each, pair.mentioned))
        # Where the question cannot be read, the gold is taken to test what it says.
        stated = any(_is_stated(each, pair) or "english" not in pair.wording.cues for each in lost)
        return stated and not any(_may_stand_in(each, pair) for each in added)
    if departure.kind == "added-filter":
        return _is_invented(departure, pair)
    return departure.kind in _PLAIN or (departure.kind == "and-or" and not added)


def _is_invented(added: Departure, pair: Pair) -> bool:
    """Whether it narrows the rows to one value that comes neither from the question nor from the gold."""
    if not added.narrows or any(field.key for field in added.fields):
        return False
    if any(each.kind != "added-filter" and MISTAKES[each.kind] != "wrong-table" for each in pair.departures):
        return False
    values = added.constants - {0.0, 1.0}
    return any(not _is_stated(each, pair) and not _is_among(each, pair.gold_mentioned) for each in values)


def _is_among(constant: Constant, mentioned: frozenset[str]) -> bool:
    words = words_of(str(constant.year) if isinstance(constant, datetime) else show(constant))
    return bool(words) and words <= mentioned


def _may_stand_in(added: Departure, pair: Pair) -> bool:
    """An id or a flag may well say what the question says in words. A value from nowhere in another column does not."""
    invented = [each for each in added.constants - {0.0, 1.0} if not _is_stated(each, pair)]
    return not invented or any(field.key for field in added.fields)


def _is_stated(constant: Constant, pair: Pair) -> bool:
    return pair.wording.states(float(constant.year) if isinstance(constant, datetime) else constant)


_drops_fraction = per_side(lambda side: bool(side.subject and truncating_divisions(side.subject)))
