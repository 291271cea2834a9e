"""Weighs how a prediction presents the gold's answer: its order, its formats and its choice of columns.

Whether a form was asked for can be told only from the question. So where the gold takes trouble over a form and
the prediction has another, the verdict is unsure in any language, and English cues only settle the score.
"""

import re
from collections.abc import Iterator

from rose.analysis.alignment import ELSE, Adjustment
from rose.analysis.examination import sorts
from rose.analysis.logic import Output, Reading, same_sort_key
from rose.analysis.naming import is_name
from rose.analysis.presentation import is_formatted, shown
from rose.analysis.question import Wording, stems
from rose.analysis.ties import breaks_ties, follows_order, in_same_order
from rose.judging.offline.pair import Ground, Pair

_DATE_PATTERN = re.compile(r"\b(yyyy|aaaa|jjjj)[-/.]mm\b|\bmm[-/.](yyyy|aaaa|jjjj|dd)\b")
_WHICH = re.compile(r"(^|[.,] )(in |on |at |for |to |from )?(which|who|whose|where|when|name)\b")


def form_grounds(pair: Pair) -> Iterator[Ground]:
    if pair.answers.renamed:
        yield _renamed(pair, *pair.answers.renamed)
        return
    if pair.alignment.missing_columns:
        yield _omitted(pair)
    if pair.alignment.only_repeats:
        yield _repeats(pair)
    if pair.answers.tie and (len(pair.prediction.table.rows) < len(pair.gold.table.rows) or breaks_ties(pair.gold)):
        asked = "ties" in pair.wording.cues and len(pair.prediction.table.rows) < len(pair.gold.table.rows)
        text = "the question speaks of ties" if asked else "the question may say which of the tied rows to keep"
        yield Ground("tie", text, "wrong-ranking" if asked else None)
    if any(step.kind == "embedded" for step in pair.alignment.steps):
        yield Ground("embedded", "only a reader can tell whether the prediction gives this as its answer")
    yield from _order(pair)
    yield from filter(None, (_format(pair, step) for step in pair.alignment.steps))


def _order(pair: Pair) -> Iterator[Ground]:
    if not sorts(pair.gold) or len(pair.gold.table.rows) < 2 or pair.reshaped:
        return
    ours, theirs = (reading.order if reading else None for reading in (pair.ours, pair.theirs))
    asked = pair.wording.wants_order({field.name for field in theirs.key.all_fields} if theirs else set())
    asked &= "english" in pair.wording.cues
    same_key = bool(pair.ours and pair.theirs and same_sort_key(pair.ours, pair.theirs))
    alike = bool(ours and theirs and same_key and ours.descending == theirs.descending)
    if pair.answers.tie or pair.alignment.only_repeats:
        follows: bool | None = alike
    else:
        follows = in_same_order(pair.alignment) or follows_order(pair.alignment, pair.gold)
    if ours and theirs and same_key and not alike:
        text = f"the gold sorts by {theirs}, and the prediction the other way round"
        yield Ground("reversed-order", text, "wrong-ranking" if asked or "english" not in pair.wording.cues else None)
    elif not follows:
        by = f" (by {theirs})" if theirs else ""
        fails = asked and follows is not None
        yield Ground("other-order", f"the rows are not in the gold's order{by}", "wrong-ranking" if fails else None)
    elif asked and pair.ours and not alike:
        how = f"sorts by {ours}" if ours else "does not sort"
        yield Ground("order-by-luck", f"the gold sorts by {theirs}, and the prediction {how}")
    elif asked and breaks_ties(pair.gold) and not pair.answers.tie and not in_same_order(pair.alignment):
        yield Ground("other-order", "rows that tie are not in the gold's order")


def _format(pair: Pair, step: Adjustment) -> Ground | None:
    gold, wording = shown(pair.gold), pair.wording
    if step.column is None:
        return None
    asked = None
    if step.kind in ("rounding", "finer") and step.column in gold.rounded:
        asked = "decimals" in wording.cues
    elif step.kind in ("percent", "fraction") and step.column in gold.factors:
        asked = "percent" in wording.cues and step.kind == "fraction"
    elif step.kind == "units":
        asked = step.column in gold.factors
    elif step.kind in ("date-format", "date-grain") and pair.theirs and is_formatted(pair.theirs.outputs[step.column]):
        asked = bool(_DATE_PATTERN.search(wording.question))
    elif step.kind == "relabelling" and step.column in gold.labels:
        labels = (label for label in gold.labels[step.column].values() if isinstance(label, str))
        asked = all(f"'{label.lower()}'" in wording.question.replace('"', "'") for label in labels)
    elif step.kind == "relabelling" and not _labels_echo(pair, step.column):
        return Ground("own-labels", "only a reader can tell whether the prediction's labels mean what is stored")
    if asked is None:
        return None
    name = pair.gold.table.columns[step.column]
    text = f"the question {'asks' if asked else 'may ask'} for the gold's form of {name}"
    return Ground("other-form", text, "wrong-format" if asked else None)


def _labels_echo(pair: Pair, column: int) -> bool:
    """Whether each label starts as its stored value does, as "Female" for "F"."""
    ours = pair.alignment.columns[column]
    labels = shown(pair.prediction).labels.get(ours, {}) if ours is not None else {}
    texts = [(stored, label) for stored, label in labels.items() if stored is not ELSE and stored is not None]
    return all(str(stored)[:1].casefold() == str(label)[:1].casefold() for stored, label in texts)


