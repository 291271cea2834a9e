"""What a question and its hint ask for, as far as matching English words can tell.

The offline judge and the audit's checks both read a question through `Wording`.
"""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from rose.sql.schema import fold

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_FILLERS = frozenset({"of", "to", "in", "is", "the", "a", "and", "by", "at"})

_NUMBER = r"\d+(?:\.\d+)?"
_LONE_NUMBER = re.compile(rf"(?<![\w/.:,-]){_NUMBER}(?![\w/%:-]|[.,]\d)")
_GROUPED_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ZERO_TO_TEN = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELT_NUMBER = re.compile(rf"\b({'|'.join(_ZERO_TO_TEN)})\b")
_MONTHS = "january february march april may june july august september october november december"
_NUMBER_WORDS = (
    {word: float(number) for number, word in enumerate((*_ZERO_TO_TEN, "eleven", "twelve"))}
    | {word: float(number) for number, word in enumerate(_MONTHS.split(), 1)}
    | {"once": 1.0, "twice": 2.0, "double": 2.0, "half": 0.5, "dozen": 12.0, "twenty": 20.0, "hundred": 100.0}
)
_PLACES = re.compile(rf"\b(\d|{'|'.join(_ZERO_TO_TEN[1:7])}) decimal")

# A cue is a kind of request, and its pattern is the whole words that signal it.
# "Sort", "order", "rank" and "round" are everyday nouns too, so they count only where a command can start.
_COMMAND = r"(?:^|(?<=[.,;:?!] )|(?<=\()|(?<=\band )|(?<=\bthen )|(?<=\bplease )|(?<=\balso )|(?<=\byou ))"
_OBJECT = r"(?:it|them|these|those|the|all|each|your)"
_EXTREME = r"(?:\w{2,}est|(?:most|least)(?: \w+)?|best|worst|high|low|old|new|top|bottom)"
_NO_REPEATS = r"distinct|unique|without (duplicat|repe)\w+"
_PERCENT = r"percent(age)?s?|per cent|\w*%\w*"
# The phone number of a port is no count.
_NUMBERED = "phone telephone mobile fax account serial id order invoice flight room seat card licence license"
_NUMBER_OF = "".join(rf"(?<!\b{word} )" for word in _NUMBERED.split()) + "numbers? of"
_CUES = {
    "order": rf"{_COMMAND}((sort|rank|arrange) (?!of\b)\w+|order ({_OBJECT}|(\w+ ){{0,3}}by))|(sort|order|rank) by"
    r"|sorted|ranked|(ordered|arranged) (by|from|according|\w+ly)|in (the )?(?!(an|each|every|one) )(\w+ )?order(?! to)"
    r"(?= of\b| by\b| from\b|\s*[.,;?!]|\s*$)|(a|de)scending(ly)?|(alphabetic|chronologic|lexicographic)(al|ally)?"
    rf"|(in|de)creasing order|starting (with|from) the {_EXTREME}|{_EXTREME} to (the )?{_EXTREME}|a to z"
    rf"|{_EXTREME}( \w+)? (first|last)(?! \w)",
    "distinct": rf"different|{_NO_REPEATS}",
    "no-repeats": _NO_REPEATS,
    "decimals": rf"decimals?|rounded|rounding|{_COMMAND}round ({_OBJECT}|to|off|up|down)"
    r"|to the nearest (\d+|whole|integer|ten|hundred|thousand|million|cent|dollar|percent)(th)?",
    "ties": r"ties?|tied",
    "english": r"the|of|what|which|who|how|list|show|give|find|return|all|is|are",
    "percent": _PERCENT,
    "whole": r"(whole|full|complete|completed|entire) \w+s|whole number|integer|round(ed|ing)? down|truncat\w+",
    "count": rf"how many|how often|{_NUMBER_OF}|counts?|counted",
    "sum": r"totals?|sums?|how much",
    "avg": r"averages?|mean(?= \w)",
    "max": r"max|maximum|maximal|highest|largest|greatest|latest",
    "min": r"min|minimum|minimal|lowest|smallest|earliest",
    "one-number": rf"how many|how much|{_NUMBER_OF}|count of|total",
    "by-group": r"each|per|every|by|respective(ly)?|different|for (all|the) \w+s",
    "frequency": r"(most|least) (common|frequent)(ly)?",
    "fraction": rf"{_PERCENT}|ratio|rate|proportion|average|mean(?= \w)|share|fraction"
    r"|times (as|more|\w+er than)|times\b.*\b(compared|than)",
    "lacking": r"((do|does|did) not|\w+n't) (have|contain|own|include|use|offer|take)|without|never|ha(ve|s) no",
}
_PATTERNS = {cue: re.compile(rf"(?<!\w)(?:{pattern})(?!\w)") for cue, pattern in _CUES.items()}
# "and" before a number, a quote or a capital joins two values, not two requests.
_ANOTHER_REQUEST = re.compile(
    r"\band (?![\d'\"]|[A-Z](?!D))|\b(?:as well as|along with|together with|with (?:its|their|his|her)|each|per)\b"
    r"|[?.]\s+[A-Z]|,(?=(?: [a-z]+){1,3}(?:,| and ))"
)
_CHOICE = re.compile(
    r"^(which|who|is|are|was|were|do|does|did)\b[^?]*\bor\b[^?]*\?\s*\w|^(is|are|was|were|do|does|did)\b.*\?\s*\w"
)

