"""Scores a baseline's predictions as a newer run's were scored, so that only the predictions differ between the two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rose.boards.baseline import Change, Comparison, Rescored, Saved, is_recorded, reading_reports
from rose.cases import Case, QuestionId, question_digest
from rose.errors import InputError
from rose.execution.database import DatabaseUnavailable
from rose.formats.fields import Submitted, case_from_record
from rose.formats.identity import follow
from rose.formats.records import Record
from rose.formats.rulings import asked_digest
from rose.limits import Limits
from rose.phrases import listed
from rose.runs.options import RunOptions, read_now
from rose.runs.plan import differences, parts_of
from rose.runs.report import Report
from rose.runs.run import Run
from rose.runs.summary import mean_percent

_LIMITS = {"timeout": "timeout_seconds", "memory": "memory_mib", "sql": "sql_bytes", "rows": "result_rows"}
_DATA = {"databases", "engine"}
_BY_CASE = {"dataset", "rulings", "sample"}  # parts of a signature that each result also has for itself


@dataclass(frozen=True)
class _Pair:
    case: Case  # as the run has it
    new: Saved
    old: Saved

    @property
    def old_case(self) -> Case:
        """Without its response, which spoke of the rows of its own day."""
        return Submitted(self.old.get("predicted_sql")).to(self.case)

    def known_before(self, same_signature: bool) -> Saved | None:
        """The result that the baseline's prediction would get today, if a report already holds it."""
        same_sql = self.old_case.prediction == self.case.prediction
        is_about_sql = self.case.response is None or self.new["score"] == 1
        if same_sql and is_about_sql and self.can_be_judged:
            return self.new
        same_case = all(self.old.get(name) == self.new.get(name) for name in ("question_digest", "rulings_digest"))
        return self.old if same_signature and same_case and self.old["score"] is not None else None

    @property
    def can_be_judged(self) -> bool:
        """A report lacks the rows of a bare result, and an answer may have failed or declined by its response alone."""
        responded = self.old.get("response") or self.old.get("responded")
        return self.old_case.prediction is not None and not (
            responded and (self.old["score"] == 0 or self.old.get("declined"))
        )


