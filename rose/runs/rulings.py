"""Rulings in a run: which are in force, what they make of a judge's verdict, and a model's verdicts as new ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rose.cases import Case, QuestionId, Table, question_digest
from rose.digests import digest
from rose.errors import InputError
from rose.formats.identity import follow
from rose.formats.rulings import Ruling, asked_digest, gold_words, without_rows
from rose.judging.precedents import Precedents
from rose.phrases import counted, listed
from rose.runs.result import Result, Ruled

VERSION = 2  # of the way in which rulings are weighed, here and in `find_precedents`

_WORD_STAGES = ("refusal", "response")
_LAPSED = (
    "Rulings have lapsed, since the question or its db_id has changed: question_id {}. Rule again, or remove them."
)
_STALE = "A model's rulings have lapsed, since the gold has changed: question_id {}. Judge these again."
_OTHER_GOLD = "Rulings that were made under another gold still hold: question_id {}. Rule again to confirm them."
_OPPOSED = "Rulings on the same query disagree, and the later one holds: question_id {}."


@dataclass(frozen=True, slots=True)
class RunRulings:
    by_question: Mapping[str, Sequence[Ruling]]  # by the digest of a question and its golds, the oldest first
    judge_anyway: bool = False  # ask a model even about a ruled query, since a board needs the judge's own verdict

    def on(self, case: Case) -> Sequence[Ruling]:
        return self.by_question.get(question_digest(case), ()) if self.by_question else ()

    def on_queries(self, case: Case) -> list[Ruling]:
        return [ruling for ruling in self.on(case) if not ruling.only_as_told]

    def settling(self, case: Case, rows: str | None) -> Ruling | None:
        """The ruling on this very response or refusal. A person's outranks a model's, and a later one an earlier."""
        found = None
        for ruling in sorted(self.on(case), key=lambda ruling: not ruling.by_model):
            if ruling.settles(case, rows):
                found = ruling
            elif found and not ruling.only_as_told and ruling.sql == case.prediction and ruling.score != found.score:
                # Passing a query does not make its response true.
                found = found if found.only_as_told and ruling.score else None
        return found

    def only_on(self, cases: Iterable[Case]) -> "RunRulings":
        return replace(self, by_question={question_digest(case): found for case in cases if (found := self.on(case))})

    def digest(self, question: str) -> str | None:
        """Names all in a question's rulings that can change a score. Authors and notes cannot."""
        deciding = [
            (
                each.sql,
                each.score,
                each.by_model,
                *[(each.response, each.rows, each.only_as_told)] * each.is_about_words,
            )
            for each in self.by_question.get(question, ())
        ]
        return digest(question, deciding, VERSION)[:16] if deciding else None

    def result_key(self, question: str, key: str) -> str:
        """Only a question that has rulings gets another key, so the others' stored results stay in use."""
        texts = [(ruling.by, ruling.note) for ruling in self.by_question.get(question, ())]
        return digest(key, self.digest(question), texts, self.judge_anyway) if texts else key


NO_RULINGS = RunRulings({})


def in_force(
    rulings: Sequence[Ruling], questions: Sequence[Case], reworded: Mapping[str, str] | None = None
) -> tuple[RunRulings, list[str]]:
    """Each question's rulings, and warnings. Those about other questions are ignored, since a run may be a sample.

    `reworded` leads from the `asked_digest` that a question is known to have had to the one that it has.
    """
    if not rulings:
        return NO_RULINGS, []
    by_asked: dict[str, list[Ruling]] = defaultdict(list)
    for ruling in rulings:
        by_asked[asked_digest(ruling.case)].append(ruling)
    found: dict[str, list[Ruling]] = {}
    told: dict[str, list[QuestionId]] = defaultdict(list)
    asked = list(map(asked_digest, questions))
    for case, key in zip(questions, asked, strict=True):
        scores: dict[str, int] = {}
        holding, gold = [], gold_words(case)
        for ruling in by_asked.get(key, ()):
            # A person rules on the question. A model was also shown the gold.
            if gold_words(ruling.case) != gold or ruling.case.answerable != case.answerable:
                told[_STALE if ruling.by_model else _OTHER_GOLD].append(case.question_id)
                if ruling.by_model:
                    continue
            if not ruling.by_model and scores.setdefault(ruling.slot, ruling.score) != ruling.score:
                told[_OPPOSED].append(case.question_id)
            holding.append(ruling)
        if holding:
            found[question_digest(case)] = holding
    if lapsed := _lapsed(by_asked, questions, asked, reworded or {}):
        told[_LAPSED] = lapsed
    return RunRulings(found), [text.format(listed(question_ids)) for text, question_ids in told.items()]


