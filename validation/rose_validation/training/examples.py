"""Runs the labelled cases and has the judge assess each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rose.execution.sources import DatabaseFolder
from rose.judging.offline.assessment import Assessment, assess
from rose.limits import Limits
from rose.runs.examining import Examiner
from rose_validation.training.corpus import Labelled

NOW = datetime(2025, 9, 1)  # fixed, since some golds compute ages
LIMITS = Limits(timeout_seconds=2)  # skips the few predictions that run for many seconds


@dataclass(frozen=True, slots=True)
class Example:
    labelled: Labelled
    assessment: Assessment | None  # None if the prediction or the gold does not run
    ex: int

    @property
    def score(self) -> int:
        return self.assessment.verdict.score if self.assessment else 0


def gather(corpus: Sequence[Labelled], databases: Path) -> list[Example]:
    examples = []
    with DatabaseFolder(databases) as folder:
        opened = {db_id: folder.open(db_id) for db_id in {labelled.case.db_id for labelled in corpus}}
        examiner = Examiner((labelled.case for labelled in corpus), opened, LIMITS, NOW)
        for labelled in corpus:
            examination = examiner.examine(labelled.case)
            ran = examination.golds and not examination.prediction.failure
            examples.append(Example(labelled, assess(examination)[0] if ran else None, examination.ex or 0))
    return examples
