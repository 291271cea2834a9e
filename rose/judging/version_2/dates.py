"""Whether a judge must know the date. Telling it always would make every stored reply a reply for one day."""

import re
from collections.abc import Iterable, Sequence

from rose.analysis.side import Side
from rose.sql.tokens import Token

_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?=(?:[01]\d(?:[0-3]\d)?)?(?![\d.]))")
_PERIOD = r"(?:hour|\w*day|\w*night|week|weekend|month|quarter|season|year)s?"
_RELATIVE = re.compile(
    rf"\b(?:today|tonight|yesterday|tomorrow|now|ago|so far|to.date|[ymqw]td|recent(?:ly)?|overdue|upcoming"
    rf"|(?:this|last|next|past|previous|current|prior|coming|trailing) (?:\w+ ){{0,2}}{_PERIOD})\b",
    re.IGNORECASE,
)


def may_depend_on_date(asked: str, sides: Sequence[Side]) -> bool:
    tokens = (token for side in sides if side.query for token in side.query.tokens)
    return any(side.execution.reads_clock for side in sides) or refers_to_calendar(asked, tokens)


def refers_to_calendar(asked: str, tokens: Iterable[Token]) -> bool:
    """A query that names a year which the question does not has taken it from the calendar, in any language."""
    if _RELATIVE.search(asked):
        return True
    literals = " ".join(token.text for token in tokens if token.kind in ("string", "number", "double"))
    named = {int(year) + step for year in _YEAR.findall(asked) for step in (-1, 0, 1)}  # a range ends next door
    return any(int(year) not in named for year in _YEAR.findall(literals))