# These find the noun phrase that a question counts, and the word that ends the phrase.
_AFTER_NOUN = r"ha[sd]|have|do|does|did|is|are|was|were|with|wh\w+|that|in|of|for|by|per|from|on"
_COUNTED = re.compile(
    r"\b(?:how many|number of) (?!of\b)((?:[\w-]+ ?){1,4})|^(?:among|for|of) ((?:\w+ ){1,4}).*many of"
)
_END_OF_COUNTED = re.compile(rf"\b(?:{_AFTER_NOUN})\b")
_NOUNS = r"((?:[\w'-]+ ?){1,6})"
_MEASURED = re.compile(
    rf"\b(?:how many(?: of)?|(?:number|percentage|percent|proportion|ratio) of) (?!of\b|them\b|those\b|these\b){_NOUNS}"
)
# A name of several words may hold a plural that is not what is counted, as in "Northern Isles night ferries".
_PROPER_NAME = re.compile(r"(?<=[a-z] )(?:[A-Z][a-z]+ ){2,}(?=(?:[a-z]+ )?[a-z]+s\b)")
_TOPIC = re.compile(rf"^(?:among|for|of|in|out of) {_NOUNS}")
_END_OF_MEASURED = re.compile(rf"(?<![\w-])(?:{_AFTER_NOUN}|without|at|to)(?![\w-])")

# These find comparisons, in words in the question and in symbols in the hint.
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
_OR_MORE = re.compile(
    rf"\b({_NUMBER})(?: \w+)? or (?:(more|above|higher|greater|older|later)|less|fewer|below|lower)\b"
)


