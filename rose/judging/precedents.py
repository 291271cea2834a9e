"""Finds the rulings that bear on a prediction: those on the same query, and those on a query with the same answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from rose.analysis.answers import compare_answers
from rose.analysis.comparison import same_rows
from rose.analysis.examination import Examination, sorts
from rose.analysis.side import Side
from rose.formats.rulings import Ruling
from rose.judging.offline import OfflineJudge

MOST_COMPARED = 50  # ruled queries that are run for one question


@dataclass(frozen=True, slots=True)
class Vote:
    """A ruling on another query that gives the prediction's answer."""

    ruling: Ruling
    decides: bool  # otherwise it may be about the other query's logic, and can only raise a doubt
    settles: bool  # whether it can make a verdict sure


@dataclass(frozen=True, slots=True)
class Precedents:
    binding: Ruling | None = None
    contested: bool = False  # a model has given the same query both verdicts
    votes: tuple[Vote, ...] = ()
    reads_clock: bool = False


def find_precedents(
    examination: Examination, ruled: Sequence[tuple[Ruling, Side]], judge: OfflineJudge, *, models_vote: bool
) -> Precedents:
    """For a prediction that ran. People outrank models, and a person's later ruling outranks an earlier one."""
    prediction = examination.prediction
    same = [ruling for ruling, side in ruled if _is_same_query(prediction, side)]
    if people := [ruling for ruling in same if not ruling.by_model]:
        return Precedents(people[-1])
    passes, fails = ([ruling for ruling in same if ruling.score == score] for score in (1, 0))
    if len(passes) != len(fails):
        return Precedents(max(passes, fails, key=len)[-1], contested=bool(passes and fails))
    # Each query votes once, with its weightiest ruling.
    ranked = sorted(ruled, key=lambda pair: not pair[0].by_model)
    newest = {side.canonical: (ruling, side) for ruling, side in ranked if models_vote or not ruling.by_model}
    others = [pair for spelling, pair in newest.items() if spelling != prediction.canonical]
    others = sorted(others, key=lambda pair: not pair[0].by_model)[-MOST_COMPARED:]
    votes = list(_votes(examination, [(ruling, side) for ruling, side in others if not side.failure], judge))
    return Precedents(
        contested=bool(same),
        votes=tuple([vote for vote in votes if not vote.ruling.by_model] or votes),
        reads_clock=any(side.execution.reads_clock for _, side in others),
    )


def _is_same_query(prediction: Side, other: Side) -> bool:
    if not prediction.query or not other.query or prediction.canonical != other.canonical:
        return False
    if prediction.query.text == other.query.text:
        return True
    # The canonical spelling drops aliases, but names that have changed places make another answer.
    written = other.tree.named_selects if isinstance(other.tree, exp.Query) else ()  # where it has no recorded rows
    ours, theirs = prediction.table.columns, written if other.failure else other.table.columns
    return not any(name != own and name in ours for name, own in zip(theirs, ours, strict=False))


def _votes(examination: Examination, ruled: list[tuple[Ruling, Side]], judge: OfflineJudge) -> Iterator[Vote]:
    case, now, prediction, golds = examination.case, examination.now, examination.prediction, list(examination.golds)
    spellings = {gold.canonical for gold in golds} - {None}
    if not ruled or case.writes or prediction.canonical in spellings:
        return
    is_golds = any(_carries(prediction, gold) for gold in golds)

    def rating(side: Side, against: list[Side]) -> tuple[int, bool]:
        verdict = judge.decide(Examination.of(case, now, side, against))
        return verdict.score, verdict.sure

    for ruling, side in ruled:
        if ruling.score:  # a passed query stands as one more gold
            passes, sure = rating(prediction, [side]) if _carries(prediction, side) else (0, False)
            if passes:
                yield Vote(ruling, decides=sure or not is_golds, settles=sure)
        elif _is_same_result(prediction, side):  # with no leniency, since the difference may be what was mended
            if not is_golds or side.canonical in spellings:
                yield Vote(ruling, decides=True, settles=not is_golds and any(map(any, side.table.rows)))
            elif rating(prediction, [side]) == (1, True):  # the same logic, so it shares whatever was wrong
                yield Vote(ruling, decides=True, settles=False)
            elif rating(side, golds) == rating(prediction, golds):
                # The other query may have been right by luck, but the judge cannot tell it from this one.
                yield Vote(ruling, decides=False, settles=False)


def _carries(prediction: Side, other: Side) -> bool:
    """Whether the prediction's result holds all that the other's does."""
    return _is_same_result(prediction, other) or compare_answers(prediction, other).alignment.same


def _is_same_result(one: Side, other: Side) -> bool:
    if not one.table.rows and not other.table.rows:
        return len(one.table.columns) == len(other.table.columns)
    match = same_rows(one.table, other.table)
    return match is not None and (match.same_order or not (sorts(one) or sorts(other)))
