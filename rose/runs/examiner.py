"""Examines many cases while running each distinct query once."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime

from rose.analysis.examination import Examination
from rose.analysis.side import Side, side_of
from rose.cases import Answer, Case
from rose.execution.engine import Database
from rose.limits import Limits


class Examiner:
    """Keeps a query's rows only until the last case that needs them has been examined."""

    def __init__(self, cases: Iterable[Case], databases: Mapping[str, Database], limits: Limits, now: datetime) -> None:
        self._databases, self._limits, self._now = databases, limits, now
        self._uses = Counter(
            _key(case, answer) for case in cases for answer in (case.prediction, *case.golds) if isinstance(answer, str)
        )
        self._sides: dict[Hashable, Side] = {}
        self._lock = threading.Lock()

    def examine(self, case: Case) -> Examination:
        """Blocks. Raises DatabaseUnavailable."""
        prediction, *golds = (self._side(case, answer) for answer in (case.prediction, *case.golds))
        return Examination.of(case, self._now, prediction, golds)

    def _side(self, case: Case, answer: Answer | None) -> Side:
        database = self._databases[case.db_id]
        if not isinstance(answer, str):
            return side_of(answer, case, database, self._limits, self._now)
        key = _key(case, answer)
        with self._lock:
            side = self._sides.pop(key, None) or side_of(answer, case, database, self._limits, self._now)
            self._uses[key] -= 1
            if self._uses[key] > 0:
                self._sides[key] = side
        return side


def _key(case: Case, sql: str) -> Hashable:
    return case.db_id, case.writes, case.context.setup_sql, sql.strip(" \t\r\n;")
