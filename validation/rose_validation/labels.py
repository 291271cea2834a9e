"""Reads labelled cases and recorded verdicts. Labels stay here: a judge is given only the cases."""

from dataclasses import dataclass
from pathlib import Path

from rose.cases import Case, question_digest
from rose.digests import digest
from rose.formats.fields import marks_of
from rose.formats.records import Record, read_records
from rose.formats.submission import read_submission
from rose.phrases import listed


@dataclass(frozen=True)
class LabelledSet:
    name: str
    cases: list[Case]
    labels: list[int]
    warnings: list[str]

    @property
    def keys(self) -> list[str]:
        """A digest of each case and its label, which shows whether two files hold the same set."""
        pairs = zip(self.cases, self.labels, strict=True)
        return [digest(question_digest(case), case.prediction, label) for case, label in pairs]

    @property
    def digest(self) -> str:
        return digest(sorted(self.keys))


def read_labelled(path: Path) -> LabelledSet:
    submission = read_submission(path)
    return labelled_set(path.name, submission.cases, read_records(path), submission.warnings)


def labelled_set(name: str, cases: list[Case], records: list[Record], warnings: list[str]) -> LabelledSet:
    marks = marks_of(records, "label", required=True)
    labels = [int(marks[str(case.question_id)] or 0) for case in cases]
    if len(set(labels)) == 1:
        warnings = [*warnings, f"{name}: every label is the same, so κ and MCC say nothing."]
    return LabelledSet(name, cases, labels, warnings)


def read_verdicts(path: Path, cases: list[Case]) -> tuple[list[int | None], list[str]]:
    """A score or None for each case, and warnings. The report of `rose score --json` will do as a file."""
    return verdicts_from(read_records(path, holder="results"), cases)


def verdicts_from(records: list[Record], cases: list[Case]) -> tuple[list[int | None], list[str]]:
    marks = marks_of(records, "score", required=False)
    ids = [str(case.question_id) for case in cases]
    others = sorted(marks.keys() - set(ids))
    if len(others) == len(marks):
        problem = f"no question_id here is one of the cases' ({listed(others, 3)} against {listed(ids, 3)})"
        raise records[0].refusal(problem, "Give the verdicts that belong to these cases.")
    warning = f"{records[0].source}: verdicts for other cases are ignored: question_id {listed(others)}"
    return [marks.get(question_id) for question_id in ids], [warning] if others else []
