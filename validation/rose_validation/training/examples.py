"""Runs the labelled cases and gathers the judge's evidence on each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rose.execution.sources import DatabaseFolder
from rose.judging.offline.assessment import Assessment, assess
from rose.judging.offline.rules import RuleVerdict
from rose.limits import Limits
from rose.runs.examining import Examiner
from rose_validation.training.corpus import Labelled

NOW = datetime(2025, 9, 1)  # fixed, since some golds compute ages
LIMITS = Limits(timeout_seconds=2)  # skips the few predictions that run for many seconds
NOT_RUN = RuleVerdict("not_run", 0, "the prediction or the gold does not run")


@dataclass(frozen=True, slots=True)
class Example:
    labelled: Labelled
    assessment: Assessment
    ex: int


def gather(corpus: Sequence[Labelled], databases: Path) -> list[Example]:
    """No label reaches the evidence, so it is gathered once for all folds."""
    examples = []
    with DatabaseFolder(databases) as folder:
        opened = {db_id: folder.open(db_id) for db_id in {labelled.case.db_id for labelled in corpus}}
        examiner = Examiner((labelled.case for labelled in corpus), opened, LIMITS, NOW)
        for labelled in corpus:
            examination = examiner.examine(labelled.case)
            ran = examination.golds and not examination.prediction.failure
            examples.append(Example(labelled, assess(examination)[0] if ran else NOT_RUN, examination.ex or 0))
    return examples
