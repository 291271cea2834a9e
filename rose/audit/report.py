"""A finished audit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rose.audit import model_review
from rose.audit.auditor import Submissions, audit_cases
from rose.audit.file_decisions import FileDecisions
from rose.audit.finding import Finding, keep_findings
from rose.audit.review import Review
from rose.cases import Case, File
from rose.digests import digest
from rose.providers.usage import Usage
from rose.runs.estimate import Estimate
from rose.runs.plan import Plan
from rose.runs.run import Run
from rose.runs.trouble import Trouble, trouble_from


@dataclass(frozen=True, kw_only=True)
class AuditReport:
    judge: str
    dataset: str  # its digest
    now: str
    threshold: float
    submissions: list[str]
    results: list[Review]  # the likeliest wrong gold first
    usage: Usage
    warnings: list[str]
    exported: int = 0
    estimate: Estimate | None = None

    @property
    def flagged(self) -> list[Review]:
        return [review for review in self.results if review.finding.tags]

    @property
    def unfinished(self) -> list[Finding]:
        return [review.finding for review in self.results if review.finding.status != "ok"]

    @property
    def trouble(self) -> Trouble | None:
        said = [(str(review.finding.status), review.finding.reason) for review in self.results]
        return trouble_from(Counter(status for status, _ in said), said)

    @property
    def summary(self) -> dict[str, int]:
        findings = [review.finding for review in self.results]
        audited = sum(finding.status == "ok" for finding in findings)
        tags = {tag: sum(tag in finding.tags for finding in findings) for tag in ("GoldX", "AmbQ")}
        undecided = sum(review.state == "open" for review in self.flagged)
        return {"questions": len(findings), "audited": audited, **tags, "undecided": undecided}

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("judge", "dataset", "now", "threshold", "submissions")}
        return plain | {
            "summary": self.summary,
            "usage": asdict(self.usage),
            "exported": self.exported,
            "estimate": self.estimate and asdict(self.estimate),
            "warnings": self.warnings,
            "results": [review.to_dict() for review in self.results],
        }


def ranked(reviews: Iterable[Review]) -> list[Review]:
    return sorted(reviews, key=lambda review: review.finding.urgency)


def audit_report(plan: Plan, reviews: Iterable[Review], usage: Usage, warnings: list[str]) -> AuditReport:
    assert plan.audit
    return AuditReport(
        judge=plan.judge,
        dataset=plan.dataset_digest,
        now=plan.now.isoformat(),
        threshold=plan.audit.threshold,
        submissions=sorted(plan.audit.systems),
        results=ranked(reviews),
        usage=usage,
        warnings=warnings,
    )


async def run_audit(run: Run, file: File, cases: Sequence[Case], submissions: Submissions) -> AuditReport:
    """Audits all of a file's cases at once, and keeps the findings."""
    findings = await audit_cases(run, cases, submissions)
    keep_findings(run.store, digest(run.plan.fingerprint, model_review.FINGERPRINT), cases, findings)
    reviews = map(Review, cases, findings, FileDecisions(run.store, file, cases).on(cases))
    report = audit_report(run.plan, reviews, run.usage, run.all_warnings())
    if not run.model:
        return report
    run.model.export(())
    estimator = run.model.estimator
    estimate = estimator.estimate(model_review.LEAST_CALLS, model_review.MOST_CALLS) if estimator else None
    return replace(report, exported=run.model.exported, estimate=estimate)
