"""An audit in the service is a run whose cases are audited instead of scored, so it is just as durable."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from rose.audit.auditor import Auditor
from rose.audit.finding import Finding, keep_findings, stored_findings
from rose.audit.report import AuditReport, ranked
from rose.cases import Answer, Case
from rose.judging.cascade import Asker
from rose.judging.verdict import GOLD_WRONG
from rose.providers.usage import Usage
from rose.runs.result import Result, unscored
from rose.runs.scorer import Scorer
from rose.store.store import Store
from rose_api.service.runs import MOST_SYSTEMS, AuditPlan, Run, Runs


async def audit_cases(run: Run, plan: AuditPlan, scorer: Scorer, asker: Asker, cases: Sequence[Case]) -> list[Result]:
    """Keeps the findings. The results that it returns only carry the run's progress."""
    submissions = {}
    for name, run_id in plan.systems.items():
        predictions = await asyncio.to_thread(_predictions, scorer.store, run_id)
        submissions[name] = [predictions.get((case.db_id, case.question)) for case in cases]
    findings = await Auditor(scorer, plan.threshold, asker).audit(cases, submissions, len(cases))
    await asyncio.to_thread(keep_findings, scorer.store, run.id, cases, findings)
    return [
        replace(
            unscored(case, finding.status, finding.reason),
            score=int(GOLD_WRONG not in finding.tags) if finding.status == "ok" else None,
            tags=finding.tags,
            steps=finding.steps,
        )
        for case, finding in zip(cases, findings, strict=True)
    ]


@lru_cache(maxsize=MOST_SYSTEMS)
def _predictions(store: Store, run_id: str) -> dict[tuple[str, str], Answer | None]:
    entries, _ = Runs(store).entries(Runs(store).get(run_id))
    return {(entry.case.db_id, entry.case.question): entry.case.prediction for entry in entries}


def audit_report(store: Store, run: Run, plan: AuditPlan) -> AuditReport:
    entries, _ = Runs(store).entries(run)
    cases = [entry.case for entry in entries]
    findings = [
        finding or replace(Finding.blank(entry.case), status=entry.result.status, reason=entry.result.reason)
        for entry, finding in zip(entries, stored_findings(store, cases, run.id), strict=True)
    ]
    return AuditReport(
        judge=run.judge,
        dataset=run.plan.dataset_digest,
        now=run.plan.now.isoformat(),
        threshold=plan.threshold,
        submissions=sorted(plan.systems),
        results=ranked(store, cases, findings),
        usage=Usage(**run.usage),
        warnings=run.warnings,
    )
