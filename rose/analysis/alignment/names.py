"""What the names of columns say about which belongs to which."""

import re
from functools import lru_cache

from rose.analysis.alignment.vocabulary import plain_letters
from rose.phrases import one_line, shorten

_POSITIONAL = re.compile(r"_?(c|f|col|column|expr|field)_?\d+_?|\?column\?")


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+|[^\W\d_]+", plain_letters(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


@lru_cache(maxsize=8192)
def meaning(name: str) -> frozenset[str]:
    return frozenset(() if _POSITIONAL.fullmatch(name.lower()) else words_of(name))


def likeness(one: str, other: str) -> float:
    """The share of their words that two names have in common."""
    a, b = meaning(one), meaning(other)
    return len(a & b) / len(a | b) if a and b else 0


def mention(title: str, word: str) -> float:
    """1 if the title has the word, and less if it has another form of it: 'apps' for 'app', 'min' for 'minimum'."""
    return 1 if word in meaning(title) else 0.5 * any(akin(word, each) for each in meaning(title))


def akin(one: str, other: str) -> bool:
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    if not short.isalpha():
        return one == other
    if short >= "\u2e80":  # scripts without spaces have no edges to their words
        return short in long
    return one == other or (len(short) > 2 and long.startswith(short[: max(4, len(short) - 1)]))


def show_name(name: str) -> str:
    return one_line(shorten(name, 60)) or "(unnamed)"
