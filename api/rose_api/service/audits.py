"""Audits in the service. An audit is queued like any run, so it is just as durable."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from rose.audit.auditor import Submissions, audit_cases
from rose.audit.finding import Finding, audit_findings, keep_findings
from rose.audit.report import AuditReport, audit_report
from rose.audit.review import Review
from rose.cases import Answer, Case, question_digest
from rose.formats.writing import case_of
from rose.providers.usage import Usage
from rose.runs.result import Result, unscored
from rose.runs.run import Run
from rose.store.store import Store
from rose.store.tables import questions, run_cases, runs
from rose_api.service.datasets import Datasets
from rose_api.service.reviews import Reviews
from rose_api.service.runs import Runs, StoredRun


async def audit_chunk(run: Run, audit_id: str, cases: Sequence[Case]) -> list[Result]:
    """Keeps the findings. The results have no score, and only tell the queue how each question ended."""
    assert run.plan.audit
    submissions = await asyncio.to_thread(_predictions, run.store, audit_id, run.plan.audit.systems, cases)
    findings = await audit_cases(run, cases, submissions)
    await asyncio.to_thread(keep_findings, run.store, audit_id, cases, findings, queued=True)
    return [
        replace(unscored(case, finding.status, finding.reason), tags=finding.tags, steps=finding.steps)
        for case, finding in zip(cases, findings, strict=True)
    ]


def _predictions(store: Store, audit_id: str, systems: Mapping[str, str], cases: Sequence[Case]) -> Submissions:
    """What each system answered to these questions alone, in whichever version of the dataset it was given."""
    audit, ours, theirs = runs.alias(), questions.alias(), questions.alias()
    query = (
        sa.select(ours.c.record, run_cases.c.run_id, run_cases.c.case)
        .join_from(audit, ours, (ours.c.dataset == audit.c.dataset) & (ours.c.version == audit.c.dataset_version))
        .join(theirs, (theirs.c.dataset == ours.c.dataset) & (theirs.c.identity == ours.c.identity))
        .join(runs, (runs.c.dataset == theirs.c.dataset) & (runs.c.dataset_version == theirs.c.version))
        .join(run_cases, (run_cases.c.run_id == runs.c.id) & (run_cases.c.position == theirs.c.position))
        .where(audit.c.id == audit_id, runs.c.id.in_(systems.values()))
    )
    given: dict[tuple[str, object], Answer | None] = {}
    for row in store.rows_among(query, ours.c.digest, list(map(question_digest, cases))) if systems else ():
        given[row.run_id, row.record["question_id"]] = case_of(row.case).prediction
    return {name: [given.get((run_id, case.question_id)) for case in cases] for name, run_id in systems.items()}


def stored_audit(store: Store, run: StoredRun) -> AuditReport:
    assert run.dataset
    entries, _ = Runs(store).entries(run)
    made = Reviews(store, Datasets(store).find(run.dataset, run.dataset_version)).decisions()
    reviews = (
        Review(
            entry.case,
            finding or replace(Finding.blank(entry.case), status=entry.result.status, reason=entry.result.reason),
            made.get(entry.position, []),
        )
        for entry, finding in zip(entries, audit_findings(store, [each.case for each in entries], run.id), strict=True)
    )
    return audit_report(run.plan, reviews, Usage(**run.usage), run.warnings)
