"""Scores all candidates as one run, so that a query that several of them share is judged once."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from rose.candidates.contest import Contest
from rose.candidates.outcome import Outcome, Totals, outcome_of, total
from rose.runs.report import Report
from rose.runs.runner import Runner, check_cases


@dataclass(frozen=True, repr=False)
class CandidateReport:
    summary: Totals
    outcomes: list[Outcome]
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


async def score_contests(runner: Runner, contests: Sequence[Contest]) -> CandidateReport:
    questions = [contest.question for contest in contests]
    cases = [case for contest in contests for case in contest.cases]
    check_cases(cases, runner.settings.limits.run_cases)
    scorer = await runner.prepare(questions)
    results = await runner.score(scorer, cases)
    remaining = iter(results)
    outcomes = []
    for contest in contests:
        own = list(islice(remaining, len(contest.cases)))
        outcomes.append(await asyncio.to_thread(outcome_of, contest, own, scorer))
    return CandidateReport(total(outcomes), outcomes, replace(runner.report(scorer, questions, results), cases=cases))
