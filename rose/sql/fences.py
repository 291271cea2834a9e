"""Takes SQL out of the Markdown fence that a model put round it."""

import re

_LANGUAGE = re.compile(r"[ \t]*(?:sql|sqlite3?|postgres(?:ql)?|pgsql|mysql|duckdb|text)\b", re.IGNORECASE)
_STARTS_AS_SQL = re.compile(r"\s*(?:(?:select|with|values)\b|--|/\*)", re.IGNORECASE)


def unfence(text: str) -> str | None:
    """The content of the text's one fenced block, or None if that is not what the text is."""
    opening = re.search(r"`{3,}", text)
    parts = re.split(f"{opening[0]}(?!`)", text) if opening else []
    # In text that starts as SQL, backticks belong to a literal or a name.
    if len(parts) not in (2, 3) or _STARTS_AS_SQL.match(parts[0]):
        return None
    language = _LANGUAGE.match(parts[1])
    return parts[1][language.end() if language else 0 :].strip()