class Rescoring:
    """Raises InputError, before any work, if the reports cannot be compared.

    Args:
        dataset: The run's questions. They are needed only where a gold is a table, which a report leaves out.
    """

    def __init__(self, run: Saved, baseline: Saved, dataset: Sequence[Case] = ()) -> None:
        self._run, self._baseline = run, baseline
        with reading_reports(run, baseline):
            if is_recorded(run["signature"]):
                mend = "Leave out --databases: each of its verdicts rests on the rows recorded with it."
                raise InputError("the run was scored with --no-execute", mend=mend)
            self._judge, self._now = str(run["judge"]), read_now(run["now"])
            self._limits = _limits_in(run["signature"])
            self.questions = _whole_cases(run["results"], dataset)
            self._pairs = _paired(self.questions, run["results"], baseline["results"])
        if not self._pairs:
            raise InputError("the two reports have no question in common", mend="Save a new baseline.")

    def like_the_run(self, options: RunOptions) -> RunOptions:
        """The options, with all that the run's report says of them filled in."""
        if options.now not in (None, self._now):
            raise InputError(f"the run's clock is {self._now.isoformat()}", source="--now", mend="Leave it out.")
        limits = replace(self._limits, run_cases=options.limits.run_cases)
        if options.limits not in (limits, Limits(run_cases=limits.run_cases)):
            raise InputError(
                "the limits are not those of the run", mend="Leave them out: they are read from its report."
            )
        return replace(options, judge=options.judge or self._judge, now=self._now, limits=limits)

    async def compare(self, run: Run) -> tuple[Comparison, Report]:
        """The report is of the predictions that had to be scored, which are those whose verdict is not yet known."""
        moved = differences(run.plan.signature([]), self._run["signature"]).keys() - _BY_CASE
        self._check(run, moved - _DATA)
        # A server's signature may miss a change of its rows.
        databases = {} if moved else run.databases
        steady = {name for name, each in databases.items() if not (isinstance(each, DatabaseUnavailable) or each.live)}
        alike = not differences(self._run["signature"], self._baseline["signature"]).keys() - _BY_CASE
        known = [pair.known_before(alike and pair.case.db_id in steady) for pair in self._pairs]
        wanted: dict[tuple[str, int], Case] = {}
        for n, pair in enumerate(self._pairs):
            if known[n] is None and pair.can_be_judged:
                wanted["old", n] = pair.old_case
                if pair.case.db_id not in steady and pair.case.prediction is not None:  # both must see the same rows
                    wanted["new", n] = pair.case
        report = await run.score_and_report(list(wanted.values())) if wanted else run.report([], [])
        scored = {key: result.to_dict() for key, result in zip(wanted, report.results, strict=True)}
        changes, kept = [], []
        for n, pair in enumerate(self._pairs):
            before, after = known[n] or scored.get(("old", n)), scored.get(("new", n), pair.new)
            # SQL that a change of the schema broke says nothing against the system. As a 0 it would hide a regression.
            if before is None or (_stopped_running(pair.old, before) and pair.old["score"] is not None):
                before = pair.old
                if before.get("status") not in ("prediction-missing", "system-error", "system-timeout"):
                    kept.append(pair.case.question_id)
            if _stopped_running(pair.new, after):  # these are not the run's databases, so the case decides nothing
                after = {**after, "score": None}
            changes.append(Change.of({**pair.new, **after}, {**pair.old, **before}))
        warnings = report.warnings + self._warnings(data_moved=bool(moved))
        rescored = self._rescored(changes, kept)
        comparison = Comparison.of(self._run, self._baseline, changes, rescored=rescored, warnings=warnings)
        return comparison, replace(report, warnings=warnings)

    def _check(self, run: Run, differing: set[str]) -> None:
        if any(run.rulings.digest(question_digest(p.case)) != p.new.get("rulings_digest") for p in self._pairs):
            differing.add("rulings")
        if "weights" in differing and "judge" not in differing:
            raise InputError("the run was scored by another release of ROSE", mend="Score it again.")
        if differing:
            flags = {"prompts": "--param", "weights": "--judge", "compare": "release of ROSE"}
            names = sorted({"--judge"} if "judge" in differing else {flags.get(n, f"--{n}") for n in differing})
            problem = f"the baseline would not be scored as the run was: they differ in {', '.join(sorted(differing))}"
            raise InputError(problem, mend=f"Use the same {' and '.join(names)} as for `rose score`.")

    def _rescored(self, changes: Sequence[Change], kept: list[QuestionId]) -> Rescored:
        steps = [(c.question_id, (pair.old["score"], c.before)) for c, pair in zip(changes, self._pairs, strict=True)]
        return Rescored(
            rose_before=mean_percent(pair.old["score"] for pair in self._pairs),
            now_failing=[question_id for question_id, step in steps if step == (1, 0)],
            now_passing=[question_id for question_id, step in steps if step == (0, 1)],
            kept=kept,
        )

    def _warnings(self, *, data_moved: bool) -> list[str]:
        warnings = []
        if data_moved:
            warnings.append(
                "The databases are not as they were for the run. So wherever the two predictions differ, both were "
                "scored again."
            )
        if "now" in parts_of(self._run["signature"]) and self._baseline.get("now") != self._run["now"]:
            warnings.append(
                "The baseline had another clock. A prediction of its that spells out the dates of, say, last month "
                "fails today. To prevent that, give such a case its own `now`, or both runs the same --now."
            )
        return warnings


def _limits_in(signature: str) -> Limits:
    parts, usual = parts_of(signature), Limits()
    given = {field: type(getattr(usual, field))(float(parts[name])) for name, field in _LIMITS.items() if name in parts}
    return Limits(**given, no_values="no-values" in parts)


def _case_in(result: Saved, source: str) -> Case:
    """A result's own `predicted_result` and `gold_result` hold only the first rows."""
    fields = {name: value for name, value in result.items() if name not in ("predicted_result", "gold_result")}
    return case_from_record(Record(source, f"question_id {result['question_id']}", fields))


def _whole_cases(results: Sequence[Saved], dataset: Sequence[Case]) -> list[Case]:
    cases = [_case_in(result, "the run") for result in results]
    known = {question_digest(case)[:16]: case for case in (*dataset, *cases)}
    if lacking := [result["question_id"] for result in results if result["question_digest"] not in known]:
        problem = f"the run's report does not hold all the golds of question_id {listed(lacking, 5)}"
        raise InputError(problem, mend="Give the --dataset that it was scored with.")
    return [
        replace(Submitted.of(case).to(known[result["question_digest"]]), question_id=case.question_id)
        for case, result in zip(cases, results, strict=True)
    ]


def _paired(cases: Sequence[Case], results: Sequence[Saved], baseline: Sequence[Saved]) -> list[_Pair]:
    """Leaves out a question that was reworded, since the two predictions then answer different things."""
    old = [_case_in(result, "the baseline") for result in baseline]
    return [
        _Pair(case, result, baseline[at])
        for case, result, at in zip(cases, results, follow(old, cases), strict=True)
        if at is not None and asked_digest(replace(old[at], db_id=case.db_id)) == asked_digest(case)
    ]


def _stopped_running(earlier: Saved, later: Saved) -> bool:
    return bool(later.get("status") == "prediction-error" != earlier.get("status"))
