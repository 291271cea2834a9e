"""Measures a judge, or recorded verdicts, against a labelled set."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from statistics import fmean
from typing import Any

from rose.judging.model_judge import Judge
from rose.runs.report import Report
from rose.runs.result import Result
from rose.runs.run import Run
from rose.runs.summary import mean_percent
from rose_validation.agreement import FIGURES, Agreement, agree, rounded
from rose_validation.labels import LabelledSet
from rose_validation.validations import Validation


@dataclass(frozen=True, slots=True)
class Repeats:
    runs: list[dict[str, float | None]]
    mean: dict[str, float | None]
    flip_rate: float | None  # percent of verdicts that differ between two runs, over every pair of runs


@dataclass(frozen=True, slots=True)
class SureVerdicts:
    cases: int
    share: float | None  # percent of the scored cases
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """All but `repeats` describes the first run, whose verdicts are the ones that the judge stands by."""

    validation: Validation
    agreement: Agreement
    disagreements: list[dict[str, Any]]
    baselines: dict[str, Agreement] = field(default_factory=dict)
    repeats: Repeats | None = None
    sure: SureVerdicts | None = None  # recorded verdicts do not say

    def to_dict(self) -> dict[str, Any]:
        agreement = self.agreement
        return self.validation.summary() | {
            "cases": agreement.cases,
            "coverage": round(100 * agreement.scored / agreement.cases, 2),
            "intervals": agreement.intervals,
            "confusion": agreement.confusion,
            "sure": self.sure and asdict(self.sure),
            "baselines": {name: {"scored": b.scored, **rounded(b.figures)} for name, b in self.baselines.items()},
            "repeats": self.repeats and asdict(self.repeats),
            "disagreements": self.disagreements,
        }


def measure_recorded(labelled: LabelledSet, scores: list[int | None], name: str) -> Measurement:
    agreement = agree(labelled.labels, scores)
    return Measurement(
        validation=Validation.of(labelled, scores, rounded(agreement.figures), name),
        agreement=agreement,
        disagreements=_disagreements(labelled, scores, [{"reason": "", "sure": None}] * len(scores)),
    )


async def measure_judge(run: Run, labelled: LabelledSet, repeats: int) -> tuple[Measurement, Report, Counter[str]]:
    """The measurement, the first pass's report, and the statuses of the cases that any pass left unscored."""
    passes = [await replace(run, plan=replace(run.plan, repeat=n)).score(labelled.cases) for n in range(repeats)]
    # The Prover's requests hold nothing of the gold, so only the cases that it skipped cost a call.
    prover_alone = await run.score([replace(case, golds=()) for case in labelled.cases]) if run.model else []
    unscored = Counter[str](
        result.status for each in (*passes, prover_alone) for result in each if result.score is None
    )
    return measure_results(labelled, run.judge, passes, prover_alone), run.report(labelled.cases, passes[0]), unscored


def measure_results(
    labelled: LabelledSet, judge: Judge, runs: list[list[Result]], prover_alone: list[Result] | None = None
) -> Measurement:
    scores = [[result.score for result in results] for results in runs]
    agreements = [agree(labelled.labels, each) for each in scores]
    baselines = {"prover": [result.score for result in prover_alone]} if prover_alone else {}
    baselines["ex"] = [result.ex for result in runs[0]]
    models = (step.model for result in runs[0] for step in result.steps)
    figures = rounded(agreements[0].figures)
    return Measurement(
        validation=Validation.of(labelled, scores[0], figures, judge.name, judge.fingerprint, models),
        agreement=agreements[0],
        disagreements=_disagreements(labelled, scores[0], [{"reason": r.reason, "sure": r.sure} for r in runs[0]]),
        baselines={name: agree(labelled.labels, each) for name, each in baselines.items()},
        repeats=_repeats(scores, agreements) if len(runs) > 1 else None,
        sure=_sure_verdicts(labelled, runs[0]),
    )


def _sure_verdicts(labelled: LabelledSet, results: list[Result]) -> SureVerdicts:
    right = [result.score == label for result, label in zip(results, labelled.labels, strict=True) if result.sure]
    return SureVerdicts(len(right), mean_percent(result.sure for result in results), mean_percent(right))


def _repeats(scores: list[list[int | None]], agreements: list[Agreement]) -> Repeats:
    flips = [
        one != other
        for first, second in combinations(scores, 2)
        for one, other in zip(first, second, strict=True)
        if one is not None and other is not None
    ]
    measured = [agreement.figures for agreement in agreements if agreement.figures]
    mean = {name: fmean(run[name] for run in measured) for name in FIGURES} if measured else {}
    flip_rate = round(100 * fmean(flips), 2) if flips else None
    return Repeats([{"scored": each.scored, **rounded(each.figures)} for each in agreements], rounded(mean), flip_rate)


def _disagreements(
    labelled: LabelledSet, scores: list[int | None], details: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    return [
        {"question_id": case.question_id, "question": case.question, "label": label, "score": score} | detail
        for case, label, score, detail in zip(labelled.cases, labelled.labels, scores, details, strict=True)
        if score is not None and score != label
    ]
