"""Whether a system answered with data or only with words, and which of the two the dataset expects."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from sqlglot import exp

from rose.analysis.examination import Examination
from rose.analysis.side import Side

Expected = Literal["answer", "refusal", "either", "unknown"]

_SENTENCE_WORDS = 4
_CANNOT = r"(can ?not|can['’]t|could(n['’]t| not)|unable to|not (able|possible) to|no way to)"
_LACKS = r"(do|does)( not|n['’]t) (have|hold|contain|include|record|store|track)"
_APOLOGY = re.compile(
    rf"\b(unanswerable|{_CANNOT} (be )?(answer|tell|say|determine|provide|help|compute|calculate)"
    rf"|(data\w*|schema|tables?|I) (\w+ ){{0,3}}{_LACKS}|no (\w+ ){{0,2}}(data|information)\b"
    r"|(not|n['’]t) (available|recorded|tracked|stored) in\b)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\b(but|however|though|although|probably|likely|guess)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Stance:
    expected: Expected
    words: str | None  # what the system gave in place of rows, which may be nothing; None if it gave a query or rows
    examination: Examination  # without the golds that are refusals
    inferred: bool = False  # a refusal is expected only because a gold is a sentence, which may yet be the answer

    @classmethod
    def of(cls, examination: Examination) -> Self:
        case, prediction = examination.case, examination.prediction
        golds = [*examination.golds, *examination.failed_golds]
        refusals = golds if case.answerable is False else [] if case.answerable else list(filter(is_refusal, golds))
        inferred = case.answerable is None and not any(apologises(_words(gold) or "") for gold in refusals)
        if inferred and examination.match:
            refusals = []
        real = [gold for gold in golds if gold not in refusals]
        expected: Expected = "answer" if case.answerable or golds else "unknown"
        if refusals or case.answerable is False:
            expected = "either" if real else "refusal"
            examination = Examination.of(case, examination.now, prediction, real) if refusals else examination
        words = _words(prediction)
        may_decline = expected in ("refusal", "either")
        if not prediction.failure and (examination.match or not (may_decline or is_refusal(prediction))):
            words = None  # a constant can be the answer
        if case.response and (words is not None or (prediction.failure and may_decline)):
            words = case.response
        has_crashed = case.error and case.prediction is None
        return cls(expected, None if has_crashed else words, examination, inferred and may_decline)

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
    """Whether it says that there is no answer. This knows only English, so it may only add to other evidence."""
    return bool(_APOLOGY.search(text))


def only_apologises(text: str) -> bool:
    return apologises(text) and not _GOES_ON.search(text)


def is_refusal(side: Side) -> bool:
    """Text that does not run is more often a broken query than a refusal."""
    if side.query and side.query.tokens and side.query.is_sql and side.tree and _constant_text(side) is None:
        return False  # known without running it
    words = _words(side) or ""
    return apologises(words) or (not side.failure and _is_sentence(words))


def _is_sentence(text: str) -> bool:
    """A name or a title has capitals throughout, and a script with no spaces marks a sentence's end."""
    words = text.split()
    return (len(words) >= _SENTENCE_WORDS and not text.istitle()) or text.endswith(("\u3002", "\uff01", "\uff1f"))


def _words(side: Side) -> str | None:
    """The text of prose, or of a SELECT that only shows a constant text."""
    answer, query, failure = side.answer, side.query, side.failure
    if not failure:
        return _constant_text(side)
    if failure.kind == "missing":
        return ""
    if not isinstance(answer, str) or failure.kind != "error":
        return None
    is_prose = not query or (not query.is_sql and len(query.tokens) < 4 and not re.search(r"[\d*(]", answer))
    return answer if is_prose else None


def _constant_text(side: Side) -> str | None:
    tree = side.tree
    if not isinstance(tree, exp.Select) or side.writes:
        return None
    has_source = bool(tree.args.get("from_") or tree.args.get("where"))
    texts = []
    for shown in tree.expressions:
        value = shown.unalias()
        value = value.this if isinstance(value, exp.Cast) else value
        if value.is_string or (isinstance(value, exp.Column) and not has_source):  # SQLite reads "text" as text
            texts.append(value.name)
        elif not isinstance(value, exp.Null):
            return None
    text = " ".join(texts)
    # Whether such a query gives its text at all depends on the data, so the text may be an answer.
    return text if not has_source or apologises(text) else None
