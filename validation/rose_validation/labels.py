"""Reads labelled cases and recorded verdicts. Labels stay here: a judge is given only the cases."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from rose.cases import Case, prediction_key, question_digest
from rose.digests import digest
from rose.formats.fields import marks_of
from rose.formats.reading import AS_WRITTEN, Reading
from rose.formats.records import Record, read_content, read_records, records_of
from rose.formats.rulings import Ruling, judge_scores, read_rulings
from rose.formats.submission import read_submission
from rose.phrases import listed


@dataclass(frozen=True)
class LabelledSet:
    name: str
    cases: list[Case]
    labels: list[int]
    warnings: list[str]
    of_rulings: bool = False  # so an id may stand for several queries

    @property
    def keys(self) -> list[str]:
        """A digest of each case and its label, which shows whether two files hold the same set."""
        pairs = zip(self.cases, self.labels, strict=True)
        return [digest(question_digest(case), prediction_key(case), label) for case, label in pairs]

    @property
    def digest(self) -> str:
        return digest(sorted(self.keys))


def read_labelled(path: Path, reading: Reading = AS_WRITTEN) -> LabelledSet:
    content = read_content(path, reading.columns.values())
    records = reading.applied(records_of(content))
    names = {str(name).strip().lower() for name in records[0].fields}
    if "ruling" in names and "label" not in names:
        return _of_rulings(path.name, read_rulings(path))
    submission = read_submission(content, reading=reading)
    return labelled_set(path.name, submission.cases, records, submission.warnings)


def _of_rulings(name: str, rulings: list[Ruling]) -> LabelledSet:
    """A query has one label: a person's before a model's, and the later before the earlier."""
    # A ruling holds only a digest of a response, so one that is about the response alone labels nothing here.
    usable = (ruling for ruling in rulings if not (ruling.only_as_told and ruling.response))
    ranked = sorted(usable, key=lambda ruling: not ruling.by_model)
    standing = list({replace(ruling, by_model=False, response="").slot: ruling for ruling in ranked}.values())
    cases, seen = [], Counter[str]()
    for case in (ruling.case for ruling in standing):  # a question may have rulings on several queries
        seen[key := str(case.question_id)] += 1
        cases.append(replace(case, question_id=f"{key}#{seen[key]}") if seen[key] > 1 else case)
    models = sum(ruling.by_model for ruling in standing)
    warnings = [f"{name}: {models:,} of the {len(standing):,} cases are model-labelled."] if models else []
    return _checked(LabelledSet(name, cases, [ruling.score for ruling in standing], warnings, of_rulings=True))


def labelled_set(name: str, cases: list[Case], records: list[Record], warnings: list[str]) -> LabelledSet:
    marks = marks_of(records, "label", required=True)
    labels = [int(marks[str(case.question_id)] or 0) for case in cases]
    return _checked(LabelledSet(name, cases, labels, warnings))


def _checked(labelled: LabelledSet) -> LabelledSet:
    warning = f"{labelled.name}: every label is the same, so κ and MCC say nothing."
    return replace(labelled, warnings=[*labelled.warnings, warning]) if len(set(labelled.labels)) == 1 else labelled


def read_verdicts(path: Path, cases: list[Case]) -> tuple[list[int | None], list[str]]:
    """A score or None for each case, and warnings. The report of `rose score --json` will do as a file."""
    return verdicts_from(read_records(path, holder="results"), cases)


def verdicts_from(records: list[Record], cases: list[Case]) -> tuple[list[int | None], list[str]]:
    marks = judge_scores(records)
    ids = [str(case.question_id) for case in cases]
    others = sorted(marks.keys() - set(ids))
    if len(others) == len(marks):
        problem = f"no question_id here is one of the cases' ({listed(others, 3)} against {listed(ids, 3)})"
        raise records[0].refusal(problem, "Give the verdicts that belong to these cases.")
    warning = f"{records[0].source}: verdicts for other cases are ignored: question_id {listed(others)}"
    return [marks.get(question_id) for question_id in ids], [warning] if others else []
