"""`rose.run`: checks all that can be checked, asks the system, and scores its answers."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from inspect import signature
from pathlib import Path
from typing import Any

from rose.asking.answers import Answer, question_for
from rose.asking.interview import Asked, Interview, system_for
from rose.asking.options import TIMEOUT_SECONDS, AskingOptions
from rose.cases import Case, File
from rose.concurrency import run_blocking
from rose.errors import InputError
from rose.formats.submission import Submission, read_dataset
from rose.formats.writing import prediction_record, write_records
from rose.phrases import counted
from rose.runs import exporting
from rose.runs.estimate import Estimate
from rose.runs.options import RunOptions, check_writable
from rose.runs.report import Report
from rose.runs.result import Result, unscored
from rose.runs.run import Progress, Run
from rose.runs.runner import check_source, local_reading, run_locally
from rose.runs.sampling import draw
from rose.runs.summary import summarize
from rose.scoring import Cases, score

_WORTH_RETRYING = {"judge-error", "budget-spent", "worker-error", "database-changed"}
_NOT_FOR_A_RUN = {"predictions", "dataset"}


def run(
    dataset: File | Cases,
    databases: File | None = None,
    *,
    system: str | Callable[[dict[str, Any]], Any],
    system_concurrency: int | None = None,
    system_timeout: float = TIMEOUT_SECONDS,
    repeats: int = 1,
    fresh: bool = False,
    resume: bool = False,
    save_answers: File | None = None,
    **scoring: Any,
) -> Report:
    """Ask a system and score its answers, as ``rose run`` does. An argument means what the flag of its name means.

    Args:
        system: ``MODULE:FUNCTION``, a URL, or the function itself, which then runs in threads of this process.
        scoring: Any keyword of `rose.score`. `progress` counts the answers first, and then the scored cases.

    Raises:
        InputError: A file, an argument or the system is wrong. The system has answered nothing.
        RoseError: The system could no longer be reached. Its answers so far are saved.
    """
    asking = AskingOptions.of(locals())
    if unknown := scoring.keys() - (signature(score).parameters.keys() - _NOT_FOR_A_RUN):
        raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
    options = RunOptions.of(scoring)
    gold, exported = (scoring.get(name) and Path(scoring[name]) for name in ("gold", "save_dataset"))
    others = dataset, gold, options.rulings, options.save_rulings, options.batch_in
    if options.batch_out:
        check_writable(options.batch_out, dataset, gold)
    if exported:
        exporting.check_dataset_path(exported, *others, options.batch_out)
    for path in asking.answer_files:
        check_writable(path, *others, options.batch_out, exported)
    check_source(databases, options)
    read = read_dataset(dataset, gold=gold, reading=local_reading(databases, scoring.get("field"), options))
    cases, sample = draw(read.cases, scoring.get("sample"), scoring.get("seed"))
    progress = scoring.get("progress") or (lambda done, total: None)
    trial = Trial(Submission(cases, read.warnings), databases, options, asking)
    report = trial.report(lambda name: nullcontext(progress)).of_sample(sample)
    if exported and not report.estimate:
        written, sentence = exporting.save_dataset(report, exported, options.rulings)
        report.warnings.extend([] if written else [sentence])
    return report


@dataclass(frozen=True)
class Trial:
    """A system, and the questions that it is to be tried on."""

    questions: Submission
    databases: File | None
    options: RunOptions
    asking: AskingOptions

    def report(
        self,
        stage: Callable[[str], AbstractContextManager[Progress]],
        is_decided: Callable[[Report], bool] = lambda report: False,
    ) -> Report:
        """The answers are kept for the same command only while some wait for a verdict and nothing `is_decided`."""
        cases, repeats = self.questions.cases, range(1, self.asking.repeats + 1)
        if len(cases) * len(repeats) > (most := self.options.limits.run_cases):
            problem = f"{len(cases) * len(repeats):,} answers are more than the limit of {most:,}"
            raise InputError(problem, mend="Raise --max-cases.")
        system = system_for(self.asking)
        # The databases are closed again before the system starts, since it may need their locks.
        checked = self._with_run(self._check, self.options, None)
        turns = [Asked(case, question_for(case, checked.now), repeat) for case in cases for repeat in repeats]
        interviews: list[Interview] = []
        finished = False

        async def ask(progress: Progress) -> None:
            async with aclosing(system):
                await system.open()
                if not self.options.dry_run:
                    # Whole rounds, so that the repeats of a question are not asked at the same moment.
                    by_key = {turn.key: turn for turn in sorted(turns, key=lambda turn: turn.repeat)}
                    interviews.append(Interview(system, by_key, self.asking, self.options, checked.judge))
                    await interviews[0].ask_the_rest(progress)

        try:
            with stage("Asking") as progress:
                run_blocking(ask(progress))
            if self.options.dry_run:
                return checked
            answers = [interviews[0].answers[turn.key] for turn in turns]
            with stage("Scoring") as progress:
                report = self._scored(turns, answers, checked.now, progress)
            report.warnings.extend(interviews[0].warnings)
            statuses = report.summary.statuses.keys()
            finished = "waiting" not in statuses and (not statuses & _WORTH_RETRYING or is_decided(report))
            return report
        finally:
            for interview in interviews:
                interview.close(finished=finished)

    def _with_run(
        self, work: Callable[[Run], Awaitable[Report]], options: RunOptions, progress: Progress | None
    ) -> Report:
        cases, warnings = self.questions.cases, self.questions.warnings
        return run_locally(work, cases, self.databases, options, warnings=warnings, progress=progress)

    async def _check(self, run: Run) -> Report:
        """Refuses a judge that has no key. The report is empty, unless this is a dry run."""
        if self.options.dry_run:
            return await self._estimate(run)
        if not self.options.batch:
            async with run.asker():
                pass
        return run.report([], [])

    async def _estimate(self, run: Run) -> Report:
        cases = self.questions.cases
        notes = [f"A dry run asks nothing. A real one asks {counted(len(cases) * self.asking.repeats, 'question')}."]
        if run.model:
            await run.score([replace(case, prediction=case.golds[-1]) for case in cases if case.golds] or cases)
            notes.append(
                "The estimate is for one answer to each question that has a gold, with that gold's rows. An answer "
                "with other rows may take one more call, and so does a response. Repeats that differ add to it."
            )
        else:
            run.warnings[:] = [warning for warning in run.warnings if "--dry-run" not in warning]
        report = run.report(cases, [unscored(case, "waiting", "A dry run asks nothing.") for case in cases])
        return replace(report, estimate=report.estimate or Estimate(), warnings=report.warnings + notes)

    def _scored(self, turns: Sequence[Asked], answers: Sequence[Answer], now: datetime, progress: Progress) -> Report:
        cases = [answer.submitted.to(turn.case) for turn, answer in zip(turns, answers, strict=True)]
        for first, path in enumerate(self.asking.answer_files):
            _write_answers(path, cases[first :: self.asking.repeats], answers[first :: self.asking.repeats])
        report = self._with_run(lambda run: run.score_and_report(cases), replace(self.options, now=now), progress)
        results = list(map(self._labelled, report.results, turns, answers))
        return replace(report, results=results, summary=summarize(results))

    def _labelled(self, result: Result, turn: Asked, answer: Answer) -> Result:
        status = answer.failure if answer.failure and result.score == 0 else result.status
        repeat = turn.repeat if self.asking.repeats > 1 else None
        return replace(result, status=status, latency=answer.latency, repeat=repeat)


def _write_answers(path: Path, cases: Sequence[Case], answers: Sequence[Answer]) -> None:
    """As predictions for `rose score --dataset`."""
    records = (
        {"question_id": case.question_id, "db_id": case.db_id, "question": case.question}
        | prediction_record(case)
        | {"latency": answer.latency}
        for case, answer in zip(cases, answers, strict=True)
    )
    write_records(path, records)
