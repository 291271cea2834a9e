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
    "english": r"\b(the|of|what|which|who|how|list|show|give|find|return|all|is|are)\b",
    "percent": r"percent|%",
    "count": r"\b(how many|how often|number of|numbers of|count)",
    "sum": r"\b(total|sum|how much)",
    "avg": r"\b(average|mean)\b",
    "max": r"\b(max|highest|largest|greatest|latest)",
    "min": r"\b(min|lowest|smallest|earliest)",
}
_PATTERNS = {cue: re.compile(pattern) for cue, pattern in _CUES.items()}
# "and" before a number, a quote or a capital joins two values, not two requests.
_ANOTHER_REQUEST = re.compile(
    r"\band (?![\d'\"]|[A-Z](?!D))|\b(?:as well as|along with|together with|with (?:its|their|his|her)|each|per)\b"
    r"|[?.]\s+[A-Z]|,(?=(?: [a-z]+){1,3}(?:,| and ))"
)
_COUNTED = re.compile(
    r"\b(?:how many|number of) (?!of\b)((?:[\w-]+ ?){1,4})|^(?:among|for|of) ((?:\w+ ){1,4}).*many of"
)
_END_OF_NOUN = re.compile(r"\b(?:ha[sd]|have|do|does|did|is|are|was|were|with|wh\w+|that|in|of|for|by|per|from|on)\b")


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The words of a sentence or of a name in snake or camel case, without plural endings."""
    words = {word.lower() for word in _WORD.findall(text.replace("IDs", "ids"))} - _FILLERS
    return frozenset(word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s") or word for word in words)


class Wording:
    def __init__(self, question: str, hint: str) -> None:
        self.question_words = stems(question)
        self.requests = 1 + len(_ANOTHER_REQUEST.findall(question))  # how many things it may ask for
        self.cues = frozenset(cue for cue, pattern in _PATTERNS.items() if pattern.search(question.lower()))
        self._question = question.lower()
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

    def counts(self, table: str) -> bool:
        """Whether the question asks how many rows of this table there are."""
        found = _COUNTED.search(self._question)
        nouns = _END_OF_NOUN.split(found[1] or found[2])[0].split() if found else []
        return bool(nouns) and stems(nouns[-1]) <= stems(table) <= stems(" ".join(nouns))

    def wants_order(self, columns: set[str]) -> bool:
        """Whether rows are to be sorted, perhaps "by" these columns. Assumed, for a question in another language."""
        if "order" in self.cues or "english" not in self.cues:
            return True
        return any(stems(column) & stems(self._question.partition(" by ")[2]) for column in columns)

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
