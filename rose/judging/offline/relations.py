"""How the prediction's result relates to the gold's: the first relation that holds."""

from dataclasses import dataclass

from rose.evidence.comparison import same_rows
from rose.evidence.departures import is_asked_for
from rose.evidence.likeness import (
    Shared,
    is_percentage_of,
    is_rounded,
    same_text,
    shared_but_for_repeats,
    shared_columns,
    surplus_rows,
    with_numbers,
)
from rose.evidence.naming import id_against_name
from rose.evidence.outline import Condition, Outline, Output, outline_of
from rose.evidence.ties import breaks_tie, follows_order, tie_between
from rose.judging.offline.pair import Pair
from rose.phrases import counted
from rose.sql.schema import fold


@dataclass(frozen=True, slots=True)
class Relation:
    """The results say the same, in the way that `name` tells, unless it is a `breach` of the question."""

    name: str
    text: str
    breach: bool = False


def relate(pair: Pair) -> Relation | None:
    """None if the results simply differ."""
    if shared := shared_columns(pair.prediction.table, pair.gold.table):
        return _by_columns(pair, shared)
    return _tied(pair) or _repeated(pair) or _reworded(pair) or _padded(pair) or _renamed(pair)


def _by_columns(pair: Pair, shared: Shared) -> Relation:
    in_order = _sorted_alike(pair) if shared.repeats_differ else not pair.order_matters
    if not in_order and not follows_order(pair.prediction, pair.gold, shared):
        return Relation("wrong_order", "the rows are the gold's, but not in the order asked for", breach=True)
    extra = len(pair.prediction.table.columns) - len(pair.gold.table.columns)
    if extra < 0:
        return _narrower(pair, shared)
    if shared.repeats_differ:
        return Relation("repeats", "the result has the gold's rows, and differs only in how often they repeat")
    if extra:
        return Relation("extra_columns", f"the result is the gold's with {counted(extra, 'more column')}")
    return Relation("same_rows", "the result is the same as the gold's")


def _narrower(pair: Pair, shared: Shared) -> Relation:
    gold = outline_of(pair.gold)
    if not gold or not gold.outputs:
        return Relation("omits_column", "the result lacks some of the gold's columns", breach=True)
    positions = {theirs for _, theirs in shared.pairs}
    kept = [output for index, output in enumerate(gold.outputs) if index in positions]
    omitted = [output for index, output in enumerate(gold.outputs) if index not in positions]
    # A column that a filter pins to one value only repeats the question.
    telling = [
        output for index, output in enumerate(gold.outputs) if index not in positions and not _pinned(pair, gold, index)
    ]
    asked = [output for output in telling if is_asked_for(output, gold, pair.wording)]
    if not asked and len(kept) < pair.wording.requests:
        asked = telling
    if not asked and not any(output.is_key or is_asked_for(output, gold, pair.wording) for output in kept):
        asked = [output for output in telling if output.is_name or 0 not in positions]
    if asked:
        return Relation("omits_column", f"the result lacks {_listed(asked)}, which the question asks for", breach=True)
    text = f"the result is the gold's without {_listed(omitted)}, which the question does not seem to ask for"
    return Relation("fewer_columns", text)


def _pinned(pair: Pair, gold: Outline, index: int) -> bool:
    output, rows = gold.outputs[index], pair.gold.table.rows
    if not output.plain:
        return False
    condition = Condition(fold(output.sources[0].column.name), "=", str(rows[0][index]).lower())
    return condition in gold.conditions and all(row[index] == rows[0][index] for row in rows)


def _tied(pair: Pair) -> Relation | None:
    if tie := tie_between(pair.prediction, pair.gold):
        return Relation("tie", f"the results differ only among tied rows ({tie.text})")
    if breaks_tie(pair.prediction, pair.gold) or breaks_tie(pair.gold, pair.prediction):
        return Relation("tie", "the results differ only in which of the tied rows they keep")
    return None


