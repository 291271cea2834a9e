"""All the work on a case that needs no model: running its queries, comparing them, and the offline verdict."""

import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

from rose.analysis.examination import Examination
from rose.analysis.recorded import recorded_sides
from rose.analysis.side import Side, side_of
from rose.cases import Answer, Case
from rose.errors import bug_report
from rose.execution.database import Database, DatabaseUnavailable
from rose.execution.recorded import NoDatabase
from rose.formats.rulings import Ruling
from rose.judging.briefs import Briefs
from rose.judging.model_judge import Judge, ModelJudge
from rose.judging.offline import OfflineJudge
from rose.judging.offline.told import invented_verdict, refusal_verdict, response_verdict
from rose.judging.offline.writes import decide_write
from rose.judging.precedents import Precedents, find_precedents
from rose.judging.stance import Stance
from rose.judging.verdict import Verdict
from rose.limits import Limits
from rose.runs.plan import Plan
from rose.runs.recording import before_judging, judged
from rose.runs.result import Note, Result, printable, unscored
from rose.runs.rulings import NO_RULINGS, RunRulings, overruled
from rose.runs.symptoms import symptom_notes


class Examiner:
    """Runs each distinct query of many cases once, and keeps its rows until the last case that needs them."""

    def __init__(
        self,
        cases: Iterable[Case],
        databases: Mapping[str, Database],
        limits: Limits,
        now: datetime,
        rulings: RunRulings = NO_RULINGS,
    ) -> None:
        self._databases, self._limits, self._now = databases, limits, now
        self.rulings = rulings
        self._uses = Counter(
            _key(case, answer)
            for case in cases
            for answer in (case.prediction, *case.golds, *(ruling.sql for ruling in rulings.on_queries(case)))
            if isinstance(answer, str)
        )
        self._sides: dict[Hashable, Side] = {}
        self._lock = threading.Lock()

    def examine(self, case: Case) -> Examination:
        """Runs the prediction and the golds. Raises DatabaseUnavailable."""
        prediction, *golds = self.sides(case)
        return Examination.of(case, case.now or self._now, prediction, golds)

    def sides(self, case: Case) -> list[Side]:
        """The prediction, and then each gold."""
        if isinstance(database := self._databases[case.db_id], NoDatabase):
            return recorded_sides(case, database, self._limits, case.now or self._now)
        return [self.side(case, answer) for answer in (case.prediction, *case.golds)]

    def side(self, case: Case, answer: Answer | None) -> Side:
        database, now = self._databases[case.db_id], case.now or self._now
        if not isinstance(answer, str):
            return side_of(answer, case, database, self._limits, now)
        key = _key(case, answer)
        with self._lock:
            side = self._sides.pop(key, None) or side_of(answer, case, database, self._limits, now)
            self._uses[key] -= 1
            if self._uses[key] > 0:
                self._sides[key] = side
        return side


def _key(case: Case, sql: str) -> Hashable:
    return case.db_id, case.now, case.writes, case.context.setup_sql, sql.strip(" \t\r\n;")


_LARGEST_BATCH = 64


def batches(cases: Sequence[Case], least: int) -> list[list[int]]:
    """Groups positions into batches of `least` or more. Cases with one gold stay together, to share its result."""
    sharing: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, case in enumerate(cases):
        gold = case.golds[0] if case.golds else None
        sharing[case.db_id, gold if isinstance(gold, str) else case.question].append(position)
    made: list[list[int]] = []
    for key in sorted(sharing, key=lambda key: key[0]):
        for index, position in enumerate(sorted(sharing[key], key=lambda position: cases[position].question)):
            if not made or len(made[-1]) >= (_LARGEST_BATCH if index else least):
                made.append([])
            made[-1].append(position)
    return made


class Examined(NamedTuple):
    result: Result
    briefs: Briefs | None = None  # if a model has to go on from here
    precedents: Precedents = Precedents()
    response: Verdict | None = None  # on what the user was told, if no model will read that
    settling: Ruling | None = None  # on this very response or refusal

    def concluded(self, verdict: Verdict | None) -> Result:
        """The result once the judge has decided, or could not."""
        result = judged(self.result, verdict) if verdict else self.result
        if self.settling:
            return overruled(result, Precedents(self.settling))
        if result.stage in ("refusal", "response"):  # a ruling is on the query, which is beside the point here
            return result
        result = overruled(result, self.precedents)
        if not (result.score and self.response) or self.response.sure:
            return result
        reason = f"{result.reason} {self.response.reason}"
        if self.response.score:
            return replace(result, sure=False, reason=reason)
        failed = replace(result, score=0, sure=False, probability=None, ruling=None)
        return replace(failed, mistake=self.response.mistake, stage="response", reason=self.response.reason)


