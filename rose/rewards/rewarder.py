"""The Python way in for trainers."""

import asyncio
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any, Self

from rose.cases import File
from rose.errors import InputError
from rose.judging.judge import ModelJudge
from rose.limits import Limits
from rose.rewards.groups import Group, group_of
from rose.rewards.linking import SchemaRule
from rose.rewards.reward import SCHEMA_WEIGHT, Reward, Scheme, reward_groups
from rose.runs.asking import Asking
from rose.runs.runner import Runner
from rose.runs.scorer import examining_threads
from rose.runs.settings import CONCURRENCY, Settings, read_now


class Rewarder:
    """Rewards rollouts, keeping its store, SQL processes and connections between calls from any thread.

    The arguments that `rose.score` also has mean the same. Every method raises `UnscoredError` rather than
    return a reward that rests on no verdict.
    """

    def __init__(
        self,
        databases: File,
        *,
        judge: str | None = None,
        schema_rule: SchemaRule = "truematch",
        schema_weight: float = SCHEMA_WEIGHT,
        parameters: Mapping[str, Any] | None = None,
        base_url: str | None = None,
        concurrency: int = CONCURRENCY,
        max_cost: float | None = None,
        price: tuple[float, float] | None = None,
        limits: Limits | None = None,
        now: str | date | None = None,
    ) -> None:
        self._scheme = Scheme(schema_rule, schema_weight)
        settings = Settings(
            judge=judge,
            parameters=parameters or {},
            base_url=base_url,
            concurrency=concurrency,
            max_cost=max_cost,
            price=price,
            limits=limits or Limits(),
            now=read_now(now or datetime.now(UTC).date()),
        )
        self._runner = Runner(databases, settings)
        self._exits = AsyncExitStack()
        self._exits.push_async_exit(self._runner.__aexit__)
        self._threads, self._opening = examining_threads(), asyncio.Lock()
        # A provider's connections belong to one loop, and trainers call from many, or from none.
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=_serve, args=(self._loop,), name="rose-rewarder", daemon=True)
        thread.start()
        self._close = weakref.finalize(self, _stop, self._exits, self._loop, thread)

    def group(self, task: Mapping[str, Any], rollouts: Iterable[object]) -> list[Reward]:
        """The rewards and advantages of one question's rollouts. `task` is a case's record or a training row."""
        return self._submit([group_of(task, rollouts)]).result()[0]

    def trl(self, completions: Sequence[object], **columns: Any) -> list[float]:
        """A reward function for TRL: each completion's total. The dataset's columns say what was asked."""
        columns["prompt"] = columns.pop("prompts", None)
        rows = {
            name: each for name, each in columns.items() if isinstance(each, list) and len(each) == len(completions)
        }
        tasks = [{name: values[index] for name, values in rows.items()} for index in range(len(completions))]
        groups = [group_of(task, [each], "the dataset") for task, each in zip(tasks, completions, strict=True)]
        return [reward.total for (reward,) in self._submit(groups).result()]

    def verl(
        self, data_source: str, solution_str: str, ground_truth: Any, extra_info: Any = None, **_: Any
    ) -> dict[str, float]:
        """A `compute_score` for verl, which passes no prompt: `extra_info` must hold the question."""
        task = {"data_source": data_source, "ground_truth": ground_truth, "extra_info": extra_info}
        ((reward,),) = self._submit([group_of(task, [solution_str], "extra_info")]).result()
        return {
            "score": reward.total,
            "answer": reward.answer or 0.0,
            "format": reward.format,
            "schema": reward.schema or 0.0,
            "proposal_end": reward.proposal.end if reward.proposal else -1,  # verl averages these, so never None
        }

    async def slime(self, args: object, sample: Any, **_: Any) -> float | list[float]:
        """A custom reward function for slime: the total of a sample, or of each in a list."""
        groups = []
        for each in sample if isinstance(sample, list) else [sample]:
            task = {"prompt": each.prompt, "label": each.label, "metadata": getattr(each, "metadata", None)}
            groups.append(group_of(task, [each.response], "the sample"))
        totals = [reward.total for (reward,) in await asyncio.wrap_future(self._submit(groups))]
        return totals if isinstance(sample, list) else totals[0]

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, groups: list[Group]) -> Future[list[list[Reward]]]:
        if not self._close.alive:
            raise InputError("this Rewarder is closed", mend="Make a new one.")
        return asyncio.run_coroutine_threadsafe(self._reward(groups), self._loop)

    async def _reward(self, groups: list[Group]) -> list[list[Reward]]:
        if not (cases := [case for group in groups for case in group.cases()]):
            return []
        async with self._opening:
            scorer = replace(await self._runner.prepare(cases), threads=self._threads)
            self._runner.warnings.clear()  # or they would pile up over a long training
        self._reconnect()
        return reward_groups(groups, await self._runner.score(scorer, cases), scorer.databases, self._scheme)

    def _reconnect(self) -> None:
        """A run gives up on a failing provider for good, but training outlasts outages. A cap is never renewed."""
        runner = self._runner
        stopped = runner.asking and runner.asking.warnings()
        if stopped and isinstance(runner.judge, ModelJudge) and runner.settings.max_cost is None:
            runner.asking = Asking(runner.judge, runner.settings, runner.store)
            self._exits.push_async_callback(runner.asking.close)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop):  # on leaving, it cancels what callers still wait for
        loop.run_forever()


def _stop(exits: AsyncExitStack, loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    closing = asyncio.run_coroutine_threadsafe(exits.aclose(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    if thread is not threading.current_thread():
        thread.join()
