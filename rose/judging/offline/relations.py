"""How the prediction's result relates to the gold's: the first relation that holds."""

from dataclasses import dataclass

from rose.evidence.departures import is_asked_for
from rose.evidence.examination import sorts
from rose.evidence.likeness import (
    Shared,
    is_percentage_of,
    is_rounded,
    same_text,
    shared_but_for_repeats,
    shared_columns,
    surplus_rows,
)
from rose.evidence.naming import id_against_name
from rose.evidence.outline import Output, outline_of
from rose.evidence.preview import counted
from rose.evidence.ties import follows_order, tie_between
from rose.judging.offline.pair import Pair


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
    if "order" in pair.wording.cues and sorts(pair.gold) and not follows_order(pair.prediction, pair.gold, shared):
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
    asked = [output for output in omitted if is_asked_for(output, gold, pair.wording)]
    if not asked and len(kept) == 1 and pair.wording.several_requests:
        asked = omitted
    if not asked and not any(output.is_key or is_asked_for(output, gold, pair.wording) for output in kept):
        asked = [output for output in omitted if output.is_name or 0 not in positions]
    if asked:
        return Relation("omits_column", f"the result lacks {_listed(asked)}, which the question asks for", breach=True)
    text = f"the result is the gold's without {_listed(omitted)}, which the question does not seem to ask for"
    return Relation("fewer_columns", text)


def _tied(pair: Pair) -> Relation | None:
    tie = tie_between(pair.prediction, pair.gold)
    return tie and Relation("tie", f"the results differ only among tied rows ({tie.text})")


def _repeated(pair: Pair) -> Relation | None:
    outlines = [outline for side in (pair.prediction, pair.gold) if (outline := outline_of(side))]
    # Repeats matter in a count, and under a limit they take the place of other rows.
    if any(o.limit not in ("", "1") or (o.outputs and all(c.aggregate for c in o.outputs)) for o in outlines):
        return None
    if not (shared := shared_but_for_repeats(pair.prediction, pair.gold)):
        return None
    if "distinct" in pair.wording.cues and len(set(pair.prediction.table.rows)) < len(pair.prediction.table.rows):
        if len(pair.prediction.table.rows) > len(pair.gold.table.rows):
            return Relation("not_distinct", "the question asks for distinct values, and rows repeat", breach=True)
    return _by_columns(pair, shared)


def _reworded(pair: Pair) -> Relation | None:
    ours, theirs, cues = pair.prediction.table, pair.gold.table, pair.wording.cues
    ours_rounded, theirs_rounded = (not (o := outline_of(side)) or o.rounds for side in (pair.prediction, pair.gold))
    if (theirs_rounded and is_rounded(theirs, ours)) or (ours_rounded and is_rounded(ours, theirs)):
        if "decimals" in cues and theirs_rounded:
            return Relation("not_rounded", "the result is not rounded as the question asks", breach=True)
        relation = Relation("reworded", "the result is the gold's but for rounding")
    elif same_text(ours, theirs):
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
    for larger, smaller, outline in (
        (pair.prediction, pair.gold, queries.ours),
        (pair.gold, pair.prediction, queries.theirs),
    ):
        if not (surplus := surplus_rows(larger, smaller)):
            continue
        if all(cell is None for row in surplus for cell in row) and not queries.theirs.logic["is"]:
            return Relation("repeats", "the results differ only in rows that hold nothing but NULL")
        if larger is pair.prediction and outline.outer_join and not queries.theirs.logic["is"]:
            if any(all(not cell for cell in column) for column in zip(*surplus, strict=True)):
                text = (
                    f"the result is the gold's plus {counted(len(surplus), 'row')} of zero or NULL from an outer join"
                )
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
    if "order" not in pair.wording.cues or not sorts(pair.gold) or len(pair.gold.table.rows) < 2:
        return True
    q = pair.queries
    return q is not None and (q.ours.extremes, q.ours.ranks_by) == (q.theirs.extremes, q.theirs.ranks_by)


def _listed(outputs: list[Output]) -> str:
    return " and ".join(map(str, outputs[:3]))
