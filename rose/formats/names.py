"""The names of a case's fields, however they are spelt."""

import re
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
