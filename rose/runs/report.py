"""A finished run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

from rose.cases import Case, question_digest
from rose.formats.rulings import without_rows
from rose.providers.usage import Usage
from rose.runs.estimate import Estimate
from rose.runs.result import Result
from rose.runs.sampling import Sample
from rose.runs.summary import Summary


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    judge: str
    validated: bool  # whether this judge has been measured against labels in this store
    signature: str
    now: datetime
    summary: Summary
    usage: Usage
    cases: Sequence[Case]
    results: list[Result]
    warnings: list[str]
    exported: int = 0  # requests written to the batch file
    estimate: Estimate | None = None  # only in a dry run
    sample: Sample | None = None  # if the cases were drawn from more

    def of_sample(self, sample: Sample | None) -> Self:
        """The dataset's digest names the questions that were drawn, but not which of their repeats."""
        if not sample:
            return self
        return replace(self, sample=sample, signature=f"{self.signature}|sample:{sample.size}-seed-{sample.seed}")

    @property
    def to_review(self) -> list[Result]:
        """The cases with no gold that a person should look at: failed, then unsure, then with symptoms."""
        ranks = enumerate(map(review_rank, self.cases, self.results))
        return [self.results[at] for _, at in sorted((rank, at) for at, rank in ranks if rank)]

    @property
    def disagreements(self) -> list[Result]:
        """The scored cases on which ROSE and EX differ."""
        return [r for r in self.results if r.score is not None and r.ex is not None and r.score != r.ex]

    @property
    def unsure(self) -> list[Result]:
        """The scored cases whose verdict the judge cannot stand behind."""
        return [result for result in self.results if result.sure is False]

    def to_dict(self) -> dict[str, Any]:
        """What ``rose score --json`` prints."""
        return {
            "judge": self.judge,
            "validated": self.validated,
            "signature": self.signature,
            "now": self.now.isoformat(),
            "summary": asdict(self.summary),
            "usage": asdict(self.usage),
            "exported": self.exported,
            "estimate": self.estimate and asdict(self.estimate),
            "sample": self.sample and asdict(self.sample),
            "review": [result.question_id for result in self.to_review],
            "warnings": self.warnings,
            "results": [saved_result(*each) for each in zip(self.cases, self.results, strict=True)],
        }

    def __repr__(self) -> str:
        s = self.summary
        return f"<Report ROSE {s.rose}, EX {s.ex}, {s.scored} of {s.cases} cases scored by {self.judge}>"


def review_rank(case: Case, result: Result) -> tuple[bool, ...]:
    """Lower for a case that needs a look sooner, and empty if it needs none."""
    is_doubted = result.score == 0 or result.sure is False or (result.symptoms and not result.ruling)
    if case.golds or case.answerable is False or not is_doubted:
        return ()
    return result.score != 0, result.sure is not False, not result.symptoms.keys() - {"no-query"}


def saved_result(case: Case, result: Result) -> dict[str, Any]:
    """With all that `rose rule` and `rose compare` need of the case."""
    return result.to_dict() | {"evidence": ""} | without_rows(case) | {"question_digest": question_digest(case)[:16]}
