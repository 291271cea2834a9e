"""What a training run measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from rose.rewards import Reward
from rose.rewards.from_verdicts import RIGHT


@dataclass(frozen=True, slots=True)
class Measure:
    """The mean rewards of some rollouts, and how many of them ROSE passed."""

    total: float
    answer: float
    format: float
    schema: float
    passed: int
    rollouts: int

    @classmethod
    def of(cls, rewards: Sequence[Reward]) -> Self:
        parts = [(each.total, each.answer or 0, each.format, each.schema or 0) for each in rewards]
        total, answer, form, schema = (round(fmean(values), 6) for values in zip(*parts, strict=True))
        return cls(total, answer, form, schema, sum(each.answer == RIGHT for each in rewards), len(rewards))


@dataclass(frozen=True, slots=True)
class Step:
    question_id: int | str
    reward: Measure
    has_signal: bool  # False if the group's rollouts all earned the same, so that every advantage was 0


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingReport:
    trained_questions: int
    held_out_questions: list[int | str]
    before: Measure
    after_warm_up: Measure
    after_grpo: Measure
    steps: list[Step]
    seconds: float
