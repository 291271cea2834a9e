"""The questions of a test function, and what a test is given for one of them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pytest

from rose.asking.answers import Outcome, answer_from, question_for
from rose.asking.host import described, outcome_of
from rose.cases import Case, dataset_digest
from rose.errors import InputError, RoseError
from rose.evaluator import Evaluator
from rose.formats.submission import read_dataset, read_submission
from rose.runs.result import Result, unscored
from rose.runs.runner import local_reading
from rose.runs.series import Scored, Series, Settings, waited_for
from rose.store.cache import first_seen
from rose.store.store import Store
from rose_api.cli.project import with_project
from rose_api.pytest_plugin.reporting import failure_message

_KEYWORDS = ("dataset", "predictions", "gold", *inspect.signature(Evaluator).parameters)
_OPEN: pytest.StashKey[list[tuple[Settings, Series]]] = pytest.StashKey()
QUESTION: pytest.StashKey["Question"] = pytest.StashKey()
_RECORDED = object()


@dataclass(repr=False)
class Suite:
    """What a `rose` mark says. Collecting it reads the files, and starts nothing."""

    cases: list[Case]
    settings: Settings
    is_recorded: bool
    warnings: list[str]
    config: pytest.Config

    @classmethod
    def of(cls, mark: pytest.Mark | None, config: pytest.Config) -> Self:
        try:
            return cls._read(_keywords(mark), config)
        except RoseError as error:
            problem = str(error)
        pytest.fail(f"ROSE: {problem}", pytrace=False)

    @classmethod
    def _read(cls, given: dict[str, Any], config: pytest.Config) -> Self:
        is_recorded = given.get("predictions") is not None
        if not given.get("databases") and not given.get("no_execute"):
            given = with_project(given, "score" if is_recorded else "run")
        if not is_recorded and given.get("dataset") is None:
            raise InputError("no dataset is given", mend='Add @pytest.mark.rose("FILE"), or name it in rose.toml.')
        if given.get("max_cost"):  # each of xdist's workers has a cap of its own
            given["max_cost"] /= getattr(config, "workerinput", {}).get("workercount", 1)
        settings = Settings.of(given)
        gold, reading = given.get("gold") and Path(given["gold"]), local_reading(*settings)
        if is_recorded:
            read = read_submission(given["predictions"], given.get("dataset"), gold=gold, reading=reading)
        else:
            read = read_dataset(given["dataset"], gold=gold, reading=reading)
        return cls(read.cases, settings, is_recorded, read.warnings, config)

    @cached_property
    def series(self) -> Series:
        """Tests with the same settings share it, and so share their processes and their spending cap."""
        opened = self.config.stash.setdefault(_OPEN, [])
        series = next((each for settings, each in opened if settings == self.settings), None)
        if series is None:
            opened.append((self.settings, series := Series(self.settings)))
            self.config.add_cleanup(series.close)
        return series

    @cached_property
    def now(self) -> datetime:
        """The clock that `rose score` gives this dataset, whichever of its tests are run."""
        with Store() as store:
            return self.settings.options.now or first_seen(store, dataset_digest(self.cases))


def _keywords(mark: pytest.Mark | None) -> dict[str, Any]:
    arguments, given = (mark.args, dict(mark.kwargs)) if mark else ((), {})
    if len(arguments) > ("dataset" not in given):
        raise InputError("the mark takes one dataset", mend="Give the rest by name, as in databases=...")
    if unknown := [name for name in given if name not in _KEYWORDS]:
        raise InputError(f"the mark has no keyword {unknown[0]}", mend=f"It has {', '.join(_KEYWORDS)}.")
    return given | {"dataset": arguments[0]} if arguments else given


class Question:
    """It shows a test no gold, so that none can reach the assistant."""

    def __init__(self, suite: Suite, case: Case) -> None:
        self.question_id, self.db_id, self.question = case.question_id, case.db_id, case.question
        self.evidence = case.evidence
        self.checked: list[Scored] = []
        self._suite, self._case = suite, case

    def start(self) -> None:
        """Finds wrong settings before the assistant is asked."""
        try:
            self._series, self._now = self._suite.series, self._suite.now
        except RoseError as error:
            self.checked.append(Scored(unscored(self._case, "worker-error", str(error))))
            pytest.skip(str(error))  # the report is made an error

    @property
    def asked(self) -> dict[str, Any]:
        """The dictionary that `rose run` gives a system."""
        return question_for(self._case, self._now)

    def check(self, answer: object = _RECORDED) -> Result:
        """Fails the test unless the answer is right. With no answer, it judges the recorded prediction.

        Args:
            answer: What a system may return to `rose run`: SQL, or a dictionary with `sql` and `response`.
        """
        __tracebackhide__ = True
        case, result = self._judge(lambda: self._answered(answer))
        if result.score is None:
            pytest.skip(result.reason)  # the report is made an error
        if not result.score:
            raise AssertionError(failure_message(case, result))
        return result

    def count_crash(self, error: BaseException) -> None:
        crash = answer_from(Outcome(0, error=f"it raised {described(error)}"), self._case, recorded=False)
        self._judge(lambda: crash.submitted.to(self._case))

    def _answered(self, answer: object) -> Case:
        if answer is not _RECORDED:
            outcome, recorded = Outcome(**outcome_of(lambda: answer)), self._suite.settings.options.no_execute
            return answer_from(outcome, self._case, recorded=recorded).submitted.to(self._case)
        if not self._suite.is_recorded:
            raise InputError("check() was given no answer", mend="Pass one, or add predictions=FILE to the mark.")
        return self._case

    def _judge(self, answered: Callable[[], Case]) -> tuple[Case, Result]:
        # Until there is a verdict, whatever goes wrong is not the assistant's doing.
        case = self._case
        self.checked.append(Scored(unscored(case, "worker-error", "The check did not finish.")))
        try:
            self.checked[-1] = waited_for(self._series.submit(case := answered(), self._suite.warnings, self._now))
        except RoseError as error:
            self.checked[-1] = Scored(unscored(case, "worker-error", str(error)))
        return case, self.checked[-1].result

    def __repr__(self) -> str:
        return f"<Question {self.question_id}: {self.question}>"