def _repeats(pair: Pair) -> Ground:
    ours, theirs = pair.prediction.table.rows, pair.gold.table.rows
    text = f"the prediction has {len(ours):,} rows and the gold {len(theirs):,}"
    readings = [reading for reading in (pair.ours, pair.theirs) if reading]
    # Under a limit repeats take the place of other rows, and a measure is not given twice.
    matter = any(ranking.places != (1, 1) for reading in readings for ranking in reading.rows.rankings)
    matter |= any(all(output.is_measure for output in reading.outputs) for reading in readings)
    unwanted = "distinct" in pair.wording.cues and len(ours) > len(theirs)
    return Ground("repeats", text, "duplicates" if matter or unwanted else None)


def _renamed(pair: Pair, ours: list[Output], theirs: list[Output]) -> Ground:
    fields = (field.name for output in theirs for field in output.value.fields)
    asked = any(pair.wording.names(name, name.removesuffix("id").removesuffix("name")) for name in fields)
    # An id tells a reader less than a name does.
    asked |= all(map(_is_key, ours)) and "id" not in stems(f"{pair.wording.question} {pair.wording.hint}")
    text = f"the gold shows {_listed(theirs)} and the prediction {_listed(ours)}"
    return Ground("id-or-name", text, "missing-column" if asked else None)


def _omitted(pair: Pair) -> Ground:
    """A column may be left out only where the question shows that it is not wanted."""
    missing, gold = pair.alignment.missing_columns, pair.theirs
    names = " and ".join(pair.gold.table.columns[index] for index in missing[:3])
    if _labels_itself(pair):
        return Ground("own-labels", "only a reader can tell whether the prediction's labels mean what the gold's do")
    needed = True
    if gold and "english" in pair.wording.cues:
        kept = [output for index, output in enumerate(gold.outputs) if index not in missing]
        telling = [index for index in missing if not _is_pinned(pair, gold, index)]
        needed = any(_is_wanted(gold.outputs[i], pair.gold.table.columns[i], gold, pair.wording) for i in telling)
        needed |= bool(telling) and len(kept) < pair.wording.requests
        # Something must say which thing the row is about.
        named = any(_is_named(each, pair.wording) for each in kept) and not _WHICH.search(pair.wording.question)
        if not named and not any(is_name(each) or _is_key(each) for each in kept):
            needed |= any(is_name(gold.outputs[index]) or index == 0 for index in telling)
        # A measure says nothing without the name of its group.
        needed |= len(pair.gold.table.rows) > 1 and all(output.is_measure for output in kept)
    if needed:
        return Ground("missing-column", f"the prediction lacks the gold's {names}", "missing-column")
    return Ground("fewer-columns", f"the prediction lacks the gold's {names}, which the question may not ask for")


def _labels_itself(pair: Pair) -> bool:
    """Whether only the gold's own words for its groups are missing, and the prediction names them in another way."""
    found, rows = pair.alignment, pair.prediction.table.rows
    if len(rows) < 2 or not set(found.missing_columns) <= shown(pair.gold).labels.keys():
        return False
    spare = set(range(len(rows[0]))) - set(found.columns) - shown(pair.prediction).measures
    stored = [column for column in spare if pair.ours and pair.ours.outputs[column].value.plain]
    theirs = [[row[column] for row in pair.gold.table.rows] for column in found.missing_columns]
    if any(len(set(labels)) < len(labels) for labels in theirs):
        return False  # such a label is a finding about its row, not the row's name
    ours = ({row[column] for row in rows} for column in spare.difference(stored))
    return any(len(labels) == len(rows) and all(map(labels.isdisjoint, theirs)) for labels in ours)


def _is_pinned(pair: Pair, gold: Reading, index: int) -> bool:
    """Whether the column only repeats the question: it is spelt out, or a filter holds it to one value."""
    output, rows = gold.outputs[index], pair.gold.table.rows
    tests = (each for each in gold.rows.conditions if each.operator == "in" and not each.negated and not each.either)
    held = output.fixed or any(len(each.constants) == 1 and each.subject == output.value for each in tests)
    return held and all(row[index] == rows[0][index] for row in rows)


def _is_wanted(output: Output, name: str, gold: Reading, wording: Wording) -> bool:
    choosers = [ranking.key for ranking in gold.rows.rankings] + [each.subject for each in gold.rows.conditions]
    chooses = any((key.fields, key.measures) == (output.value.fields, output.value.measures) for key in choosers)
    if output.value.place:  # the order of the rows shows it
        return wording.requests > 1
    if output.is_measure:
        picks = _WHICH.search(wording.question) or (chooses and "top" in wording.question_words)
        asks = wording.cues & {"count", "sum", "avg", "percent", "one-number"} or stems(name) & wording.question_words
        return wording.requests > 1 or not picks or (bool(asks) and not chooses)
    if chooses and wording.requests == 1 and not is_name(output):
        return False
    return _is_named(output, wording) or (not chooses and any(wording.hints_at(f.name) for f in output.value.fields))


def _is_named(output: Output, wording: Wording) -> bool:
    return any(wording.names(field.name, field.table) for field in output.value.fields)


def _is_key(output: Output) -> bool:
    return bool(output.value.plain and output.value.plain.key)


def _listed(outputs: list[Output]) -> str:
    return " and ".join(str(output.value) for output in outputs[:3])
