"""Scores all candidates as one run, so that a query that several of them share is judged once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from rose.candidates.outcome import CandidateScores, CandidateTotals, outcome_of, total
from rose.candidates.reading import CandidateSet
from rose.runs.report import Report
from rose.runs.result import unscored
from rose.runs.run import Run


@dataclass(frozen=True, repr=False)
class CandidateReport:
    summary: CandidateTotals
    outcomes: list[CandidateScores]
    run: Report  # of every candidate as a case of its own

    def to_dict(self) -> dict[str, Any]:
        """What ``rose candidates --json`` prints."""
        questions = [
            vars(outcome) | {"candidates": {name: result.to_dict() for name, result in outcome.candidates.items()}}
            for outcome in self.outcomes
        ]
        run = replace(self.run, cases=[], results=[]).to_dict()
        del run["results"]
        return run | {"summary": asdict(self.summary), "questions": questions}


async def score_candidate_sets(run: Run, candidate_sets: Sequence[CandidateSet]) -> CandidateReport:
    report = await run.score_and_report([case for each in candidate_sets if not each.unfinished for case in each.cases])
    remaining, outcomes = iter(report.results), []
    for candidate_set in candidate_sets:
        if why := candidate_set.unfinished:
            results = [unscored(candidate_set.question, "waiting", f"The system has not finished ({why}).")]
        else:
            results = list(islice(remaining, len(candidate_set.cases)))
        outcomes.append(await run.in_thread(outcome_of, candidate_set, results, run))
    return CandidateReport(total(outcomes), outcomes, report)
