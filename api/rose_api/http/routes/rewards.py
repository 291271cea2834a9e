"""Rewards for training, while the trainer waits."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from rose.formats.submission import Submission
from rose.providers.usage import Usage
from rose.rewards.from_verdicts import SCHEMA_WEIGHT, Reward, Scheme, UnscoredError, reward_groups
from rose.rewards.linking import SchemaRule
from rose.rewards.rollout_inputs import group_of
from rose_api.documents import OptionsIn
from rose_api.http.access import Submitter, TheService
from rose_api.service.keys import Key
from rose_api.service.service import Service

router = APIRouter(tags=["rewards"])

_MOST_ROLLOUTS = 1024
_LASTING = ("no-gold", "gold-error", "database-missing")  # asking again would not help
_TASK = {"db_id": "ferries", "question": "List the ports' names.", "gold_sql": "SELECT name FROM port"}
_RESPONSE = "<think>Done.</think><action>confirm_answer</action><answer>SELECT name FROM port</answer>"
_GROUP: dict[str, Any] = {**_TASK, "rollouts": [_RESPONSE]}
_SAMPLE: dict[str, Any] = {
    "prompt": _TASK["question"],
    "response": _RESPONSE,
    "label": {"data_source": _TASK["db_id"], "ground_truth": {"target": _TASK["gold_sql"]}},
}


class RewardOptions(OptionsIn):
    schema_rule: SchemaRule = "truematch"
    schema_weight: float = Field(SCHEMA_WEIGHT, ge=0, le=1000, description="The schema reward's weight in the total.")


class GroupIn(BaseModel):
    """One question's rollouts. A training row's `prompt` and `reward_model` may stand for the other fields."""

    model_config = ConfigDict(extra="allow", json_schema_extra={"examples": [_GROUP]})

    db_id: str | None = None
    question: str | None = None
    evidence: str | None = None
    gold_sql: str | list[str] | None = None
    gold_schema: dict[str, Any] | None = Field(None, description="By default, what the gold SQL uses.")
    rollouts: list[Any] = Field(max_length=_MOST_ROLLOUTS, description="Each is raw response text, or messages.")


class SampleIn(BaseModel):
    """What slime sends to a remote reward model."""

    model_config = ConfigDict(json_schema_extra={"examples": [_SAMPLE]})

    prompt: str | list[dict[str, Any]]
    response: str
    label: dict[str, Any] | str


class GroupOut(BaseModel):
    rewards: list[Reward]
    judge: str
    usage: Usage
    warnings: list[str]


@router.post("/rewards")
async def reward_group(
    group: GroupIn, options: Annotated[RewardOptions, Query()], key: Submitter, service: TheService
) -> GroupOut:
    """Reward a group of rollouts. If any is left without a verdict, the answer is an error, never a zero."""
    return await _reward(dict(group), group.rollouts, options, key, service)


@router.post("/rewards/slime")
async def reward_sample(
    sample: SampleIn, options: Annotated[RewardOptions, Query()], key: Submitter, service: TheService
) -> float:
    """One rollout's total, as a bare number."""
    return (await _reward(dict(sample), [sample.response], options, key, service)).rewards[0].total


async def _reward(
    task: dict[str, Any], rollouts: list[Any], options: RewardOptions, key: Key, service: Service
) -> GroupOut:
    group = await asyncio.to_thread(group_of, task, rollouts, "body")
    cases = await asyncio.to_thread(group.cases)
    run, report = await service.score_now(key, Submission(cases, []), dict(options))
    scheme = Scheme(options.schema_rule, options.schema_weight)
    try:
        (rewards,) = await asyncio.to_thread(reward_groups, [group], report.results, run.databases, scheme)
    except UnscoredError as error:
        status = 422 if error.status in _LASTING else 402 if error.status == "budget-spent" else 503
        raise HTTPException(status, str(error)) from None
    return GroupOut(rewards=rewards, judge=report.judge, usage=report.usage, warnings=report.warnings)
