"""A run of the solver."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rose.audit.proposals import keep_proposals, needs_gold
from rose.cases import Case
from rose.formats.writing import record_of
from rose.providers.usage import Usage
from rose.runs.estimate import Estimate
from rose.runs.run import Run
from rose.solving.draft import Draft, proposal_of
from rose.solving.solver import solve_cases

_OF_THE_QUESTION = ("question_id", "db_id", "question", "dialogue", "documents", "setup_sql", "now")


@dataclass(frozen=True, kw_only=True)
class SolveReport:
    judge: str
    now: str
    k: int
    cases: Sequence[Case]
    drafts: list[Draft]
    usage: Usage
    warnings: list[str]
    exported: int
    estimate: Estimate | None

    @property
    def unfinished(self) -> list[Draft]:
        return [draft for draft in self.drafts if draft.status != "ok"]

    @property
    def summary(self) -> dict[str, int]:
        candidates = [candidate for draft in self.drafts for candidate in draft.candidates]
        winners = [draft.chosen for draft in self.drafts if draft.chosen]
        return {
            "questions": len(self.drafts),
            "finished": len(self.drafts) - len(self.unfinished),
            "answered": len(winners),
            "unanimous": sum(draft.unanimous for draft in self.drafts),
            "proposed": sum(draft.proposal is not None for draft in self.drafts),
            "candidates": len(candidates),
            "python_written": sum(candidate.language == "python" for candidate in candidates),
            "python_won": sum(winner.language == "python" for winner in winners),
            "untranslated": sum(winner.sql is None for winner in winners),
            "calls": sum(len(draft.steps) for draft in self.drafts),
            "input_tokens": sum(draft.input_tokens for draft in self.drafts),
            "output_tokens": sum(draft.output_tokens for draft in self.drafts),
        }

    def records(self) -> Iterator[dict[str, Any]]:
        """What `rose candidates` reads. An unfinished question says so, since one that is absent would score 0."""
        for case, draft in zip(self.cases, self.drafts, strict=True):
            record = {name: value for name, value in record_of(case).items() if name in _OF_THE_QUESTION}
            record |= {"evidence": case.evidence, "candidates": [each.as_offered() for each in draft.candidates]}
            if draft.status != "ok":
                record["unfinished"] = draft.status
            if draft.proposal:
                record["proposal"] = draft.proposal.to_dict()
            yield record

    def to_dict(self) -> dict[str, Any]:
        return {
            "judge": self.judge,
            "now": self.now,
            "k": self.k,
            "summary": self.summary,
            "usage": asdict(self.usage),
            "exported": self.exported,
            "estimate": self.estimate and asdict(self.estimate),
            "warnings": self.warnings,
            "results": [draft.to_dict() for draft in self.drafts],
        }


async def run_solver(run: Run, cases: Sequence[Case], k: int, *, python: bool = True) -> SolveReport:
    """Drafts an answer to each question, and keeps a proposal for each that needs a gold."""
    drafts, remaining = await solve_cases(run, cases, k, python)
    drafts = [
        replace(draft, proposal=proposal_of(draft, k, run.plan.judge)) if needs_gold(case) else draft
        for case, draft in zip(cases, drafts, strict=True)
    ]
    assert run.model
    run.model.export(())
    estimate = None
    if run.model.estimator:
        waiting = max(remaining.waiting, 1)
        estimate = run.model.estimator.estimate(remaining.least // waiting, math.ceil(remaining.most / waiting))
    else:
        await asyncio.to_thread(keep_proposals, run.store, cases, [draft.proposal for draft in drafts])
    return SolveReport(
        judge=run.plan.judge,
        now=run.plan.now.isoformat(),
        k=k,
        cases=cases,
        drafts=drafts,
        usage=run.usage,
        warnings=run.all_warnings(),
        exported=run.model.exported,
        estimate=estimate,
    )
