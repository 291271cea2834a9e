"""A finished audit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rose.audit import exploring
from rose.audit.auditor import Auditor, Submissions, default_threshold
from rose.audit.finding import Finding, keep_findings, stored_findings
from rose.audit.review import Decision, decisions_on
from rose.cases import Case, dataset_digest
from rose.digests import digest
from rose.errors import InputError
from rose.providers.usage import Usage
from rose.runs.estimate import Estimate
from rose.runs.runner import Runner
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


async def run_audit(
    runner: Runner, cases: Sequence[Case], submissions: Submissions, threshold: float | None
) -> AuditReport:
    if runner.asking and runner.settings.limits.no_values:
        raise InputError(
            "the auditing model explores the data", source="--no-values", mend="Audit with --judge offline."
        )
    scorer, asking = await runner.prepare(cases), runner.asking
    threshold = default_threshold(runner.judge) if threshold is None else threshold
    auditor = Auditor(scorer, threshold, asking.asker() if asking else None)
    findings = await auditor.audit(cases, submissions, runner.settings.concurrency if asking else 0, runner.progress)
    keep_findings(runner.store, digest(runner.judge.fingerprint, exploring.FINGERPRINT), cases, findings)
    estimator = asking and asking.estimator
    if asking:
        asking.export(())
    return AuditReport(
        judge=runner.judge.name,
        dataset=dataset_digest(cases),
        now=scorer.now.isoformat(),
        threshold=threshold,
        submissions=sorted(submissions),
        results=ranked(runner.store, cases, findings),
        usage=asking.usage if asking else Usage(),
        warnings=runner.warnings + (asking.warnings() if asking else []),
        exported=asking.exported if asking else 0,
        estimate=estimator.estimate(exploring.LEAST_CALLS, exploring.MOST_CALLS) if estimator else None,
    )
