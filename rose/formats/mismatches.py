"""Notices predictions that can be paired with a dataset's questions, yet are no system's answers to them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from rose.cases import Case
from rose.phrases import listed, shown

COPIED_GOLDS = (
    "nearly every prediction is the dataset's own gold, word for word. This looks like the dataset's gold file, "
    "so its score says nothing about a system."
)
OUT_OF_STEP = "many predictions name the values of another question than their own"
OTHER_QUESTIONS = "most of the records ask other questions than the dataset's"
GRAVE = COPIED_GOLDS, OUT_OF_STEP, OTHER_QUESTIONS  # a warning that holds one says that the score may mean nothing

_LEAST_COPIES, _COPIED_SHARE = 5, 0.9
_LEAST_STRAYS, _MOST_MENTIONS = 6, 2  # Spider asks most things twice
_LEAST_OTHERS = 2
_VALUE = re.compile(r"'([^']*)'|\"([^\"]*)\"|\b(\d{3,})\b")
_WORD = re.compile(r"\w{3,}")


def grave(warnings: Iterable[str]) -> list[str]:
    """Those of this module, which are worth hearing before any money is spent."""
    return [text for text in warnings if any(each in text for each in GRAVE)]


def copied_golds(source: str, cases: Sequence[Case]) -> list[str]:
    """The warning names no question and needs half of all the golds, so it tells little of a hidden dataset."""
    with_gold = [case for case in cases if any(isinstance(gold, str) for gold in case.golds)]
    answered = [case for case in with_gold if case.prediction is not None]
    copies = sum(_bare(case.prediction) in map(_bare, case.golds) for case in answered)
    is_copy = copies >= max(_LEAST_COPIES, _COPIED_SHARE * len(answered), len(with_gold) / 2)
    return [f"{source}: {COPIED_GOLDS}"] * is_copy


def _bare(answer: object) -> object:
    return "".join(answer.lower().split()).rstrip(";") if isinstance(answer, str) else answer


def other_questions(source: str, reworded: Sequence[tuple[str, Case]], records: int) -> list[str]:
    """`reworded` has each record's question that differs from its case's. It may be a translation, so is not refused.

    A question in other letter case or punctuation, or with a hint added, is still the same one.
    """
    others = [case.question_id for asked, case in reworded if _letters(case.question) not in _letters(asked)]
    mend = "Unless they are translations or rewordings, the file was made for another dataset."
    is_most = len(others) >= _LEAST_OTHERS and 2 * len(others) > records
    return [f"{source}: {OTHER_QUESTIONS}: question_id {listed(others, 3)}. {mend}"] * is_most


def _letters(question: str) -> str:
    return "".join(filter(str.isalnum, question.casefold()))


def out_of_step(source: str, cases: Sequence[Case]) -> list[str]:
    """Finds a stretch of predictions that answer other questions, as those made for another version do.

    A name or a number that hardly any question mentions shows which question a query answers. No gold is read.
    """
    asked = [{*_WORD.findall(f"{case.question} {case.evidence}".casefold())} for case in cases]
    telling = {word for word, count in Counter(chain.from_iterable(asked)).items() if count <= _MOST_MENTIONS}
    weight = worst = start = first = 0
    for position, case in enumerate(cases):
        values = _VALUE.findall(case.prediction) if isinstance(case.prediction, str) else []
        words = {*_WORD.findall(" ".join(map("".join, values)).casefold())}
        if words & asked[position]:
            weight = max(0, weight - 1)
        elif words & telling:
            telling -= words  # one query that is given for every question is wrong, but not out of step
            start, weight = start if weight else position, weight + 1
            if weight > worst:
                worst, first = weight, start
    where = f"from about question_id {shown(cases[first].question_id)} on" if cases else ""
    mend = "Was the file made for another version of the dataset?"
    return [f"{source}: {OUT_OF_STEP}, {where}. {mend}"] * (worst >= _LEAST_STRAYS)
