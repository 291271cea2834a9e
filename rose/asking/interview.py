"""Puts each question to a system once, unless an unfinished run of the same command has its answer."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from rose.asking.answers import Answer, Outcome, answer_from
from rose.asking.functions import GivenFunction, NamedFunction
from rose.asking.journal import Journal
from rose.asking.options import CONCURRENCY, AskingOptions
from rose.cases import Case
from rose.concurrency import run_all
from rose.digests import digest
from rose.errors import InputError, Outage
from rose.formats.fields import Submitted
from rose.formats.records import Record
from rose.formats.writing import prediction_record
from rose.phrases import counted
from rose.runs.options import RunOptions

_TURNED_AWAY_AT_MOST = 5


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
        # The judge is part of the key, so that answers which wait for one judge serve no other command.
        key = digest(system.identity, sorted(asked), judge, options.batch, options.no_execute)
        self._journal = journal = Journal(key, asking, batch_in=bool(options.batch_in))
        self.answers = {
            key: each
            for key, each in journal.resume(system.version, _saved_answer, lambda each: each.failure).items()
            if key in asked and journal.in_time(each.latency, timed_out=each.failure == "system-timeout")
        }
        self.warnings = journal.warnings
        if journal.begun:
            failures = sum(bool(each.failure) for each in self.answers.values())
            among = f", {counted(failures, 'failure')} among them" * bool(failures)
            self.warnings.append(
                f"Resumed: {len(self.answers):,} of {counted(len(asked), 'answer')} came from an unfinished run "
                f"that began at {journal.begun}{among}. If the system has changed since, run again with --fresh."
            )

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
        about = {"latency": answer.latency, "failure": answer.failure}
        self._journal.add(key, about | prediction_record(answer.submitted.to(case)))

    def close(self, *, finished: bool) -> None:
        self._journal.close(keep=bool(self.answers) and not finished)


def _saved_answer(entry: dict[str, Any]) -> Answer:
    return Answer(Submitted.read(entry, Record("", "", entry)), float(entry["latency"]), entry["failure"])
