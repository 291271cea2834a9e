"""Compares two stored runs as `rose compare --common` does: on the questions that both have unchanged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from rose.boards.baseline import by_occurrence, is_live, is_recorded
from rose.boards.significance import noise_by_totals, paired
from rose.cases import Case, Table, question_digest
from rose.errors import InputError
from rose.formats.rulings import without_rows
from rose.formats.writing import case_of
from rose.phrases import counted
from rose.runs.summary import mean_percent
from rose.store.tables import questions, run_cases, run_rulings
from rose_api.comparison_documents import CaseSide, Change, ChangedCase, ComparisonOut
from rose_api.documents import Page
from rose_api.service.datasets import matching
from rose_api.service.errors import Conflict
from rose_api.service.history import change_in_words, point_of, settings_changed
from rose_api.service.runs import RunCase, StoredRun, run_case_of
from rose_api.service.service import Service

Places = tuple[int | None, int | None]  # a question's position in the baseline, and in the run


@dataclass(frozen=True, slots=True)
class _Question:
    identity: str | None  # known only within one dataset
    digest: str
    score: int | None


def check_comparable(run: StoredRun) -> None:
    if run.kind != "score":
        raise InputError(f"run {run.id} has no score, since it is an audit or a validation")
    if run.summary is None:
        raise Conflict(f"Run {run.name or run.id} is still being scored. Compare it once it has ended.")


def compare_totals(run: StoredRun, baseline: StoredRun) -> ComparisonOut:
    """For a key that may not see single cases. It reads no case, so it tells nothing that the two runs do not."""
    about = _about(run, baseline, in_full=False)
    ours, theirs = about["run"].rose, about["baseline"].rose
    difference = noise = None
    if ours is not None and theirs is not None and run.summary and baseline.summary and _is_one_version(run, baseline):
        passed = run.summary["passed"], baseline.summary["passed"]
        difference, noise = round(100 * (passed[0] - passed[1]) / run.cases, 2), noise_by_totals(run.cases, *passed)
    figures = {"rose": ours, "baseline_rose": theirs, "difference": difference, "within_noise": noise}
    return ComparisonOut(**about, **figures, aggregates_only=True)


def first_change(counts: Mapping[Change, int]) -> Change:
    """The list that is most worth opening."""
    return "fixed" if counts.get("fixed") and not counts["broken"] else "broken"


class Comparisons:
    def __init__(self, service: Service) -> None:
        self._service, self._store = service, service.store

    def compare(
        self, run: StoredRun, baseline: StoredRun, change: Change | None, offset: int, limit: int
    ) -> ComparisonOut:
        """With no `change`, the cases are those of `first_change`."""
        about = _about(run, baseline, in_full=True)
        old, new = self._questions(baseline, run), self._questions(run, baseline)
        earlier = by_occurrence((f"{each.identity} {each.digest}", at) for at, each in enumerate(old))
        later = by_occurrence((f"{each.identity} {each.digest}", at) for at, each in enumerate(new))
        same = [(earlier[key], at) for key, at in later.items() if key in earlier]
        otherwise = self._ruled_otherwise(run, baseline) if "rulings" in about["differences"] else set()
        pairs = [(was, at) for was, at in same if new[at].digest not in otherwise]
        ruled: list[Places] = [(was, at) for was, at in same if new[at].digest in otherwise]
        lists = _by_change(old, new, pairs) | _unpaired(old, new, same)
        about["warnings"] += _not_compared(lists, len(ruled))
        lists["left_out"] += ruled

        scored = [(old[was].score, new[at].score) for was, at in pairs if None not in (old[was].score, new[at].score)]
        before, after = [score for score, _ in scored], [score for _, score in scored]
        # A summary has no score when its scored cases say nothing of the others, as when a judge was down.
        is_fair = scored and all(each.summary and each.summary["rose"] is not None for each in (run, baseline))
        test = paired(after, before) if is_fair else None
        counts = {name: len(places) for name, places in lists.items()}
        chosen = lists[change or first_change(counts)]
        total, end = len(chosen), offset + limit
        cases = self._cases(run, baseline, chosen[offset:end])
        return ComparisonOut(
            **about,
            aggregates_only=False,
            rose=mean_percent(after) if test else None,
            baseline_rose=mean_percent(before) if test else None,
            difference=test.difference if test else None,
            within_noise=test.within_noise if test else None,
            test=test,
            counts=counts,
            cases=Page(items=cases, total=total, next_offset=end if end < total else None),
        )

    def _questions(self, run: StoredRun, other: StoredRun) -> list[_Question]:
        """By position."""
        c = run_cases.c
        query = sa.select(c.score).where(c.run_id == run.id).order_by(c.position)
        # Recorded rows are those of their own day, so they are no part of the question.
        recorded = all(is_recorded(each.signature or "") for each in (run, other))
        if run.dataset and run.dataset == other.dataset and (_is_one_version(run, other) or not recorded):
            version = matching(self._service.datasets.find(run.dataset, run.dataset_version))
            query = query.join(questions, version & (questions.c.position == c.position))
            rows = self._rows(query.add_columns(questions.c.identity, questions.c.digest))
            return [_Question(identity, digest, score) for score, identity, digest in rows]
        needed = c.case if recorded else sa.case((c.question.is_(None), c.case))  # older runs kept no digest
        return [
            _Question(None, _content(case_of(record), recorded) if record else digest, score)
            for score, digest, record in self._rows(query.add_columns(c.question, needed))
        ]

    def _ruled_otherwise(self, run: StoredRun, baseline: StoredRun) -> set[str]:
        """The digests of the questions on which the two runs were scored under different rulings."""
        query = sa.select(run_rulings.c.question, run_rulings.c.rulings)
        ours, theirs = (
            {row.question: row.rulings for row in self._rows(query.where(run_rulings.c.run_id == each.id))}
            for each in (run, baseline)
        )
        return {question for question in ours | theirs if ours.get(question) != theirs.get(question)}

    def _cases(self, run: StoredRun, baseline: StoredRun, places: Sequence[Places]) -> list[ChangedCase]:
        old, new = self._entries(baseline, [was for was, _ in places]), self._entries(run, [at for _, at in places])
        cases = []
        for was, at in places:
            case = (new.get(at) or old[was]).case
            sides = {"before": _side(old.get(was)), "after": _side(new.get(at))}
            cases.append(ChangedCase(question_id=case.question_id, question=case.question, **sides))
        return cases

    def _entries(self, run: StoredRun, positions: Sequence[int | None]) -> dict[int | None, RunCase]:
        query = run_cases.select().where(run_cases.c.run_id == run.id)
        return {
            row.position: run_case_of(row) for row in self._store.rows_among(query, run_cases.c.position, positions)
        }

    def _rows(self, query: sa.Select[Any]) -> Sequence[Any]:
        with self._store.reading() as connection:
            return connection.execute(query).all()


def _about(run: StoredRun, baseline: StoredRun, *, in_full: bool) -> dict[str, Any]:
    """What the two runs say of themselves."""
    if run.id == baseline.id:
        raise InputError("is the run itself", source="baseline", mend="Choose another run.")
    ours, theirs = (point_of(each, hidden=each.hidden and not in_full) for each in (run, baseline))
    warnings = [
        f"The comparison may mean nothing. In {name}, {text.partition(': ')[2]}"
        for name, point in (("this run", ours), ("the baseline", theirs))
        for text in point.grave_warnings
    ]
    changed = settings_changed(baseline, run)
    if parts := [change_in_words(name, *pair) for name, pair in changed.items() if name not in ("dataset", "rulings")]:
        warnings.append(f"The runs were scored differently. {'. '.join(parts)}. A change may not be the system's.")
    if run.signature and is_live(run.signature) and not is_recorded(run.signature):
        warnings.append("A server's rows may have changed between the two runs, which their signatures cannot show.")
    return {"run": ours, "baseline": theirs, "differences": changed, "warnings": warnings}


def _is_one_version(run: StoredRun, other: StoredRun) -> bool:
    return run.dataset is not None and (run.dataset, run.dataset_version) == (other.dataset, other.dataset_version)


def _content(case: Case, recorded: bool) -> str:
    queries = tuple(gold for gold in case.golds if not isinstance(gold, Table))
    return question_digest(replace(case, golds=queries) if recorded else case)


def _by_change(old: list[_Question], new: list[_Question], pairs: list[tuple[int, int]]) -> dict[Change, list[Places]]:
    lists: dict[Change, list[Places]] = {"broken": [], "fixed": [], "unscored": []}
    for was, at in pairs:
        if None in (old[was].score, new[at].score):
            lists["unscored"].append((was, at))
        elif old[was].score != new[at].score:
            lists["fixed" if new[at].score else "broken"].append((was, at))
    return lists


def _unpaired(old: list[_Question], new: list[_Question], same: list[tuple[int, int]]) -> dict[Change, list[Places]]:
    """A question that has changed is still shown beside what it was, if its identity leads there."""
    gone = {old[was].identity or was: was for was in sorted(set(range(len(old))) - {was for was, _ in same})}
    fresh = sorted(set(range(len(new))) - {at for _, at in same})
    left_out: list[Places] = [(gone.pop(new[at].identity or "", None), at) for at in fresh]
    return {"left_out": left_out, "removed": [(was, None) for was in gone.values()]}


def _not_compared(lists: dict[Change, list[Places]], ruled: int) -> list[str]:
    added = sum(was is None for was, _ in lists["left_out"])
    counts = {
        "with another wording or gold": len(lists["left_out"]) - added,
        "under other rulings": ruled,
        "that the baseline lacks": added,
        "that only the baseline has": len(lists["removed"]),
        "unscored in either run": len(lists["unscored"]),
    }
    parts = [f"{counted(count, 'question')} {why}" for why, count in counts.items() if count]
    return [f"Not compared: {'; '.join(parts)}."] if parts else []


def _side(entry: RunCase | None) -> CaseSide | None:
    if entry is None:
        return None
    sql = without_rows(entry.case).get("predicted_sql")
    return CaseSide(position=entry.position, score=entry.result.score, predicted_sql=sql, reason=entry.result.reason)
