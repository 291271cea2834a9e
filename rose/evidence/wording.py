"""What a question and its hint say, as far as plain English word matching can tell."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_MONTHS = "january february march april may june july august september october november december"
_NUMBER_WORDS = (
    {word: float(number) for number, word in enumerate(_SMALL.split())}
    | {word: float(number) for number, word in enumerate(_MONTHS.split(), 1)}
    | {"once": 1.0, "twice": 2.0, "double": 2.0, "half": 0.5, "dozen": 12.0, "twenty": 20.0, "hundred": 100.0}
)
_FILLERS = frozenset({"of", "to", "in", "is", "the", "a", "and", "by", "at"})
_CUES = {
    "order": r"\b(order(ed)? (by|of|them|the)|in (\w+ )?order|ordered|sort|ascend|descend|alphabet|rank|chronolog"
    r"|increasing|decreasing|arrange|starting (with|from)|(\w+est|most|least|recent|high|low|a) (to|first|last)\b)",
    "distinct": r"\b(distinct|different|unique|without (duplicat|repe))",
    "decimals": r"\b(decimal|round|nearest)",
    "percent": r"percent|%",
    "count": r"\b(how many|how often|number of|numbers of|count)",
    "sum": r"\b(total|sum|how much)",
    "avg": r"\b(average|mean)\b",
    "max": r"\b(max|highest|largest|greatest|latest)",
    "min": r"\b(min|lowest|smallest|earliest)",
    "everyone": r"\b(includ|even (if|those)|zero|none)",
}
_PATTERNS = {cue: re.compile(pattern) for cue, pattern in _CUES.items()}
# "and" before a number, a quote or a capital joins two values, not two requests.
_ANOTHER_REQUEST = re.compile(
    r"\band (?![\d'\"]|[A-Z](?!D))|\b(?:as well as|along with|together with|with (?:its|their|his|her)|each|per)\b"
    r"|[?.]\s+[A-Z]"
)


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The words of a sentence or of a name in snake or camel case, without plural endings."""
    words = {word.lower() for word in _WORD.findall(text.replace("IDs", "ids"))} - _FILLERS
    return frozenset(word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s") or word for word in words)


class Wording:
    def __init__(self, question: str, hint: str) -> None:
        self.question_words = stems(question)
        self.several_requests = bool(_ANOTHER_REQUEST.search(question))
        self.cues = frozenset(cue for cue, pattern in _PATTERNS.items() if pattern.search(question.lower()))
        self._hint = hint.lower()
        self._text = f"{question}\n{hint}".lower()
        self._words = self.question_words | stems(hint)
        self._numbers = {float(number.replace(",", "")) for number in _NUMBER.findall(self._text)}
        self._numbers |= {number for word, number in _NUMBER_WORDS.items() if word in self._words}

    def states(self, value: str | float) -> bool:
        """Whether the question or the hint holds this literal, in any letter case or date layout."""
        if isinstance(value, float):
            return value in self._numbers
        if _stands_in(value, self._text):
            return True
        words, numbers = stems(value), {float(number) for number in re.findall(r"\d+", value)}
        return bool(words or numbers) and words <= self._words and numbers <= self._numbers

    def names(self, column: str, table: str = "") -> bool:
        """Whether the question uses a word of the column's name, other than its table's."""
        return not self.question_words.isdisjoint(stems(column) - stems(table) or stems(column))

    def hints_at(self, column: str) -> bool:
        return _stands_in(column.lower(), self._hint)


def _stands_in(part: str, text: str) -> bool:
    start = text.find(part) if part else -1
    while start >= 0:
        around = text[start - 1 : start] + text[start + len(part) : start + len(part) + 1]
        if not any(character.isalnum() or character == "_" for character in around):
            return True
        start = text.find(part, start + 1)
    return False


@lru_cache(maxsize=256)
def wording_of(question: str, hint: str) -> Wording:
    return Wording(question, hint)
