"""A finished audit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rose.audit import model_review
from rose.audit.auditor import Submissions, audit_cases
from rose.audit.finding import Finding, keep_findings, stored_findings
from rose.audit.review import Decision, decisions_on
from rose.cases import Case
from rose.digests import digest
from rose.providers.usage import Usage
from rose.runs.estimate import Estimate
from rose.runs.plan import Plan
from rose.runs.run import Run
from rose.store.store import Store

Reviewed = tuple[Finding, list[Decision]]


@dataclass(frozen=True, kw_only=True)
class AuditReport:
    judge: str
    dataset: str  # its digest
    now: str
    threshold: float
    submissions: list[str]
    results: list[Reviewed]  # the likeliest wrong gold first
    usage: Usage
    warnings: list[str]
    exported: int = 0
    estimate: Estimate | None = None

    @property
    def flagged(self) -> list[Reviewed]:
        return [(finding, decisions) for finding, decisions in self.results if finding.tags]

    @property
    def summary(self) -> dict[str, int]:
        findings = [finding for finding, _ in self.results]
        audited = sum(finding.status == "ok" for finding in findings)
        tags = {tag: sum(tag in finding.tags for finding in findings) for tag in ("GoldX", "AmbQ")}
        undecided = sum(not decisions for _, decisions in self.flagged)
        return {"questions": len(findings), "audited": audited, **tags, "undecided": undecided}

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("judge", "dataset", "now", "threshold", "submissions")}
        return plain | {
            "summary": self.summary,
            "usage": asdict(self.usage),
            "exported": self.exported,
            "estimate": self.estimate and asdict(self.estimate),
            "warnings": self.warnings,
            "results": list(map(reviewed_dict, self.results)),
        }


def ranked(store: Store, cases: Sequence[Case], findings: Sequence[Finding]) -> list[Reviewed]:
    return sorted(zip(findings, decisions_on(store, cases), strict=True), key=lambda reviewed: reviewed[0].urgency)


def stored_queue(store: Store, cases: Sequence[Case]) -> list[Reviewed]:
    """The newest finding for each question that has one, from whichever audit, the most urgent first."""
    found = [(case, finding) for case, finding in zip(cases, stored_findings(store, cases), strict=True) if finding]
    return ranked(store, [case for case, _ in found], [finding for _, finding in found])


def reviewed_dict(reviewed: Reviewed) -> dict[str, Any]:
    finding, made = reviewed
    return asdict(finding) | {"decisions": list(map(asdict, made))}


def audit_report(
    store: Store, plan: Plan, cases: Sequence[Case], findings: Sequence[Finding], usage: Usage, warnings: list[str]
) -> AuditReport:
    assert plan.audit
    return AuditReport(
        judge=plan.judge,
        dataset=plan.dataset_digest,
        now=plan.now.isoformat(),
        threshold=plan.audit.threshold,
        submissions=sorted(plan.audit.systems),
        results=ranked(store, cases, findings),
        usage=usage,
        warnings=warnings,
    )


async def run_audit(run: Run, cases: Sequence[Case], submissions: Submissions) -> AuditReport:
    """Audits all the cases at once, and keeps the findings."""
    findings = await audit_cases(run, cases, submissions)
    keep_findings(run.store, digest(run.plan.fingerprint, model_review.FINGERPRINT), cases, findings)
    report = audit_report(run.store, run.plan, cases, findings, run.usage, run.all_warnings())
    if not run.model:
        return report
    run.model.export(())
    estimator = run.model.estimator
    estimate = estimator.estimate(model_review.LEAST_CALLS, model_review.MOST_CALLS) if estimator else None
    return replace(report, exported=run.model.exported, estimate=estimate)