def examine_case(judge: Judge, plan: Plan, examiner: Examiner, case: Case) -> Examined:
    """The case's result, and briefs if a model has to go on from there. This blocks while SQL runs."""
    try:
        whole = examiner.examine(case)
        ruled = [(ruling, examiner.side(case, ruling.sql)) for ruling in examiner.rulings.on_queries(case)]
        stance = Stance.of(whole)
        result = before_judging(stance.examination, plan.also)
        result = result if stance.examination is whole else replace(result, ex=whole.ex)
        # A response quotes rows, so it is kept from a model that may see none.
        hidden = plan.limits.no_values and case.response and whole.prediction.query
        reader = judge if isinstance(judge, ModelJudge) and judge.reads_words and not hidden else None
        if whole.prediction.failure and stance.words is None:
            return Examined(result)
        so_far = Examined(result, settling=examiner.rulings.settling(case, result.rows_digest))
        if so_far.settling and not examiner.rulings.judge_anyway:
            judge, reader = offline_judge(), None  # a model's verdict would be paid for and not used
        if stance.words is not None or stance.expected == "refusal":
            return _examine_refusal(reader, plan, stance, so_far)
        response = response_verdict(case, whole.prediction) if case.response and not reader else None
        return _examine_query(judge, plan, stance, so_far._replace(response=response), ruled, examiner.rulings)
    except DatabaseUnavailable as error:
        return Examined(unscored(case, error.status, str(error)))
    except Exception as error:  # one case must not end the run, nor pass for a wrong answer
        return Examined(unscored(case, "worker-error", bug_report(error)))


def _examine_refusal(reader: ModelJudge | None, plan: Plan, stance: Stance, so_far: Examined) -> Examined:
    """For a system that gave no rows, or that gave some although the data holds no answer."""
    case, result = stance.examination.case, so_far.result
    if result.stage == "syntax" and not (stance.may_decline or stance.needs_a_reader):
        return Examined(so_far._replace(result=replace(result, mistake="no-answer", declined=True)).concluded(None))
    result = replace(result, score=None, sure=None, mistake=None, stage=None, status="ok", reason="")
    if reader and (case.response if stance.words is None else stance.needs_a_reader):
        return _briefed(reader, plan, stance, so_far._replace(result=result))
    if not (verdict := invented_verdict(stance) if stance.words is None else refusal_verdict(stance)):
        reason = "The system gave no rows. With no gold, it takes a model to tell whether it could have."
        result = replace(result, status="no-gold", reason=reason, declined=True)
    return Examined(so_far._replace(result=result).concluded(verdict))


def _examine_query(
    judge: Judge, plan: Plan, stance: Stance, so_far: Examined, ruled: list[tuple[Ruling, Side]], rulings: RunRulings
) -> Examined:
    examination, result, verdict = stance.examination, so_far.result, None
    case = examination.case
    if not case.golds:
        result = replace(result, notes=(*result.notes, *symptom_notes(case, examination.prediction)))
    precedents = find_precedents(examination, ruled, offline_judge(), models_vote=isinstance(judge, OfflineJudge))
    if precedents.reads_clock:
        result = _with_clock(result, examination, "was compared with a ruled query that reads the clock")
    if isinstance(judge, ModelJudge):
        result = _explained(result, examination)
        if not precedents.binding or rulings.judge_anyway or (case.response and not so_far.response):
            return _briefed(judge, plan, stance, so_far._replace(result=result, precedents=precedents))
    elif examination.golds:
        verdict = decide_write(examination) if case.writes else judge.decide(examination)
    else:
        failed = f"{result.reason} The offline judge needs a gold that runs."
        result = replace(result, reason=failed if result.reason else "With no gold, it takes a model to judge a query.")
    return Examined(so_far._replace(result=result, precedents=precedents).concluded(verdict))


def _briefed(judge: ModelJudge, plan: Plan, stance: Stance, examined: Examined) -> Examined:
    briefs, result = judge.brief(stance, values=not plan.limits.no_values, glossary=plan.glossary), examined.result
    if briefs.tells_date and not result.reads_clock:
        result = _with_clock(result, stance.examination, "was judged by a model that was told the date")
    return examined._replace(result=result, briefs=briefs)


def _with_clock(result: Result, examination: Examination, text: str) -> Result:
    """The note puts the run's clock into the cache key and the signature. A case's own is in the dataset's digest."""
    note = Note("prediction", "clock", f"{text}, pinned to {examination.now.isoformat(' ')}")
    return result if examination.case.now else replace(result, notes=(*result.notes, note))


offline_judge = cache(OfflineJudge)


def _explained(result: Result, examination: Examination) -> Result:
    """The difference is the offline judge's, and so is the mistake unless the model names one."""
    if examination.match or not examination.golds or examination.case.writes:
        return result
    verdict = offline_judge().decide(examination)
    return replace(result, mistake=verdict.mistake, difference=verdict.difference and printable(verdict.difference))
