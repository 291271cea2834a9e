"""All the work on a case that needs no model."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from rose.cases import Case
from rose.execution.engine import DatabaseUnavailable
from rose.judging.briefs import Briefs
from rose.judging.judge import Judge, ModelJudge
from rose.judging.offline.writes import decide_write
from rose.limits import Limits
from rose.runs.examiner import Examiner
from rose.runs.outcome import before_judging, judged
from rose.runs.result import Result, unscored


class Examined(NamedTuple):
    result: Result
    briefs: Briefs | None = None  # if a model has to go on from here


@dataclass(frozen=True, slots=True)
class Groundwork:
    judge: Judge
    limits: Limits
    now: datetime
    metrics: tuple[str, ...]

    def examine(self, case: Case, examiner: Examiner) -> Examined:
        """Blocks."""
        try:
            return self._examine(case, examiner)
        except DatabaseUnavailable as error:
            return Examined(unscored(case, "database-missing", str(error)))

    def _examine(self, case: Case, examiner: Examiner) -> Examined:
        examination = examiner.examine(case)
        result = before_judging(examination, self.metrics)
        if result.score is not None:
            return Examined(result)
        if isinstance(self.judge, ModelJudge):
            return Examined(result, Briefs.of(examination, values=not self.limits.no_values))
        if not examination.golds:
            return Examined(replace(result, reason=f"{result.reason} The offline judge needs a gold that runs."))
        return Examined(judged(result, decide_write(examination) if case.writes else self.judge.decide(examination)))
