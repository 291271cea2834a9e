"""Decides a prediction against one gold: aligns the results, weighs what differs, and says whether that is sure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rose.analysis.alignment import Alignment, ChangedCell
from rose.analysis.embedding import has_own_label
from rose.analysis.examination import Examination
from rose.analysis.presentation import is_formatted
from rose.judging.offline.faults import gold_doubts, mended_gold, own_fault, prediction_doubts, unchecked
from rose.judging.offline.forms import form_grounds
from rose.judging.offline.pair import Ground, Pair
from rose.judging.offline.reasoning import MISTAKES, in_order, logic_grounds
from rose.judging.verdict import GOLD_WRONG, CellChange, Difference, Mistake, Verdict

VERSION = 6  # in the judge's fingerprint: any change to what it decides or says needs a new one


class Assessment(NamedTuple):
    verdict: Verdict
    ground: str  # what the verdict rests on most, by which its probability is looked up


def assess(examination: Examination) -> list[Assessment]:
    """One for each gold that ran."""
    return [_assess(Pair(examination.case, examination.prediction, gold)) for gold in examination.golds]


def _assess(pair: Pair) -> Assessment:
    prediction, gold = pair.prediction, pair.gold
    # The canonical spelling leaves out the columns' titles, which may still be swapped.
    renamed = prediction.table.columns != gold.table.columns
    if prediction.canonical and prediction.canonical == gold.canonical and not (renamed and pair.alignment.swapped):
        return _concluded("same-query", "the prediction is the gold query", list(gold_doubts(gold)))
    if not prediction.table.rows and not gold.table.rows:
        return _both_empty(pair)
    alignment = pair.alignment
    if alignment.swapped:
        grounds = [Ground("swapped-names", alignment.swapped, "wrong-label", sure=True), *gold_doubts(gold)]
        assessment = _concluded("", "the values are the gold's", grounds)
    elif alignment.rows_agree or alignment.only_repeats or pair.answers.renamed:
        assessment = _concluded("same-answer", _agreement(pair), list(_agreeing(pair)))
    else:
        assessment = _differing(pair)
    if not assessment.verdict.score and (mended := _with_mended_gold(pair)):
        assessment = mended
    return assessment._replace(verdict=replace(assessment.verdict, difference=_difference(pair)))


def _concluded(name: str, finding: str, grounds: list[Ground]) -> Assessment:
    """The verdict on results that agree. It fails on the first ground that names a mistake."""
    if failures := [ground for ground in grounds if ground.mistake]:
        ground = max(failures, key=lambda ground: ground.sure)
        sure = ground.sure and not any(each.name in ("empty-gold", "gold-finding") for each in grounds)
        reason = _sentence(f"{finding}, but {'by luck: ' * (ground.by_luck and not ground.sure)}{ground.text}")
        return Assessment(Verdict(0, "offline", reason, sure=sure, mistake=ground.mistake), ground.name)
    reason = _sentence(finding) + _doubt(grounds)
    return Assessment(Verdict(1, "offline", reason, sure=not grounds), grounds[0].name if grounds else name)


def _agreeing(pair: Pair) -> Iterator[Ground]:
    yield from logic_grounds(pair)
    yield from form_grounds(pair)
    yield from gold_doubts(pair.gold)
    yield from prediction_doubts(pair)
    if weak := pair.alignment.weak:
        yield Ground("weak-match", weak)
    if pair.gold_is_zero:
        yield Ground("weak-match", "an answer of zero is easily matched by luck")
    yield from unchecked(pair.gold, "gold")
    yield from unchecked(pair.prediction, "prediction")


def _agreement(pair: Pair) -> str:
    if pair.answers.renamed:
        return "the answers name the same things"
    steps = [step.text for step in pair.alignment.steps]
    if pair.answers.tie:
        steps.append(f"which tied rows are kept ({pair.answers.tie.text})")
    if pair.alignment.only_repeats:
        steps.append("how often rows repeat")
    same = "the columns that both have are the same" if pair.alignment.missing_columns else "the answers are the same"
    listed = f"{', '.join(steps[:-1])} and {steps[-1]}" if len(steps) > 1 else "".join(steps)
    return f"{same}, apart from {listed}" if steps else same


def _both_empty(pair: Pair) -> Assessment:
    if not pair.ours or not pair.theirs:
        text = "the queries could not be compared, which proves nothing"
        return _concluded("", "both results are empty", [Ground("both-empty", text, "other")])
    grounds = [Ground("both-empty", each.text, MISTAKES[each.kind]) for each in in_order(pair.departures)]
    shown = [{output.value for output in reading.outputs} for reading in (pair.ours, pair.theirs)]
    if not shown[1] <= shown[0]:
        grounds.append(Ground("both-empty", "the queries show other columns", "missing-column"))
    finding = "both results are empty" + ("" if grounds else ", and the queries have the same logic")
    return _concluded("", finding, [*grounds, *gold_doubts(pair.gold)])


def _differing(pair: Pair) -> Assessment:
    alignment, departures = pair.alignment, in_order(pair.departures)
    doubts = [*gold_doubts(pair.gold), *_near_misses(pair), *unchecked(pair.gold, "gold")]
    mistake: Mistake = MISTAKES[departures[0].kind] if departures else _seen_mistake(alignment)
    reason = _sentence(alignment.first_difference)
    # One difference is a fact worth telling. Of several, naming any would be a guess at the cause.
    if len({each.text for each in departures}) == 1 and departures[0].kind != "other-column":
        reason += f" {_sentence(f'in the queries, {departures[0].text}')}"
    elif not departures and (fault := own_fault(pair.prediction)):
        reason, mistake = f"{reason} {_sentence(fault.text)}", fault.mistake or mistake
    verdict = Verdict(0, "offline", reason + _doubt(doubts), sure=not doubts, mistake=mistake)
    return Assessment(verdict, doubts[0].name if doubts else "other-answer")


def _near_misses(pair: Pair) -> Iterator[Ground]:
    """Differences between results that a reader of the question might accept."""
    alignment = pair.alignment
    if alignment.skipped:
        yield Ground("skipped-step", alignment.skipped)
    if any(each.kind == "gold-repeats" for each in pair.departures):
        yield Ground("gold-finding", "the gold's join may repeat the rows that it measures")
    if pair.answers.ties_sought:
        yield from unchecked(pair.gold, "gold", ties=True)
        yield from unchecked(pair.prediction, "prediction", ties=True)
    if alignment.only_zero_rows_missing:
        yield Ground("zero-rows", "the question may not ask for the rows of zero or NULL that are missing")
    outputs = (*pair.ours.outputs, *pair.theirs.outputs) if pair.ours and pair.theirs else ()
    enough = len(pair.prediction.table.rows) >= len(pair.gold.table.rows)
    if enough and not pair.departures and any(map(is_formatted, outputs)) and _differs_in_text(alignment):
        yield Ground("unread-format", "the queries have the same logic, and may differ only in a format")
    elif any(_is_worded(cell) for cell in alignment.changed):
        yield Ground("unread-format", "the prediction gives words where the gold has a number")
    only_more = alignment.extra_rows and not alignment.missing_count and not alignment.changed_count
    if only_more and all(has_own_label(pair.prediction, row) for row in alignment.extra_rows):
        yield Ground("own-rows", "the further rows have the query's own labels, and may only add to the answer")
    if _differs_in_own_labels(pair):
        yield Ground("own-rows", "the rows differ only in labels that each query makes up, which may mean the same")


def _differs_in_own_labels(pair: Pair) -> bool:
    found = pair.alignment
    sides = (pair.prediction, found.extra_rows), (pair.gold, found.missing_rows)
    if found.changed_count or not 0 < found.extra_count == found.missing_count == len(found.missing_rows):
        return False
    ours, theirs = (
        [{cell for cell in row if not has_own_label(side, (cell,))} for row in rows] for side, rows in sides
    )
    is_labelled = all(has_own_label(side, row) for side, rows in sides for row in rows)
    return is_labelled and all(rest and any(rest <= other for other in ours) for rest in theirs)


def _is_worded(cell: ChangedCell) -> bool:
    return isinstance(cell.gold, int | float) and isinstance(cell.predicted, str) and cell.predicted.count(" ") > 2


def _differs_in_text(alignment: Alignment) -> bool:
    return all(isinstance(cell.gold, str) or isinstance(cell.predicted, str) for cell in alignment.changed)


def _seen_mistake(alignment: Alignment) -> Mistake:
    """For queries whose logic shows no difference."""
    if alignment.changed_count:
        return "other" if _differs_in_text(alignment) else "wrong-measure"
    return "missing-column" if alignment.missing_columns else "other"


def _with_mended_gold(pair: Pair) -> Assessment | None:
    if not (fact := mended_gold(pair)) or any(each.kind in ("no-table", "other-tables") for each in pair.departures):
        return None
    reason = _sentence(f"the result is the gold's once the gold is mended: {fact.text}")
    return Assessment(Verdict(1, "offline", reason, (GOLD_WRONG,), sure=False), "mended-gold")


def _difference(pair: Pair) -> Difference:
    found = pair.alignment
    return Difference(
        columns=found.columns,
        steps=tuple(step.text for step in found.steps),
        missing_columns=tuple(pair.gold.table.columns[index] for index in found.missing_columns),
        missing_rows=found.missing_rows,
        extra_rows=found.extra_rows,
        missing_count=found.missing_count,
        extra_count=found.extra_count,
        changed_count=found.changed_count,
        changed=tuple(CellChange(cell.key, cell.column, cell.gold, cell.predicted) for cell in found.changed),
    )


def _doubt(grounds: list[Ground]) -> str:
    return f" Not sure: {grounds[0].text}." if grounds else ""


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