def _lapsed(
    by_asked: Mapping[str, list[Ruling]], questions: Sequence[Case], asked: list[str], reworded: Mapping[str, str]
) -> list[QuestionId]:
    """The questions that have a ruling under other words, and have not been ruled on again."""
    unmet = sorted(by_asked.keys() - {*asked})
    if not unmet:
        return []
    followed = follow([by_asked[key][-1].case for key in unmet], questions)
    successors = {unmet[at]: now for at, now in zip(followed, asked, strict=True) if at is not None} | {**reworded}
    unrenewed = {
        now
        for key in unmet
        if (now := successors.get(key)) and {r.sql for r in by_asked[key]} - {r.sql for r in by_asked.get(now, ())}
    }
    return [case.question_id for case, key in zip(questions, asked, strict=True) if key in unrenewed]


def overruled(result: Result, precedents: Precedents) -> Result:
    """Lays the rulings over the judge's result, which may be unscored."""
    if ruling := precedents.binding:
        return _ruled(
            result,
            ruling,
            "This answer" if ruling.only_as_told else "This query",
            sure=not precedents.contested,
            binds=True,
        )
    votes = precedents.votes
    lead = sum(1 if vote.ruling.score else -1 for vote in votes if vote.decides)
    score = int(lead > 0) if lead else result.score
    against = [vote.ruling for vote in votes if vote.ruling.score != score]
    behind = sorted(
        (vote for vote in votes if vote.ruling.score == score), key=lambda vote: (vote.decides, vote.settles)
    )
    subject = "Another query with the same answer"
    if score != result.score:
        best = behind[-1]
        # Against the judge, only a person's pass is as good as a gold.
        sure = best.settles and bool(score) and not (against or best.ruling.by_model or precedents.contested)
        return _ruled(result, best.ruling, subject, sure=sure, binds=False)
    if score is None:
        return result
    if against or precedents.contested:
        doubt = _said(subject, against[-1]) if against else "A model has both passed and failed this query."
        return replace(result, sure=False, reason=f"{result.reason} {doubt}")
    if behind and behind[-1].settles and not result.sure:
        return _ruled(result, behind[-1].ruling, subject, sure=True, binds=False)
    return result


def _ruled(result: Result, ruling: Ruling, subject: str, *, sure: bool, binds: bool) -> Result:
    return replace(
        result,
        score=ruling.score,
        sure=sure,
        mistake=None if ruling.score else result.mistake or "other",
        stage="ruling",
        reason=_said(subject, ruling),
        probability=None,
        ruling=Ruled(binds, ruling.by, ruling.sql, result.score, result.reason),
    )


def _said(subject: str, ruling: Ruling) -> str:
    by = f" by {ruling.by}" if ruling.by else ""
    return f"{subject} was ruled a {'pass' if ruling.score else 'fail'}{by}" + (
        f": {ruling.note}" if ruling.note else "."
    )


def ruling_on(case: Case, result: Mapping[str, Any], score: int, **about: str) -> Ruling:
    """A person's ruling on a result. Where the query is not what is in doubt, it holds only for what was told."""
    if isinstance(case.prediction, Table) or not (without_rows(case)["predicted_sql"] or case.response):
        raise InputError("the prediction has no SQL", source="ruling", mend="A ruling is about a query.")
    if score and result.get("stage") == "syntax" and not result.get("declined"):
        mend = "No ruling can pass a query that gives no answer."
        raise InputError("the prediction did not run", source="ruling", mend=mend)
    turns_on_words = result.get("stage") in _WORD_STAGES or result.get("declined") or case.answerable is False
    may_blame_response = case.response and not score and result.get("score") != 0
    only_as_told = turns_on_words or may_blame_response or result.get("mistake") == "wrong-response"
    if only_as_told or result.get("score") == 1:
        return Ruling.on(case, score, bool(only_as_told), rows_digest=result.get("rows_digest") or "", **about)
    return Ruling.on(replace(case, response=None), score, False, **about)  # its response has not been checked


def model_rulings(judge: str, cases: Iterable[Case], results: Iterable[Result]) -> tuple[list[Ruling], list[str]]:
    """The verdicts that a model gave, and warnings. Its reasons are left out, since they may quote rows."""
    rulings, tables = [], 0
    for case, result in zip(cases, results, strict=True):
        stages = [step.stage for step in result.steps]
        if result.stage not in stages:
            continue
        if isinstance(case.prediction, Table):
            tables += 1
        else:
            read = case if stages[0] in _WORD_STAGES else replace(case, response=None)
            about = {"model": judge, "rows_digest": (read.response and result.rows_digest) or ""}
            rulings.append(Ruling.on(read, result.score or 0, result.stage in _WORD_STAGES, **about))
    warning = f"Not saved as rulings, which hold no rows: {counted(tables, 'prediction')} with no SQL."
    return rulings, [warning] * bool(tables)
