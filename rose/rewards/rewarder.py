"""`Rewarder`, which gives a trainer rewards for its rollouts."""

import asyncio
import uuid
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, Self

from rose.cases import File
from rose.concurrency import OwnLoop
from rose.copies import OnePerProcess, kept, lock
from rose.errors import InputError
from rose.judging.model_judge import ModelJudge
from rose.limits import Limits
from rose.rewards.from_verdicts import SCHEMA_WEIGHT, Reward, Scheme, reward_groups
from rose.rewards.linking import SchemaRule
from rose.rewards.rollout_inputs import Group, group_of
from rose.rewards.verl import Scores, in_verl, stopping_verl
from rose.runs.options import CONCURRENCY, RunOptions
from rose.runs.runner import Runner


@dataclass(frozen=True)
class _Settings:
    databases: File
    options: RunOptions
    scheme: Scheme
    capped: bool = False  # max_cost limits a judge that costs something


class _Workings:
    """The store, SQL processes and connections that a Rewarder has in one process."""

    def __init__(self, settings: _Settings) -> None:
        self._options, self._scheme = settings.options, settings.scheme
        self._runner = Runner.local(settings.databases, self._options)
        self.judge, self._preparing = self._runner.judge_for(self._options), asyncio.Lock()
        self.loop = OwnLoop("rose-rewarder", self._runner.aclose)

    async def reward(self, groups: list[Group]) -> list[list[Reward]]:
        if not (cases := [case for group in groups for case in group.cases()]):
            return []
        async with self._preparing:  # one at a time, so that each database is opened once
            run = await asyncio.to_thread(self._runner.prepare, cases, self._options, self.judge)
        return reward_groups(groups, await run.score(cases), run.databases, self._scheme)


class Rewarder(OnePerProcess[_Settings]):
    """Rewards rollouts, keeping its store, SQL processes and connections between calls from any thread.

    The arguments that `rose.score` also has mean the same. Every method raises `UnscoredError` rather than
    return a reward that rests on no verdict. It may be pickled or forked into another process, and starts there once.
    """

    _workings: _Workings | None = None

    def __init__(
        self,
        databases: File,
        *,
        judge: str | None = None,
        schema_rule: SchemaRule = "truematch",
        schema_weight: float = SCHEMA_WEIGHT,
        parameters: Mapping[str, Any] | None = None,
        house_rules: Iterable[str] = (),
        glossary: File | None = None,
        base_url: str | None = None,
        concurrency: int = CONCURRENCY,
        max_cost: float | None = None,
        price: tuple[float, float] | None = None,
        limits: Limits | None = None,
        now: str | date | None = None,
    ) -> None:
        options = RunOptions.of(locals() | {"now": now or datetime.now(UTC).date()})
        settings = _Settings(databases, options, Scheme(schema_rule, schema_weight))
        paid = isinstance(self._start(settings).judge, ModelJudge)
        self._set_up(uuid.uuid4().hex, replace(settings, capped=paid and max_cost is not None))
        if self._settings.capped and in_verl():
            warnings.warn(
                "verl makes a Rewarder in each of its reward workers, and each may spend max_cost.", stacklevel=2
            )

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
        with stopping_verl():
            ((reward,),) = self._submit([group_of(task, [solution_str], "extra_info")]).result()
        return Scores(
            score=reward.total,
            answer=reward.answer or 0.0,
            format=reward.format,
            schema=reward.schema or 0.0,
            proposal_end=reward.proposal.end if reward.proposal else -1,  # verl averages these, so never None
        )

    async def slime(self, args: object, sample: Any, **_: Any) -> float | list[float]:
        """A custom reward function for slime: the total of a sample, or of each in a list."""
        groups = []
        for each in sample if isinstance(sample, list) else [sample]:
            task = {"prompt": each.prompt, "label": each.label, "metadata": getattr(each, "metadata", None)}
            groups.append(group_of(task, [each.response], "the sample"))
        totals = [reward.total for (reward,) in await asyncio.wrap_future(self._submit(groups))]
        return totals if isinstance(sample, list) else totals[0]

    def close(self) -> None:
        self._closed = True
        if self._workings:
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, groups: list[Group]) -> Future[list[list[Reward]]]:
        if self._closed:
            raise InputError("this Rewarder is closed", mend="Make a new one.")
        workings = self._here()
        return workings.loop.submit(workings.reward(groups))

    def _here(self) -> _Workings:
        """Another process can use none of this one's threads and connections, so it starts its own."""
        with lock:
            if self._workings and not self._workings.loop.inherited:
                return self._workings
            if self._settings.capped:
                mend = "Use threads, or make a Rewarder with its own max_cost in each process."
                raise InputError("cannot cover a copy in another process", source="max_cost", mend=mend)
            kept.append(self._workings)
            return self._start(self._settings)

    def _start(self, settings: _Settings) -> _Workings:
        self._workings = workings = _Workings(settings)
        self._stop = weakref.finalize(self, workings.loop.stop)
        return workings
