"""Holds every task's conversation, as one run."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from rose.asking.interview import System, system_for
from rose.asking.journal import Journal
from rose.asking.options import CONCURRENCY, AskingOptions
from rose.cases import Case, File
from rose.concurrency import run_all
from rose.conversations.episode import Episode
from rose.conversations.scoring import episode_report
from rose.digests import digest
from rose.errors import InputError, RoseError, bug_report
from rose.execution.database import DatabaseUnavailable
from rose.interacting.cast import Cast, Player
from rose.interacting.conversation import Act, Conversation
from rose.interacting.protocol import Action, Protocol
from rose.interacting.report import InteractionReport
from rose.interacting.systems import CalledSystem, ModelSystem, Turn
from rose.interacting.tasks import Task
from rose.interacting.user import FINGERPRINT, SimulatedUser
from rose.judging.model_judge import ModelJudge
from rose.phrases import listed
from rose.providers.exchange import Unanswered
from rose.runs.estimate import Estimate
from rose.runs.options import RunOptions
from rose.runs.result import Result
from rose.runs.run import Progress, Run
from rose.runs.runner import Runner

_LIKELY_TURNS, _MOST_SUBMISSIONS = 8, 4  # of one conversation, for a dry run
_SHORT = 10


class _Held(NamedTuple):
    episode: Episode
    judged: Sequence[tuple[Case, Result]] = ()  # one for each attempt


@dataclass(frozen=True, kw_only=True)
class Interaction:
    tasks: Sequence[Task]
    protocol: Protocol
    asking: AskingOptions
    user: str | None = None  # None is the judge's model
    options: RunOptions
    warnings: Sequence[str] = ()

    async def report(self, databases: File, progress: Progress) -> InteractionReport:
        async with aclosing(Runner.local(databases, self.options)) as runner:
            cast = Cast(runner, self.options, self.asking.system, self.user, asks=self.protocol.asks)
            questions = [case for task in self.tasks for case in task.questions]
            if not isinstance(cast.judge, ModelJudge) and (bare := [c.question_id for c in questions if not c.golds]):
                problem = f"the offline judge needs a gold for every request, and these have none: {listed(bare)}"
                raise InputError(problem, mend="Give the golds, or name a model with --judge.")
            run = await asyncio.to_thread(runner.prepare, questions, self.options, cast.judge, "score", self.warnings)
            async with AsyncExitStack() as exits:
                stage = _Stage(self, run, await cast.players(run, exits))
                system = None
                if "system" not in stage.players:
                    system = await exits.enter_async_context(aclosing(system_for(self.asking)))
                    await system.open()
                if self.options.dry_run:
                    return await stage.estimate()
                held = await (stage.hold_with(system, progress) if system else stage.hold_all(None, progress))
            return stage.report(held)


@dataclass(frozen=True)
class _Stage:
    """An interaction whose databases and models are open."""

    asked: Interaction
    run: Run
    players: dict[str, Player]

    async def hold_with(self, system: System, progress: Progress) -> list[_Held]:
        """The system's replies are kept for the same command only while some conversation has not ended."""
        asking, options, plan = self.asked.asking, self.asked.options, self.run.plan
        concurrency = min(asking.system_concurrency or min(CONCURRENCY, options.concurrency), len(self.asked.tasks))
        await system.widen(concurrency)
        key = digest(system.identity, plan.dataset_digest, plan.judge, self._settings(), options.batch)
        journal = Journal(key, asking, batch_in=bool(options.batch_in))
        called, is_over = CalledSystem(system, journal, concurrency), False
        self.run.warnings += journal.warnings
        if journal.begun:
            self.run.warnings.append(
                f"Resumed: {len(called.saved):,} of the system's replies came from an unfinished run that began at "
                f"{journal.begun}. If the system has changed since, run again with --fresh."
            )
        try:
            held = await self.hold_all(called.act, progress)
            is_over = not any(each.episode.is_interrupted for each in held)
            return held
        finally:
            journal.close(keep=bool(called.saved) and not is_over)

    async def hold_all(self, act: Act | None, progress: Progress) -> list[_Held]:
        """With nothing to `act`, a model plays the system."""
        tasks, held = self.asked.tasks, dict[int, _Held]()
        queue = enumerate(tasks)

        async def take_turns() -> None:
            for position, task in queue:
                held[position] = await self._hold(task, act or self._model_acts)
                progress(len(held), len(tasks))

        await run_all(take_turns() for _ in range(min(self.asked.options.concurrency, len(tasks))))
        return [held[position] for position in range(len(tasks))]

    async def _model_acts(self, turn: Turn) -> list[Action]:
        player = self.players["system"]
        return await ModelSystem(player.model, player.asker(turn["db_id"])).act(turn)

    async def _hold(self, task: Task, act: Act) -> _Held:
        opening = replace(task.opening, mode=self.asked.protocol.mode)
        database, player = self.run.databases[opening.db_id], self.players.get("user")
        if isinstance(database, DatabaseUnavailable):
            return _Held(replace(opening, ending=str(database), unfinished=database.status))
        user = SimulatedUser(task, database.dialect, player.model, player.asker(opening.db_id)) if player else None
        try:
            conversation = Conversation(task, self.asked.protocol, self.run, database, user)
            return _Held(await conversation.hold(act), conversation.judged)
        except RoseError:
            raise
        except Exception as error:  # one task must not end the others
            return _Held(replace(opening, ending=bug_report(error), unfinished="worker-error"))

    def _settings(self) -> dict[str, object]:
        """All that can change a reward, beside what can change a verdict."""
        user, protocol = self.players.get("user"), self.asked.protocol
        return {
            "mode": protocol.mode,
            "patience": protocol.patience,
            "tasks": digest(sorted(task.digest for task in self.asked.tasks))[:_SHORT],
            "user": f"{user.name}@{digest(user.model, FINGERPRINT)[:_SHORT]}" if user else "none",
            "now": self.run.plan.clock,  # which the system is told
        }

    def report(self, held: Sequence[_Held], estimate: Estimate | None = None) -> InteractionReport:
        run, judged = self.run, [pair for each in held for pair in each.judged]
        accesses = {player.access for player in self.players.values()} | ({run.model} if run.model else set())
        for access in accesses:
            access.export(())
            run.warnings += access.warnings()
        turns = run.report([case for case, _ in judged], [result for _, result in judged])
        signature = "|".join([turns.signature, *(f"{name}:{value}" for name, value in self._settings().items())])
        turns = replace(turns, signature=signature, exported=sum(each.exported for each in accesses), estimate=estimate)
        user = self.players["user"].name if "user" in self.players else None
        return InteractionReport(episode_report(turns, [each.episode for each in held]), user)

    async def estimate(self) -> InteractionReport:
        """Makes each part's first request for each task, and takes the later ones to be of its size."""

        async def act(turn: Turn) -> list[Action]:
            with suppress(Unanswered):
                await (self._model_acts(turn) if "system" in self.players else asyncio.sleep(0))
            if "user" not in self.players or "dialogue" in turn:
                raise Unanswered("waiting", "A dry run calls no model.")
            return [Action("ask", turn["question"])]

        run, tasks = self.run, self.asked.tasks
        held = await self.hold_all(act, lambda done, total: None)
        questions = max(task.open_points for task in tasks) + self.asked.protocol.patience
        rounds = {"user": (0, 2 * questions), "system": (1, _LIKELY_TURNS)}
        parts = [(player.access.estimator, rounds[part]) for part, player in self.players.items()]
        if run.model:
            firsts = (task.questions[0] for task in tasks)
            await run.score([replace(case, prediction=(*case.golds, "SELECT 1")[0]) for case in firsts])
            parts.append((run.model.estimator, (1, 2 * _MOST_SUBMISSIONS)))
        run.warnings[:] = [warning for warning in run.warnings if "--dry-run" not in warning]
        run.warnings.append("A dry run asks nothing. Its estimate is rough, since the system decides how much is said.")
        return self.report(held, sum((each.estimate(*times) for each, times in parts if each), Estimate()))
