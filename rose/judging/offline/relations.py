"""How the prediction's result relates to the gold's: the first relation that holds."""

from dataclasses import dataclass

from rose.analysis.comparison import same_rows
from rose.analysis.departures import is_asked_for
from rose.analysis.likeness import (
    Shared,
    is_percentage_of,
    is_rounded,
    same_text,
    shared_but_for_repeats,
    shared_columns,
    surplus_rows,
    with_numbers,
)
from rose.analysis.naming import id_against_name
from rose.analysis.outline import Condition, Outline, Output, outline_of
from rose.analysis.ties import breaks_tie, follows_order, tie_between
from rose.judging.offline.pair import Pair
from rose.phrases import counted
from rose.sql.schema import fold


@dataclass(frozen=True, slots=True)
class ResultRelation:
    """The results say the same, in the way that `name` tells, unless it is a `breach` of the question."""

    name: str
    text: str
    breach: bool = False


def relate(pair: Pair) -> ResultRelation | None:
    """None if the results simply differ."""
    if shared := shared_columns(pair.prediction.table, pair.gold.table):
        return _by_columns(pair, shared)
    return _tied(pair) or _repeated(pair) or _reworded(pair) or _padded(pair) or _renamed(pair)


def _by_columns(pair: Pair, shared: Shared) -> ResultRelation:
    in_order = _sorted_alike(pair) if shared.repeats_differ else not pair.order_matters
    if not in_order and not follows_order(pair.prediction, pair.gold, shared):
        return ResultRelation("wrong_order", "the rows are the gold's, but not in the order asked for", breach=True)
    extra = len(pair.prediction.table.columns) - len(pair.gold.table.columns)
    if extra < 0:
        return _narrower(pair, shared)
    if shared.repeats_differ:
        return ResultRelation("repeats", "the result has the gold's rows, and differs only in how often they repeat")
    if extra:
        return ResultRelation("extra_columns", f"the result is the gold's with {counted(extra, 'more column')}")
    return ResultRelation("same_rows", "the result is the same as the gold's")


def _narrower(pair: Pair, shared: Shared) -> ResultRelation:
    gold = outline_of(pair.gold)
    if not gold or not gold.outputs:
        return ResultRelation("omits_column", "the result lacks some of the gold's columns", breach=True)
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
        return ResultRelation(
            "omits_column", f"the result lacks {_listed(asked)}, which the question asks for", breach=True
        )
    text = f"the result is the gold's without {_listed(omitted)}, which the question does not seem to ask for"
    return ResultRelation("fewer_columns", text)


def _pinned(pair: Pair, gold: Outline, index: int) -> bool:
    output, rows = gold.outputs[index], pair.gold.table.rows
    if not output.plain:
        return False
    condition = Condition(fold(output.sources[0].column.name), "=", str(rows[0][index]).lower())
    return condition in gold.conditions and all(row[index] == rows[0][index] for row in rows)


def _tied(pair: Pair) -> ResultRelation | None:
    if tie := tie_between(pair.prediction, pair.gold):
        return ResultRelation("tie", f"the results differ only among tied rows ({tie.text})")
    if breaks_tie(pair.prediction, pair.gold) or breaks_tie(pair.gold, pair.prediction):
        return ResultRelation("tie", "the results differ only in which of the tied rows they keep")
    return None


def _repeated(pair: Pair) -> ResultRelation | None:
    outlines = [outline for side in (pair.prediction, pair.gold) if (outline := outline_of(side))]
    # Repeats matter in a count, and under a limit they take the place of other rows.
    if any(o.limit not in ("", "1") or (o.outputs and all(c.aggregate for c in o.outputs)) for o in outlines):
        return None
    if not (shared := shared_but_for_repeats(pair.prediction, pair.gold)):
        return None
    rows = pair.prediction.table.rows
    if "distinct" in pair.wording.cues and len(rows) > max(len(set(rows)), len(pair.gold.table.rows)):
        return ResultRelation("not_distinct", "the question asks for distinct values, and rows repeat", breach=True)
    return _by_columns(pair, shared)


def _reworded(pair: Pair) -> ResultRelation | None:
    if len(pair.prediction.table.rows) != len(pair.gold.table.rows) and "distinct" in pair.wording.cues:
        return None
    ours, theirs, cues = with_numbers(pair.prediction.table), with_numbers(pair.gold.table), pair.wording.cues
    ours_rounded, theirs_rounded = (not (o := outline_of(side)) or o.rounds for side in (pair.prediction, pair.gold))
    if (ours is not pair.prediction.table or theirs is not pair.gold.table) and same_rows(ours, theirs):
        relation = ResultRelation("reworded", "the result has the gold's numbers, formatted another way")
    elif (theirs_rounded and is_rounded(theirs, ours)) or (ours_rounded and is_rounded(ours, theirs)):
        if "decimals" in cues and theirs_rounded:
            return ResultRelation("not_rounded", "the result is not rounded as the question asks", breach=True)
        relation = ResultRelation("reworded", "the result is the gold's but for rounding")
    elif same_text(pair.prediction.table, pair.gold.table):
        relation = ResultRelation("reworded", "the result is the gold's, with columns joined or split")
    elif "percent" in cues and is_percentage_of(theirs, ours):
        return ResultRelation(
            "not_percent", "the result is a fraction, and the question asks for a percentage", breach=True
        )
    elif "percent" in cues and is_percentage_of(ours, theirs):
        relation = ResultRelation("reworded", "the result is the percentage asked for, where the gold gives a fraction")
    else:
        return None
    return relation if _sorted_alike(pair) else None


def _padded(pair: Pair) -> ResultRelation | None:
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
            return ResultRelation("repeats", "the results differ only in rows that hold nothing but NULL")
        padding = any(not any(column) for column in zip(*surplus, strict=True))
        if padding and larger is pair.prediction and queries.ours.outer_join:
            text = f"the result is the gold's plus {counted(len(surplus), 'row')} of zero or NULL from an outer join"
            return ResultRelation("zero_rows", text)
    return None


def _renamed(pair: Pair) -> ResultRelation | None:
    if not _sorted_alike(pair) or not (columns := id_against_name(pair.prediction, pair.gold)):
        return None
    ours, theirs = columns
    text = f"the result shows the gold's rows by {_listed(ours)} instead of {_listed(theirs)}"
    sources = [source for output in theirs for source in output.sources]
    if any(pair.wording.names(source.column.name, _table_words(source.column.name)) for source in sources):
        return ResultRelation("other_column", f"{text}, which the question asks for", breach=True)
    return ResultRelation("id_or_name", text)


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
