"""Puts each question to a system once, unless an unfinished run of the same command has its answer."""

import subprocess
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rose.asking.answers import Answer, Outcome, answer_from
from rose.asking.functions import GivenFunction, NamedFunction
from rose.asking.journal import Journal
from rose.asking.options import CONCURRENCY, AskingOptions
from rose.cases import Case
from rose.concurrency import run_all
from rose.digests import digest
from rose.errors import InputError, Outage
from rose.formats.writing import prediction_record
from rose.phrases import counted
from rose.runs.options import RunOptions

_TURNED_AWAY_AT_MOST = 5
_FRESH_SECONDS = 86400


class System(Protocol):
    identity: object  # fit for a digest
    version: str  # of its code, as far as that can be seen once it is open

    async def open(self) -> None:
        """Raises InputError if the system cannot be loaded. Nothing is asked."""

    async def widen(self, concurrency: int) -> None:
        """Makes ready for this many questions at once."""

    async def ask(self, question: dict[str, Any]) -> Outcome:
        """Returns by the deadline, whatever the system does. Raises Outage if the question cannot be put to it."""

    async def aclose(self) -> None: ...


def system_for(asking: AskingOptions) -> System:
    system, timeout = asking.system, float(asking.system_timeout)
    if not isinstance(system, str):
        return GivenFunction(system, timeout)
    if "://" not in system:
        return NamedFunction(system, asking.folder, timeout)
    from rose.asking.endpoint import Endpoint  # its HTTP client is slow to import

    return Endpoint(system, timeout)


class Asked(NamedTuple):
    case: Case
    question: dict[str, Any]  # what the system sees of it
    repeat: int

    @property
    def key(self) -> str:
        return digest(self.question, self.repeat)[:32]


class Interview:
    """One run's questions and answers. The system must be open."""

    def __init__(
        self, system: System, asked: Mapping[str, Asked], asking: AskingOptions, options: RunOptions, judge: str
    ) -> None:
        self._system, self._asked, self._asking, self._options = system, asked, asking, options
        self.warnings: list[str] = []
        # The judge is part of the key, so that answers which wait for one judge serve no other command.
        key = digest(system.identity, sorted(asked), judge, options.batch, options.no_execute)
        try:
            self._journal, self._shared = Journal(key), False
        except BlockingIOError:
            self._journal, self._shared = Journal(uuid.uuid4().hex), True
            self.warnings.append("The same command is running elsewhere, so this run cannot be resumed.")
        self.answers = self._resumed()

    def _resumed(self) -> dict[str, Answer]:
        asking, (head, saved) = self._asking, self._journal.read()
        now = {"version": self._system.version, "commit": _commit(asking.folder)}
        # A run of nothing but failures was most likely stopped in order to mend their cause.
        if any(not each.failure for each in saved.values()) and not asking.fresh:
            begun = f"{datetime.fromtimestamp(head['begun'], UTC):%Y-%m-%d %H:%M} UTC"
            if asking.resume or not (doubt := self._doubt(head, now)):
                kept = {key: each for key, each in saved.items() if key in self._asked and self._in_time(each)}
                failures = sum(bool(each.failure) for each in kept.values())
                among = f", {counted(failures, 'failure')} among them" * bool(failures)
                self.warnings.append(
                    f"Resumed: {len(kept):,} of {counted(len(self._asked), 'answer')} came from an unfinished run "
                    f"that began at {begun}{among}. If the system has changed since, run again with --fresh."
                )
                return kept
            self.warnings.append(f"The answers of an unfinished run of {begun} were not used, since {doubt}.")
        self._journal.begin({"begun": time.time()} | now)
        return {}

    def _doubt(self, then: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
        """Why saved answers may be another system's."""
        if then["version"] != now["version"]:
            return "the system's code has changed"
        if self._options.batch_in:  # the replies are about those very answers, and may have taken days
            return None
        if not isinstance(self._asking.system, str):
            return "a function that is passed as an object is resumed only with resume=True"
        if then["commit"] != now["commit"]:
            return "the project is at another commit"
        return "they are more than a day old" if time.time() - then["begun"] > _FRESH_SECONDS else None

    def _in_time(self, answer: Answer) -> bool:
        """Whether today's deadline would have given the same."""
        timeout = round(self._asking.system_timeout, 4)
        return answer.latency == timeout if answer.failure == "system-timeout" else answer.latency <= timeout

    async def ask_the_rest(self, progress: Callable[[int, int], None]) -> None:
        """Raises InputError if the system takes no question at all, and Outage if it stops taking them."""
        waiting = [key for key in self._asked if key not in self.answers]
        queue, held = iter(waiting), dict[str, Outcome]()
        has_answered = False

        async def take_turns() -> None:
            nonlocal has_answered
            for key in queue:
                held[key] = outcome = await self._system.ask(self._asked[key].question)
                # Until the system has taken one question, a refusal may mean a wrong address or key.
                has_answered |= not outcome.turned_away
                if not has_answered and len(held) >= min(_TURNED_AWAY_AT_MOST, len(waiting)):
                    return
                while has_answered and held:
                    self._keep(*held.popitem())
                    progress(len(self.answers), len(self._asked))

        progress(len(self.answers), len(self._asked))
        concurrency = min(len(waiting), self._asking.system_concurrency or min(CONCURRENCY, self._options.concurrency))
        try:
            await self._system.widen(concurrency)
            await run_all(take_turns() for _ in range(concurrency))
            if held:
                raise Outage(f"{self._asking.system} takes no question: {held.popitem()[1].error}")
        except Outage as outage:
            problem = str(outage).rstrip(".")
            if not has_answered:
                raise InputError(problem, source="--system", mend="Nothing was scored.") from None
            saved = f"{len(self.answers):,} of {counted(len(self._asked), 'answer')} are saved"
            raise Outage(f"{problem}. {saved}: give the same command again to resume.") from None

    def _keep(self, key: str, outcome: Outcome) -> None:
        case = self._asked[key].case
        self.answers[key] = answer = answer_from(outcome, case, recorded=self._options.no_execute)
        self._journal.add(key, answer, prediction_record(answer.submitted.to(case)))

    def close(self, *, finished: bool) -> None:
        if finished or self._shared or not self.answers:
            self._journal.discard()
        self._journal.close()


def _commit(folder: Path) -> str:
    """CI keeps ROSE_HOME between jobs, and a cancelled job's answers must not be the next commit's."""
    with suppress(OSError):
        return subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True).stdout.strip()
    return ""
