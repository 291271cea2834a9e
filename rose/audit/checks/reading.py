"""What a question asks for, as far as the audit's checks need to know. English only."""

import re
from typing import NamedTuple

from rose.analysis.question import stems, wording_of
from rose.sql.schema import fold

_CUES = {
    "one-number": r"\b(how many|how much|(number|count) of|total)\b",
    "by-group": r"\b(each|per|every|by|respective|different|for (all|the) \w+s\b)",
    "frequency": r"\bmost (common|frequent)|\bleast (common|frequent)",
    "fraction": r"percent|%|\b(ratio|rate|proportion|average|mean|share|fraction|times)\b",
    "lacking": r"(\b(do|does|did) not|n't) (have|contain|own|include|use|offer|take)\b|\b(without|never|ha(ve|s) no)\b",
    "no-repeats": r"\b(distinct|unique|without (duplicat|repe))",
    "choice": r"^(which|who|is|are|was|were|do|does|did)\b[^?]*\bor\b[^?]*\?\s*\w"
    r"|^(is|are|was|were|do|does|did)\b.*\?\s*\w",
}
_NOUNS = r"((?:[\w'-]+ ?){1,6})"
_COUNTED = re.compile(
    rf"\b(?:how many(?: of)?|(?:number|percentage|percent|proportion|ratio) of) (?!of\b|them\b|those\b|these\b){_NOUNS}"
)
_TOPIC = re.compile(rf"^(?:among|for|of|in|out of) {_NOUNS}")
_END_OF_NOUN = re.compile(
    r"(?<![\w-])(?:ha[sd]|have|do|does|did|is|are|was|were|with|without|wh\w+|that|in|of|for|by|per|from|on|at|to)(?![\w-])"
)
_NUMBER = r"\d+(?:\.\d+)?"
_BEFORE_NUMBER = {
    "<=": "no more than|not more than|at most|up to|no later than|not exceeding|(?:less than|below) or equal to",
    ">=": "no less than|not less than|no fewer than|at least|(?:greater than|more than|above) or equal to",
    ">": "(?:more|greater|higher|larger|older|longer|later) than|above|over|exceeding",
    "<": "(?:less|fewer|lower|smaller|younger|shorter|earlier) than|below|under",
}
_OPERATOR_OF = {f"o{index}": operator for index, operator in enumerate(_BEFORE_NUMBER)}
_BOUND = re.compile(
    r"\b(?:"
    + "|".join(f"(?P<o{n}>{words})" for n, words in enumerate(_BEFORE_NUMBER.values()))
    + rf") \$?({_NUMBER})\b"
)
_HINTED = re.compile(
    rf"(`[^`]{{1,80}}`|\b\w+)\)? ?(> ?=|< ?=|[<>=]) ?(?:'((?:[^']|'')*)'|({_NUMBER})(?![\w/-]))",
)
_PLACES = re.compile(r"\b(\d|one|two|three|four|five|six) decimal")
_SPELT = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELT_NUMBER = re.compile(rf"\b({'|'.join(_SPELT)})\b")
_OR_MORE = re.compile(
    rf"\b({_NUMBER})(?: \w+)? or (?:(more|above|higher|greater|older|later)|less|fewer|below|lower)\b"
)


class Test(NamedTuple):
    """A comparison that the hint spells out."""

    column: str
    operator: str
    value: str


class Reading:
    def __init__(self, question: str, hint: str) -> None:
        self.wording = wording_of(question, hint)
        self.question, self.hint = question.strip().lower(), hint.lower()
        self.cues = self.wording.cues | {cue for cue, words in _CUES.items() if re.search(words, self.question)}
        self.hinted = [
            Test(fold(column.strip("`")), operator.replace(" ", ""), text.replace("''", "'") or number)
            for column, operator, text, number in _HINTED.findall(hint)
        ]

    def mentions(self, name: str) -> bool:
        """Whether the question uses a word of a table's name."""
        return any(_alike(word, part) for word in self.wording.question_words for part in stems(name))

    def counts(self, table: str) -> bool:
        """Whether rows of this table are what the question counts, or takes a share or a frequency of."""
        found = _COUNTED.search(self.question)
        if not found and ("frequency" in self.cues or re.search(r"\b(many|percentage) of th", self.question)):
            found = _TOPIC.search(self.question)
        nouns = _END_OF_NOUN.split(found[1])[0].split() if found else []
        # The head of the phrase is its first plural, as in "patients born after".
        head = next((noun for noun in nouns if re.search(r"[^su']s$", noun)), nouns[-1] if nouns else "")
        parts, words = stems(table), stems(" ".join(nouns))
        named = all(any(_alike(word, part) for word in words) for part in parts)
        return named and any(_alike(word, part) for word in stems(head) for part in parts)

    def requests(self, column: str) -> bool:
        """Whether the column is named where the question says what to show: at the start of a sentence."""
        starts = (
            re.split(r"\b(?:of|for|with|who|whose|that|where)\b", part)[0] for part in re.split(r"[.?] ", self.question)
        )
        return any(stems(column) & stems(start) for start in starts)

    def bounds(self, number: float) -> set[str]:
        """The operators that the question puts on a number, as > for "more than 3"."""
        text = _SPELT_NUMBER.sub(lambda word: str(_SPELT.index(word[0])), self.question.replace(",", ""))
        inclusive = {">=" if more else "<=" for value, more in _OR_MORE.findall(text) if float(value) == number}
        return inclusive | {
            operator
            for found in _BOUND.finditer(text)
            for group, operator in _OPERATOR_OF.items()
            if found[group] and float(found.groups()[-1]) == number
        }

    @property
    def numbers(self) -> set[float]:
        """Those that stand alone in the question, and so are no part of a date or a code."""
        return {float(n) for n in re.findall(rf"(?<![\w/.:,-]){_NUMBER}(?![\w/%:-]|[.,]\d)", self.question)}

    @property
    def decimal_places(self) -> int | None:
        found = _PLACES.search(self.question)
        return (int(found[1]) if found[1].isdigit() else _SPELT.index(found[1])) if found else None


def _alike(word: str, name: str) -> bool:
    """As "heroes" and "superhero" are, or "liked" and "likes"."""
    word, name = (re.sub(r"(?<=...)(e|ed|ing)$", "", text) for text in (word, name))
    return word == name or (len(word) > 3 and name.endswith(word))
