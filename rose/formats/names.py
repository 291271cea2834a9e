"""The names of a case's fields, however they are spelt, and names as messages show them."""

import re
from collections.abc import Iterable
from functools import lru_cache

PREDICTION_FIELDS = ("predicted_sql", "predicted_result")
GOLD_SQL_FIELDS = ("gold_sql", "sql", "query")
_FIELDS = (
    *("question_id", "db_id", "question", "evidence", "difficulty", "dialogue", "documents", "gold_result"),
    *("writes", "setup_sql"),
    *PREDICTION_FIELDS,
    *GOLD_SQL_FIELDS,
)
_BY_LETTERS = {name.replace("_", ""): name for name in _FIELDS}


@lru_cache(maxsize=1024)
def case_field(key: object) -> str | None:
    """The field that a key or header names, whatever its letter case, padding and word breaks."""
    return _BY_LETTERS.get(re.sub(r"[\s_-]+", "", str(key)).lower())


def shown(value: object) -> str:
    """A value of any size, short enough for a message."""
    text = repr(value) if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Iterable[object], limit: int = 10) -> str:
    """The first few distinct values, and how many more there are."""
    distinct = list(dict.fromkeys(values))
    first = ", ".join(map(shown, distinct[:limit]))
    return first if len(distinct) <= limit else f"{first} and {len(distinct) - limit:,} more"
