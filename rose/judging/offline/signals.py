"""The model's inputs. Each is present or absent, can only push one way, and comes with its own words."""

from collections.abc import Iterator

from rose.analysis.likeness import is_blank, surplus_rows
from rose.analysis.preview import show_rows
from rose.analysis.side import Side
from rose.judging.offline.pair import Pair, Queries
from rose.judging.offline.relations import ResultRelation
from rose.phrases import counted

Signal = tuple[str, str]  # a name, and what was seen

FOR, AGAINST, EITHER = 1, -1, 0
_FAULTS = ("dropped_value", "invented_value", "moved_value", "unread_column", "stray_join", "absent_text", "misranked")
_CONTRASTS = (
    "ignored_filter",
    "other_operator",
    "other_tables",
    "other_aggregate",
    "other_ranking",
    "repeats_counted",
    "own_limit",
)
_GOLD_FAULTS = ("unread_column", "stray_join", "misranked")
_RELATIONS = ("extra_columns", "fewer_columns", "repeats", "tie", "reworded", "zero_rows", "id_or_name")

# Results that agree start high and can only lose. Results that differ start low, and gain only by a fault of the gold.
SIGNS: dict[str, int] = {
    "agree": EITHER,
    **{f"agree.{name}": AGAINST for name in (*_RELATIONS, *_FAULTS, *_CONTRASTS)},
    "differ": EITHER,
    **{f"differ.{name}": AGAINST for name in (*_FAULTS, *_CONTRASTS, "blank", "other_shape", "more_rows")},
    **{f"differ.gold_{name}": FOR for name in _GOLD_FAULTS},
}


def agreeing(pair: Pair, relation: ResultRelation) -> dict[str, str]:
    signals = list(_of_prediction(pair))
    if relation.name in _RELATIONS:
        signals.append((relation.name, relation.text))
    return {"agree": relation.text} | {f"agree.{name}": text for name, text in signals}


def differing(pair: Pair) -> dict[str, str]:
    ours, theirs = pair.prediction.table, pair.gold.table
    signals = [*_of_prediction(pair), *_of_shapes(pair), *((f"gold_{name}", text) for name, text in _of_gold(pair))]
    by_cells = _is_short(pair.prediction) and _is_short(pair.gold)
    shown = [_summary(side, by_cells) for side in (pair.prediction, pair.gold)]
    text = f"the result ({shown[0]}) differs from the gold's ({shown[1]})"
    if is_blank(ours) and not is_blank(theirs):
        signals.append(("blank", "the prediction finds nothing"))
    return {"differ": text} | {f"differ.{name}": text for name, text in signals}


def _is_short(side: Side) -> bool:
    return len(side.table.rows) == 1 and len(side.table.columns) < 4


def _summary(side: Side, by_cells: bool) -> str:
    """Beside a count of rows, a bare number would read as another count."""
    rows = side.table.rows
    if by_cells:
        return show_rows(rows)
    return counted(len(rows), "row") + (f": {show_rows(rows)}" if _is_short(side) else "")


def _of_prediction(pair: Pair) -> Iterator[Signal]:
    yield from _faults(pair, pair.prediction, pair.gold, "the prediction")
    if pair.queries:
        yield from _contrasts(pair.queries)


def _of_gold(pair: Pair) -> Iterator[Signal]:
    """Doubts about the gold count only for a prediction that keeps all its tests and shows no fault of its own."""
    if not (queries := pair.queries) or is_blank(pair.prediction.table) or any(_of_prediction(pair)):
        return
    ours, theirs = queries.ours, queries.theirs
    if not {condition.value for condition in theirs.conditions} <= ours.values or ours.limit != theirs.limit:
        return
    yield from (signal for signal in _faults(pair, pair.gold, pair.prediction, "the gold") if signal[0] in _GOLD_FAULTS)


