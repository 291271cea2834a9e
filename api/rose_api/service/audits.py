"""Audits in the service. An audit is queued like any run, so it is just as durable."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from rose.audit.auditor import audit_cases
from rose.audit.finding import Finding, keep_findings, stored_findings
from rose.audit.report import AuditReport, audit_report
from rose.cases import Answer, Case
from rose.providers.usage import Usage
from rose.runs.result import Result, unscored
from rose.runs.run import Run
from rose.store.store import Store
from rose_api.service.runs import MOST_SYSTEMS, Runs, StoredRun


async def audit_chunk(run: Run, audit_id: str, cases: Sequence[Case]) -> list[Result]:
    """Keeps the findings. The results have no score, and only tell the queue how each question ended."""
    assert run.plan.audit
    submissions = {}
    for name, run_id in run.plan.audit.systems.items():
        predictions = await asyncio.to_thread(_predictions, run.store, run_id)
        submissions[name] = [predictions.get((case.db_id, case.question)) for case in cases]
    findings = await audit_cases(run, cases, submissions)
    await asyncio.to_thread(keep_findings, run.store, audit_id, cases, findings)
    return [
        replace(unscored(case, finding.status, finding.reason), tags=finding.tags, steps=finding.steps)
        for case, finding in zip(cases, findings, strict=True)
    ]


@lru_cache(maxsize=MOST_SYSTEMS)
def _predictions(store: Store, run_id: str) -> dict[tuple[str, str], Answer | None]:
    entries, _ = Runs(store).entries(Runs(store).get(run_id))
    return {(entry.case.db_id, entry.case.question): entry.case.prediction for entry in entries}


def stored_audit(store: Store, run: StoredRun) -> AuditReport:
    entries, _ = Runs(store).entries(run)
    cases = [entry.case for entry in entries]
    findings = [
        finding or replace(Finding.blank(entry.case), status=entry.result.status, reason=entry.result.reason)
        for entry, finding in zip(entries, stored_findings(store, cases, run.id), strict=True)
    ]
    return audit_report(store, run.plan, cases, findings, Usage(**run.usage), run.warnings)
