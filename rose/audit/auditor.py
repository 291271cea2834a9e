"""Audits each question's gold: by checks, by pooled submissions and, if the judge has one, by a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from rose.analysis.side import Side
from rose.audit import model_review
from rose.audit.checks import check_gold
from rose.audit.finding import Finding
from rose.audit.fixes import audited_fix, best_fix
from rose.audit.observations import THRESHOLD, Inquiry, Observation, p_ambiguous, p_gold_wrong
from rose.audit.pooling import counterexample_evidence, pool_evidence
from rose.cases import Answer, Case, question_digest
from rose.concurrency import run_all
from rose.errors import InputError, RoseError, bug_report
from rose.execution.children import CORES
from rose.execution.database import DatabaseChanged, DatabaseUnavailable
from rose.judging.cascade import Asker
from rose.judging.model_judge import ModelJudge
from rose.judging.stance import is_refusal
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.providers.exchange import Unanswered
from rose.runs.plan import AuditPlan
from rose.runs.result import Preview, result_of
from rose.runs.run import Run
from rose.store.cache import results_about

MODEL_THRESHOLD = 0.5  # docs/audit.md says how it was chosen
AMBIGUITY_THRESHOLD = 0.5
Submissions = Mapping[str, Sequence[Answer | None]]  # each system's predictions, in the order of the cases


def plan_audit(run: Run, threshold: float | None, systems: Mapping[str, str]) -> Run:
    """Completes an audit's plan. `systems` says where each pooled system's predictions are kept."""
    if run.model and run.plan.limits.no_values:
        problem = "the auditing model explores the data, which --no-values keeps from it"
        raise InputError(problem, source="--judge", mend="Audit with the offline judge.")
    usual = MODEL_THRESHOLD if run.model else THRESHOLD
    audit = AuditPlan(usual if threshold is None else threshold, dict(systems))
    return replace(run, plan=replace(run.plan, kind="audit", audit=audit))


async def audit_cases(run: Run, cases: Sequence[Case], submissions: Submissions) -> list[Finding]:
    assert run.plan.audit
    found: dict[int, Finding] = {}

    async def take_turns(auditor: _Auditor, queue: Iterator[tuple[int, Case]]) -> None:
        for position, case in queue:
            predictions = {name: answers[position] for name, answers in submissions.items()}
            try:
                found[position] = await auditor.audit(case, predictions)
            except DatabaseUnavailable as error:
                found[position] = replace(Finding.blank(case), status=error.status, reason=str(error))
            except RoseError:
                raise
            except Exception as error:  # one gold must not end the audit
                found[position] = replace(Finding.blank(case), status="worker-error", reason=bug_report(error))
            run.progress(len(found), len(cases))

    async with run.asker() as asker:
        auditor, queue = _Auditor(run, run.plan.audit.threshold, asker), enumerate(cases)
        await run_all(
            take_turns(auditor, queue) for _ in range(2 * CORES + (run.model.concurrency if run.model else 0))
        )
    run.warnings += sorted({finding.reason for finding in found.values() if finding.status == DatabaseChanged.status})
    return [found[position] for position in range(len(cases))]


@dataclass(frozen=True)
class _Auditor:
    run: Run
    threshold: float
    asker: Asker | None

    async def audit(self, case: Case, predictions: Mapping[str, Answer | None]) -> Finding:
        database, judge, threads = self.run.databases[case.db_id], self.run.judge, self.run.threads
        if isinstance(database, DatabaseUnavailable):
            return replace(Finding.blank(case), status=database.status, reason=str(database))
        if not case.golds or case.answerable is False:
            return replace(Finding.blank(case), status="no-gold", reason="The question has no gold to audit.")
        if not case.answerable and await self.run.in_thread(is_refusal, self.run.side(case.golds[0], case)):
            return replace(Finding.blank(case), status="no-gold", reason="The gold is a refusal, not a query.")
        inquiry, finding = await self.run.in_thread(self._without_model, case, predictions)
        if isinstance(judge, ModelJudge):
            assert self.asker
            told = self.run.plan.glossary if judge.reads_words else None, judge.prompts.house_rules
            try:
                opinion = await model_review.examine(inquiry, finding.evidence, judge.model, self.asker, threads, *told)
            except Unanswered as error:
                evidence = tuple(replace(each, fix=None) for each in finding.evidence)  # none has been audited
                return replace(finding, status=error.status, reason=error.reason, p_gold_wrong=None, evidence=evidence)
            failure = inquiry.gold.failure
            finding = replace(
                finding,
                p_gold_wrong=1.0 if failure and not failure.imposed else opinion.p_gold_wrong,
                p_ambiguous=opinion.p_ambiguous,
                kind=None if opinion.kind == "none" else opinion.kind,
                reason=opinion.reason,
                evidence=(*opinion.evidence, *finding.evidence),
                steps=opinion.steps,
            )
        finding = await self.run.in_thread(self._concluded, inquiry, finding)
        database.check_files()
        return finding

    def _without_model(self, case: Case, predictions: Mapping[str, Answer | None]) -> tuple[Inquiry, Finding]:
        sides: dict[str, Side] = {}

        def side(answer: Answer | None) -> Side:
            fresh = self.run.side(answer, case)
            return sides.setdefault(answer.strip(), fresh) if isinstance(answer, str) else fresh

        # The offline judge's verdicts are left out: it knows nothing that the checks do not.
        stored = map(result_of, results_about(self.run.store, question_digest(case)))
        submitted = {name: side(answer) for name, answer in predictions.items() if answer is not None}
        inquiry = Inquiry(case, side(case.golds[0]), side, submitted, [result for result in stored if result.steps])
        evidence = [*check_gold(inquiry), *pool_evidence(inquiry), *counterexample_evidence(inquiry)]
        evidence.sort(key=lambda each: (each.suggests != GOLD_WRONG, each.suggests is None, -each.strength))
        telling: list[Observation] = [each for each in evidence if each.suggests]
        return inquiry, replace(
            Finding.blank(case),
            p_gold_wrong=round(p_gold_wrong(evidence), 3),
            p_ambiguous=round(p_ambiguous(evidence), 3),
            kind=telling[0].kind if telling else None,
            reason=telling[0].text if telling else "Nothing was found against the gold, which does not prove it right.",
            gold_result=None if inquiry.gold.failure else Preview.of(inquiry.gold.table),
            evidence=tuple(evidence),
        )

    def _concluded(self, inquiry: Inquiry, finding: Finding) -> Finding:
        marks = {
            GOLD_WRONG: (finding.p_gold_wrong or 0) >= self.threshold,
            AMBIGUOUS: (finding.p_ambiguous or 0) >= AMBIGUITY_THRESHOLD,
        }
        tags = tuple(tag for tag, marked in marks.items() if marked)
        return _with_fix(inquiry, replace(finding, tags=tags), by_model=isinstance(self.run.judge, ModelJudge))


def _with_fix(inquiry: Inquiry, finding: Finding, *, by_model: bool) -> Finding:
    """Offers the best fix, and leaves in the evidence no other that is not whole.

    A model has weighed the checks' findings, so only its own fix is offered, and no check rewrites that.
    """
    audit = cache(partial(audited_fix, inquiry))
    fixes = [(each, audit(each.fix, repair=each.layer != "model") if each.fix else None) for each in finding.evidence]
    best = best_fix(fix for each, fix in fixes if each.layer == "model" or not by_model)
    evidence = (replace(each, fix=fix.sql if fix and (fix is best or not fix.leaves) else None) for each, fix in fixes)
    finding = replace(finding, evidence=tuple(evidence))
    return replace(finding, fix=best.sql, fix_result=best.result, fix_leaves=best.leaves) if best else finding
