"""Formats numbers, lists and untrusted text for use in messages."""

import re
from collections.abc import Iterable

_ESCAPED = re.compile(r"\\(?=u\{)|[^ -~]")


def encodable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot carry."""
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    """Escapes line breaks and whatever else does not print. Different texts stay different."""
    return _ESCAPED.sub(lambda m: m[0] if m[0].isprintable() and m[0] != "\\" else f"\\u{{{ord(m[0]):x}}}", text)


def flat(text: str) -> str:
    """On one line, for a text whose line breaks mean nothing."""
    return one_line(" ".join(text.split()))


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, tuple):
        return " to ".join(map(figure, value))
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def shown(value: object) -> str:
    """A value of any size, short enough for a message."""
    text = repr(value) if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Iterable[object], limit: int = 10) -> str:
    """The first few distinct values, and how many more there are."""
    distinct = list(dict.fromkeys(values))
    first = ", ".join(map(shown, distinct[:limit]))
    return first if len(distinct) <= limit else f"{first} and {len(distinct) - limit:,} more"


def trimmed(name: str) -> str:
    """A name as a page would show it, so that two which look alike are the same."""
    return " ".join(name.split())
