"""Turns a group's verdicts into rewards and advantages."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from rose.errors import InputError, Outage
from rose.execution.database import Database, DatabaseUnavailable
from rose.phrases import encodable
from rose.rewards.linking import Links, SchemaRule, links_named, links_used, schema_reward
from rose.rewards.rollout_inputs import Group
from rose.rewards.turn_reading import Position, Trajectory
from rose.runs.result import Result

RIGHT, RUNS, WELL_FORMED = 1.0, 0.2, 0.1
SCHEMA_WEIGHT = 0.25
_EPSILON = 1e-6  # as GRPO trainers add to the deviation


class UnscoredError(Outage):
    """Some rollout has no verdict, so its group has no rewards. `status` is that of its result."""

    def __init__(self, message: str, status: str = "judge-error") -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True, kw_only=True)
class Reward:
    """What one rollout earned. A part is None if there was nothing to measure it against."""

    total: float
    answer: float | None
    format: float
    schema: float | None
    advantage: float = 0.0  # of answer plus format, within the group
    schema_advantage: float = 0.0
    proposal: Position | None
    sql: str | None
    proposed_tables: tuple[str, ...]
    proposed_columns: tuple[str, ...]
    ex: int | None
    reason: str | None
    format_fault: str | None


@dataclass(frozen=True, slots=True)
class Scheme:
    rule: SchemaRule = "truematch"
    weight: float = SCHEMA_WEIGHT

    def __post_init__(self) -> None:
        if self.rule not in get_args(SchemaRule):
            raise InputError(f"{self.rule!r} is none of {', '.join(get_args(SchemaRule))}", source="schema_rule")
        if not 0 <= self.weight < math.inf:
            raise InputError(f"must be 0 or more, not {self.weight}", source="schema_weight")


def reward_groups(
    groups: Sequence[Group],
    results: Sequence[Result] | None,
    databases: Mapping[str, Database | DatabaseUnavailable],
    scheme: Scheme,
) -> list[list[Reward]]:
    """`results` are those of the groups' cases, in order, or None if the answers are not to be rewarded."""
    for result in results or ():
        if result.score is None:
            raise UnscoredError(
                f"Question {result.question_id} has no reward ({result.status}): {result.reason}", result.status
            )
    verdicts = iter(results or ())
    rewarded = []
    for group in groups:
        golds = _gold_schemas(group, databases.get(group.case.db_id))
        rewards = [_reward(each, next(verdicts, None), golds, scheme) for each in group.trajectories]
        full = _advantages([(reward.answer or 0) + reward.format for reward in rewards])
        schema = _advantages([reward.schema or 0 for reward in rewards])
        rewarded.append([replace(r, advantage=full[i], schema_advantage=schema[i]) for i, r in enumerate(rewards)])
    return rewarded


def _gold_schemas(group: Group, database: Database | DatabaseUnavailable | None) -> list[Links]:
    if group.gold_schema:
        return [group.gold_schema]
    queries = [gold for gold in group.case.golds if isinstance(gold, str)]
    if database is None or isinstance(database, DatabaseUnavailable):
        return [links for sql in queries if (links := links_used(sql, None))]
    return [links for sql in queries if (links := links_used(sql, database.schema, database.dialect))]


def _reward(trajectory: Trajectory, result: Result | None, golds: list[Links], scheme: Scheme) -> Reward:
    answer = None
    if result:
        answer = RIGHT if result.score else 0.0 if result.stage == "syntax" else RUNS
    proposed, fault = links_named(trajectory.proposal), trajectory.format_fault
    form = 0.0 if fault else WELL_FORMED
    schema = max((schema_reward(proposed, gold, scheme.rule, right=answer == RIGHT) for gold in golds), default=None)
    return Reward(
        total=round((answer or 0) + form + scheme.weight * (schema or 0), 9),
        answer=answer,
        format=form,
        schema=schema,
        proposal=trajectory.position,
        sql=trajectory.sql,
        proposed_tables=_printable(proposed.tables) if proposed else (),
        proposed_columns=_printable(proposed.columns) if proposed else (),
        ex=result.ex if result else None,
        reason=result.reason if result else None,
        format_fault=fault,
    )


def _printable(names: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(map(encodable, names)))


def _advantages(rewards: Sequence[float]) -> list[float]:
    if len(set(rewards)) < 2:
        return [0.0] * len(rewards)
    mean, deviation = statistics.fmean(rewards), statistics.stdev(rewards)
    return [(reward - mean) / (deviation + _EPSILON) for reward in rewards]
