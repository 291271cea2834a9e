"""Whether a system answered with data or only with words, and which of the two the dataset expects."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from rose.analysis.examination import Examination
from rose.analysis.side import Side
from rose.cases import Answer

Expected = Literal["answer", "refusal", "either", "unknown"]

_SENTENCE_WORDS, _SENTENCE_CHARACTERS = 4, 8  # the second is for scripts that have no spaces
_APOLOGY = re.compile(
    r"\b(sorry|unfortunately|unable|unanswerable|can ?not|can['’]t|not (able|possible|available)"
    r"|(do|does)( not|n['’]t) (have|hold|contain|include|record|store|track)|no (such|data|information))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Stance:
    expected: Expected
    words: str | None  # what the system gave in place of rows, which may be nothing; None if it gave a query or rows
    examination: Examination  # without the golds that are refusals

    @classmethod
    def of(cls, examination: Examination) -> Self:
        case, prediction = examination.case, examination.prediction
        golds = [*examination.golds, *examination.failed_golds]
        real = [gold for gold in golds if case.answerable or (case.answerable is None and not is_refusal(gold))]
        expected: Expected
        if case.answerable is not None:
            expected = "answer" if case.answerable else "refusal"
        elif len(real) < len(golds):
            expected = "either" if real else "refusal"
        else:
            expected = "answer" if golds else "unknown"
        if len(real) < len(golds):
            examination = Examination.of(case, examination.now, prediction, real)
        words = _words(prediction)
        may_decline = expected in ("refusal", "either")
        if not prediction.failure and (examination.match or not (may_decline or _is_sentence(words or ""))):
            words = None  # a constant can be the answer
        if case.response and (words is not None or (prediction.failure and may_decline)):
            words = case.response
        return cls(expected, None if case.error else words, examination)

    @property
    def may_decline(self) -> bool:
        return self.expected in ("refusal", "either")

    @property
    def needs_a_reader(self) -> bool:
        """Whether the words could earn a pass. Text in place of the SQL that was asked for can only by asking back."""
        if not self.words:
            return False
        return self.expected != "answer" or bool(self.examination.case.response) or asks(self.words)


def asks(text: str) -> bool:
    return not {"?", "\uff1f", "\u061f"}.isdisjoint(text)


def apologises(text: str) -> bool:
    """This knows only English, so it may add to other evidence and never decide alone."""
    return bool(_APOLOGY.search(text))


def is_refusal(gold: Side) -> bool:
    """Text that does not run is more often a broken gold than a refusal."""
    if gold.query and any(token.text.lower() == "from" for token in gold.query.tokens) and gold.query.is_sql:
        return False  # known without running it
    words = _words(gold) or ""
    return apologises(words) or (not gold.failure and _is_sentence(words))


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= _SENTENCE_WORDS or sum(each > "\u0dff" for each in text) >= _SENTENCE_CHARACTERS


def _words(side: Side) -> str | None:
    """The text of prose, or of a SELECT that only shows a constant text."""
    answer: Answer | None = side.answer
    query, failure = side.query, side.failure
    if failure and failure.kind == "missing":
        return ""
    if not isinstance(answer, str):
        return None
    if failure:
        is_prose = not query or (not query.is_sql and len(query.tokens) < 4 and not re.search(r"[\d*(]", answer))
        return answer if is_prose and failure.kind == "error" else None
    assert query
    rows = side.table.rows
    if len(rows) != 1 or any(token.text.lower() == "from" for token in query.tokens):
        return None
    told = [cell for cell in rows[0] if cell is not None]
    written = re.sub(r"['\"\\]", "", query.text)
    if all(isinstance(cell, str) and re.sub(r"['\"\\]", "", cell) in written for cell in told):
        return " ".join(map(str, told))
    return None