class HintedCondition(NamedTuple):
    """A comparison that the hint spells out, such as `age > 30`."""

    column: str
    operator: str
    value: str


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The words of a sentence or of a name in snake or camel case, without plural endings."""
    words = {word.lower() for word in _WORD.findall(text.replace("IDs", "ids"))} - _FILLERS
    return frozenset(word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s") or word for word in words)


class Wording:
    """A question and its hint. The attributes `question` and `hint` hold them in lower case."""

    def __init__(self, question: str, hint: str) -> None:
        self._question, self._hint = question.lower(), hint
        self.question, self.hint = self._question.strip(), hint.lower()
        self._unnamed = _PROPER_NAME.sub("", question).lower().strip()
        self.question_words = stems(question)
        self.requests = 1 + len(_ANOTHER_REQUEST.findall(question))  # how many things it may ask for
        self.cues = frozenset(cue for cue, pattern in _PATTERNS.items() if pattern.search(self.question))
        self._text = f"{question}\n{hint}".lower()
        self._words = self.question_words | stems(hint)
        self._numbers = {float(number.replace(",", "")) for number in _GROUPED_NUMBER.findall(self._text)}
        self._numbers |= {number for word, number in _NUMBER_WORDS.items() if word in self._words}

    def states(self, value: str | float) -> bool:
        """Whether the question or the hint holds this literal, in any letter case or date layout."""
        if isinstance(value, float):
            return value in self._numbers
        if _stands_in(value, self._text):
            return True
        words, numbers = stems(value), {float(number) for number in re.findall(r"\d+", value)}
        return bool(words or numbers) and words <= self._words and numbers <= self._numbers

    def quotes(self, value: str) -> bool:
        """Whether the question itself holds this text, as whole words."""
        return _stands_in(value.lower(), self.question)

    def around(self, number: float) -> tuple[list[str], list[str]]:
        """The question's words before and after one of its `numbers`."""
        found = next(found for found in _LONE_NUMBER.finditer(self.question) if float(found[0]) == number)
        return _WORD.findall(self.question[: found.start()]), _WORD.findall(self.question[found.end() :])

    def names(self, column: str, table: str = "") -> bool:
        """Whether the question uses a word of the column's name, other than its table's."""
        return not self.question_words.isdisjoint(stems(column) - _table_stems(table) or stems(column))

    def counts(self, table: str) -> bool:
        """Whether the question asks how many rows of this table there are."""
        found = _COUNTED.search(self._question)
        nouns = _END_OF_COUNTED.split(found[1] or found[2])[0].split() if found else []
        return bool(nouns) and stems(nouns[-1]) <= _table_stems(table) <= stems(" ".join(nouns))

    def wants_order(self, columns: set[str]) -> bool:
        """Whether rows must be sorted, perhaps "by" these columns. A question not in English is assumed to say so."""
        if "order" in self.cues or "english" not in self.cues:
            return True
        return any(stems(column) & stems(self._question.partition(" by ")[2]) for column in columns)

    def hints_at(self, column: str) -> bool:
        """Whether the hint names this column."""
        return _stands_in(column.lower(), self.hint)

    @cached_property
    def hinted(self) -> list[HintedCondition]:
        return [
            HintedCondition(fold(column.strip("`")), operator.replace(" ", ""), text.replace("''", "'") or number)
            for column, operator, text, number in _HINTED.findall(self._hint)
        ]

    @property
    def offers_choice(self) -> bool:
        """Whether it asks "A or B?" or a yes-or-no question, and then goes on to ask for more."""
        return bool(_CHOICE.search(self.question))

    def mentions(self, name: str) -> bool:
        """Whether the question uses a word of a table's name."""
        return any(_alike(word, part) for word in self.question_words for part in _table_stems(name))

    def measures(self, table: str) -> bool:
        """Whether rows of this table are what the question counts, or takes a share or a frequency of."""
        found = _MEASURED.search(self._unnamed)
        if not found and ("frequency" in self.cues or re.search(r"\b(many|percentage) of th", self.question)):
            found = _TOPIC.search(self.question)
        nouns = _END_OF_MEASURED.split(found[1])[0].split() if found else []
        # The head of the phrase ends its first run of plurals, as in "patients born after" and "sales orders".
        plurals = re.search(r"(?:\S*[^su' ]s(?: |$))+", " ".join(nouns))
        head = plurals[0].split()[-1] if plurals else nouns[-1] if nouns else ""
        parts, words = _table_stems(table), stems(" ".join(nouns))
        named = all(any(_alike(word, part) for word in words) for part in parts)
        return named and any(_alike(word, part) for word in stems(head) for part in parts)

    def asks_to_show(self, column: str) -> bool:
        """Whether the column is named where the question says what to show: at the start of a sentence."""
        starts = (
            re.split(r"\b(?:of|for|with|who|whose|that|where)\b", part)[0] for part in re.split(r"[.?] ", self.question)
        )
        return any(stems(column) & stems(start) for start in starts)

    def bounds(self, number: float) -> set[str]:
        """The operators that the question puts on a number, as > for "more than 3"."""
        text = _SPELT_NUMBER.sub(lambda word: str(_ZERO_TO_TEN.index(word[0])), self.question.replace(",", ""))
        inclusive = {">=" if more else "<=" for value, more in _OR_MORE.findall(text) if float(value) == number}
        return inclusive | {
            operator
            for found in _BOUND.finditer(text)
            for group, operator in _OPERATOR_OF.items()
            if found[group] and float(found.groups()[-1]) == number
        }

    @property
    def numbers(self) -> set[float]:
        """The numbers that stand alone in the question, and so are not part of a date or a code."""
        return {float(n) for n in _LONE_NUMBER.findall(self.question)}

    @property
    def decimal_places(self) -> int | None:
        found = _PLACES.search(self.question)
        return (int(found[1]) if found[1].isdigit() else _ZERO_TO_TEN.index(found[1])) if found else None


def _table_stems(name: str) -> frozenset[str]:
    """A question speaks of orders, and not of the schema in `sales.orders`."""
    return stems(name.rpartition(".")[2])


def _alike(word: str, name: str) -> bool:
    """Whether two words share a root, as "heroes" and "superhero" do, or "liked" and "likes"."""
    word, name = (re.sub(r"(?<=...)(e|ed|ing)$", "", text) for text in (word, name))
    return word == name or (len(word) > 3 and name.endswith(word))


def _stands_in(part: str, text: str) -> bool:
    """Whether the part occurs in the text as whole words."""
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
