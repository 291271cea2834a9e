"""Reduces text to words that are the same however a term is spelt, so that it can be found in a question."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, and Korean joins particles to its words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Z]{2})s\b")
_CAPITALS = re.compile(r"(?<![A-Za-z])([A-Z]{2,6})s?(?![A-Za-z])")
_ENDING = re.compile(r"(?<=.{2})s$|(?<=.{3})(?:[eiy]|ed|ing|(?<=([a-z]))\1)$")
_IRREGULAR = {"people": "person", "children": "child", "women": "woman", "indices": "index", "criteria": "criterion"}
_LONGEST_TERM = 16  # words, or characters of a script without spaces
_ROOT = 5  # letters. Words that begin alike are mostly forms of one word, in any language
_COMMON = """a about all an and any are as at be been by can did do does each find for from get give had has have how i
    if in into is it its list many me much my no not of on or our per please show tell than that the their them
    then there these they this those to us was we were what when where which who whose will with would you your"""
COMMON = frozenset(_COMMON.split())


def words_of(text: str) -> list[str]:
    """The words of a sentence or of an identifier, without case or accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    for plural, singular in _IRREGULAR.items():
        word = word.replace(plural, singular)
    while len(word) < 40 and (ending := _ENDING.search(word)):
        word = word[: ending.start()]
    return word


def spelling(words: Sequence[str]) -> str:
    """The same for "sign-ups" and "Signup"."""
    return "".join(words[:-1]) + _stem(words[-1])


def roots(words: Sequence[str]) -> set[str]:
    """What two texts on one subject share: the beginnings of words, or pairs of characters where there are no words."""
    pairs = {
        one + other for one, other in pairwise(words) if len(one) == len(other) == 1 and not (one + other).isascii()
    }
    return pairs | {
        _stem(word)[:_ROOT] for word in words if len(word) > 1 and word not in COMMON and not word.isdigit()
    }


def runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Each run of words that is short enough to be a term."""
    for start in range(len(words)):
        for end in range(start + 1, min(start + _LONGEST_TERM, len(words)) + 1):
            yield words[start:end]


def initials(words: Sequence[str]) -> set[str]:
    """How a phrase may be abbreviated: "cost of goods sold" as COGS or CGS."""
    both = ("".join(word[0] for word in words if word not in left_out) for left_out in ((), COMMON))
    return {letters for letters in both if 2 <= len(letters) <= 6 and letters.isascii()}


def abbreviations(text: str) -> set[str]:
    """The words in capitals, in lower case."""
    return {word.lower() for word in _CAPITALS.findall(text)}
