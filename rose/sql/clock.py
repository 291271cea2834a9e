"""Pins the clock of the engines that have no setting for it."""

from datetime import datetime

from rose.engines import Dialect
from rose.sql.tokens import tokenize

_TYPES = {
    **dict.fromkeys(("current_date", "today", "curdate", "utc_date"), "DATE"),
    **dict.fromkeys(("current_time", "localtime", "curtime", "utc_time"), "TIME"),
    **dict.fromkeys(("localtimestamp", "utc_timestamp", "sysdate", "unix_timestamp"), "TIMESTAMP"),
    **dict.fromkeys(("current_timestamp", "now", "get_current_timestamp", "clock_timestamp"), "TIMESTAMPTZ"),
    **dict.fromkeys(("statement_timestamp", "transaction_timestamp"), "TIMESTAMPTZ"),
}
_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}


def pin_clock(sql: str, dialect: Dialect, now: datetime) -> tuple[str, bool]:
    """The SQL with the pinned time in place of each reading of the clock, and whether there was one."""
    tokens = tokenize(sql, dialect)
    words = [token.text.lower() for token in tokens]
    if words[:1] in (["create"], ["alter"]):  # a view or a default keeps its own words
        return sql, False
    pinned, reads = sql, False
    for index in reversed(range(len(tokens))):
        word, following = words[index], words[index + 1 : index + 4]
        length = 3 if following[:2] == ["(", ")"] else 1 if word in _KEYWORDS else 0
        if word in _KEYWORDS and following[::2] == ["(", ")"]:  # with a precision
            length = 4
        if word in _TYPES and length and words[index - 1] not in (".", "as"):
            last, reads = tokens[index + length - 1], True
            moment = f"CAST(CAST('{now.isoformat(' ')}' AS TIMESTAMP) AS {_TYPES[word]})"
            if not dialect.sets_clock:
                pinned = f"{pinned[: tokens[index].start]}({moment}){pinned[last.start + len(last.text) :]}"
    return pinned, reads