def _repeated(pair: Pair) -> Relation | None:
    outlines = [outline for side in (pair.prediction, pair.gold) if (outline := outline_of(side))]
    # Repeats matter in a count, and under a limit they take the place of other rows.
    if any(o.limit not in ("", "1") or (o.outputs and all(c.aggregate for c in o.outputs)) for o in outlines):
        return None
    if not (shared := shared_but_for_repeats(pair.prediction, pair.gold)):
        return None
    rows = pair.prediction.table.rows
    if "distinct" in pair.wording.cues and len(rows) > max(len(set(rows)), len(pair.gold.table.rows)):
        return Relation("not_distinct", "the question asks for distinct values, and rows repeat", breach=True)
    return _by_columns(pair, shared)


def _reworded(pair: Pair) -> Relation | None:
    if len(pair.prediction.table.rows) != len(pair.gold.table.rows) and "distinct" in pair.wording.cues:
        return None
    ours, theirs, cues = with_numbers(pair.prediction.table), with_numbers(pair.gold.table), pair.wording.cues
    ours_rounded, theirs_rounded = (not (o := outline_of(side)) or o.rounds for side in (pair.prediction, pair.gold))
    if (ours is not pair.prediction.table or theirs is not pair.gold.table) and same_rows(ours, theirs):
        relation = Relation("reworded", "the result has the gold's numbers, formatted another way")
    elif (theirs_rounded and is_rounded(theirs, ours)) or (ours_rounded and is_rounded(ours, theirs)):
        if "decimals" in cues and theirs_rounded:
            return Relation("not_rounded", "the result is not rounded as the question asks", breach=True)
        relation = Relation("reworded", "the result is the gold's but for rounding")
    elif same_text(pair.prediction.table, pair.gold.table):
        relation = Relation("reworded", "the result is the gold's, with columns joined or split")
    elif "percent" in cues and is_percentage_of(theirs, ours):
        return Relation("not_percent", "the result is a fraction, and the question asks for a percentage", breach=True)
    elif "percent" in cues and is_percentage_of(ours, theirs):
        relation = Relation("reworded", "the result is the percentage asked for, where the gold gives a fraction")
    else:
        return None
    return relation if _sorted_alike(pair) else None


def _padded(pair: Pair) -> Relation | None:
    """Rows of zero or NULL that only one side lists."""
    if not (queries := pair.queries) or not _sorted_alike(pair):
        return None
    if queries.ours.conditions != queries.theirs.conditions or queries.ours.limit != queries.theirs.limit:
        return None
    if queries.theirs.parts["is"]:  # the gold deals with NULL on purpose
        return None
    for larger, smaller in ((pair.prediction, pair.gold), (pair.gold, pair.prediction)):
        if not (surplus := surplus_rows(larger, smaller)):
            continue
        if all(cell is None for row in surplus for cell in row):
            return Relation("repeats", "the results differ only in rows that hold nothing but NULL")
        padding = any(not any(column) for column in zip(*surplus, strict=True))
        if padding and larger is pair.prediction and queries.ours.outer_join:
            text = f"the result is the gold's plus {counted(len(surplus), 'row')} of zero or NULL from an outer join"
            return Relation("zero_rows", text)
    return None


def _renamed(pair: Pair) -> Relation | None:
    if not _sorted_alike(pair) or not (columns := id_against_name(pair.prediction, pair.gold)):
        return None
    ours, theirs = columns
    text = f"the result shows the gold's rows by {_listed(ours)} instead of {_listed(theirs)}"
    sources = [source for output in theirs for source in output.sources]
    if any(pair.wording.names(source.column.name, _table_words(source.column.name)) for source in sources):
        return Relation("other_column", f"{text}, which the question asks for", breach=True)
    return Relation("id_or_name", text)


def _table_words(column: str) -> str:
    """What precedes "id" or "name" in a column's name, which a question uses for the thing itself."""
    return column.lower().removesuffix("id").removesuffix("name")


def _sorted_alike(pair: Pair) -> bool:
    """Where rows cannot be lined up, an order that is asked for is checked on the queries."""
    if not pair.order_matters:
        return True
    q = pair.queries
    return q is not None and q.ours.extreme == q.theirs.extreme and q.ours.ranks_by >= q.theirs.ranks_by


def _listed(outputs: list[Output]) -> str:
    return " and ".join(map(str, outputs[:3]))