def _faults(pair: Pair, side: Side, other: Side, who: str) -> Iterator[Signal]:
    shared = {fact.text for fact in other.facts}
    for fact in side.facts:
        if fact.worth_telling and fact.text not in shared:
            if fact.kind in ("absent-literal", "quoted-text"):
                yield "absent_text", f"in {who}, {fact.text}"
            elif fact.kind in ("null-first", "text-numbers", "counts-everything"):
                yield "misranked", f"in {who}, {fact.text}"
    if not (q := pair.queries):
        return
    own, others = (q.ours, q.theirs) if side is pair.prediction else (q.theirs, q.ours)
    faults = q.our_faults if side is pair.prediction else q.their_faults
    if faults.dropped:
        yield "dropped_value", f"{who} does not test {faults.dropped[0]}, whose value the question or hint states"
    if faults.invented:
        yield "invented_value", f"{who} tests {faults.invented[0]}, whose value is not in the question or hint"
    if faults.moved:
        yield "moved_value", f"{who} tests {faults.moved[0]}, a value that the other query seeks in another column"
    if faults.unread:
        yield "unread_column", f"{who} never reads {faults.unread[0]}, which the hint names"
    if stray := sorted(map(sorted, own.stray_joins - others.joins)):
        yield "stray_join", f"{who} joins {' to '.join(stray[0])}, against the declared keys"


def _contrasts(queries: Queries) -> Iterator[Signal]:
    ours, theirs = queries.ours, queries.theirs
    ignored = [c for c in queries.our_faults.dropped if c.column and c.column not in ours.columns]
    if ignored and ours.conditions <= theirs.conditions:
        yield "ignored_filter", f"nothing in the prediction stands for the filter on {ignored[0].column}"
    if turned := queries.our_faults.turned:
        yield "other_operator", f"the prediction tests {turned[0]}, where the gold compares the same value otherwise"
    if (own := ours.tables - theirs.tables) and (other := theirs.tables - ours.tables):
        yield "other_tables", f"the prediction reads {min(own)} where the gold reads {min(other)}"
    mine, golds = ({output.aggregate for output in query.outputs} - {""} for query in (ours, theirs))
    if golds and not mine and not ours.aggregates:
        yield "other_aggregate", f"the gold takes a {min(golds).upper()} and the prediction does not"
    elif mine and golds and _family(ours.aggregates).isdisjoint(_family(theirs.aggregates)):
        yield "other_aggregate", f"the prediction takes {min(mine).upper()} where the gold takes {min(golds).upper()}"
    if ours.extreme and theirs.extreme and (ours.limit or theirs.limit):
        own, other = ours.ranks_by - ours.keys, theirs.ranks_by - theirs.keys
        if ours.extreme != theirs.extreme:
            yield "other_ranking", "the prediction ranks in the opposite direction to the gold"
        elif own and other and own.isdisjoint(other):
            yield "other_ranking", f"the prediction ranks by {min(own)} and the gold by {min(other)}"
    if theirs.counts_distinct and not ours.counts_distinct and "count" in mine:
        yield "repeats_counted", "the gold counts distinct values and the prediction counts rows"
    if ours.limit and ours.limit != theirs.limit and (theirs.limit or not theirs.extreme):
        yield "own_limit", f"the prediction has a LIMIT {ours.limit} that the gold does not"


def _family(aggregates: set[str]) -> set[str]:
    """An average may be written out as a sum and a count."""
    return aggregates | ({"avg"} if {"sum", "count"} <= aggregates else set())


def _of_shapes(pair: Pair) -> Iterator[Signal]:
    ours, theirs = pair.prediction.table, pair.gold.table
    if len(ours.columns) < len(theirs.columns):
        yield "other_shape", "it has fewer columns"
    elif ours.rows and theirs.rows and _has_text(pair.gold) != _has_text(pair.prediction):
        yield "other_shape", "one holds text and the other only numbers"
    if len(ours.rows) > len(theirs.rows) and (surplus := surplus_rows(pair.prediction, pair.gold)):
        yield "more_rows", f"it has {counted(len(surplus), 'row')} on top of the gold's"


def _has_text(side: Side) -> bool:
    return any(isinstance(cell, str) for row in side.table.rows[:20] for cell in row)
