"""Dual-Track GRPO on TRL's trainer."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from datasets import Dataset
from transformers import PrinterCallback
from trl import GRPOConfig, GRPOTrainer

from rose.errors import InputError
from rose.rewards import Rewarder
from rose.rewards.from_verdicts import SCHEMA_WEIGHT
from rose.training.advantages import token_advantages
from rose.training.learning.policy import Policy
from rose.training.options import TrainingOptions
from rose.training.report import Measure, Step
from rose.training.tasks import Task


class DualTrackTrainer(GRPOTrainer):
    """Each step plays one task's group. TRL has one advantage for a rollout, so two private methods are overridden."""

    def __init__(
        self, policy: Policy, tasks: Sequence[Task], rewarder: Rewarder, config: Any, on_step: Callable[[Step], None]
    ) -> None:
        self._policy, self._tasks, self._rewarder, self._on_step = policy, tasks, rewarder, on_step
        self._played: dict[str, Any] = {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*rollout_func")  # it is experimental, so the extra pins TRL
            super().__init__(
                model=policy.model,
                processing_class=policy.tokenizer,
                args=config,
                train_dataset=Dataset.from_list(
                    [{"prompt": task.case.question, "task": index} for index, task in enumerate(tasks)]
                ),
                rollout_func=lambda *_: self._played,
                reward_funcs=_totals,
            )
        if self.accelerator.num_processes > 1:
            raise InputError("training runs in one process only", mend="Start it without a launcher.")

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> Any:
        (index,) = {row["task"] for row in inputs}
        task = self._tasks[index]
        rollouts = self._policy.play([task] * len(inputs), sample=True)
        rewards = self._rewarder.group(task.record(), [each.transcript for each in rollouts])
        self._played = {
            "prompt_ids": [each.prompt for each in rollouts],
            "completion_ids": [each.tokens for each in rollouts],
            "env_mask": [each.mask for each in rollouts],
            "logprobs": None,  # a group is used for one update, by the policy that played it
            "total": [reward.total for reward in rewards],
        }
        batch = super()._generate_and_score_completions(inputs)
        rows = [token_advantages(*pair, SCHEMA_WEIGHT) for pair in zip(rollouts, rewards, strict=True)]
        width = batch["completion_ids"].size(1)
        padded = [row + [0.0] * (width - len(row)) for row in rows]
        batch["advantages"] = torch.tensor(padded, device=batch["completion_ids"].device)
        self._on_step(Step(task.case.question_id, Measure.of(rewards), any(map(any, rows))))
        return batch

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        """TRL has cut the padding from the tokens and the masks, but not from the advantages."""
        advantages = inputs["advantages"][:, : inputs["completion_ids"].size(1)]
        return super()._compute_loss(model, inputs | {"advantages": advantages})


def _totals(total: list[float], **_: Any) -> list[float]:
    """For TRL's logs only."""
    return total


def run_grpo(
    policy: Policy, tasks: Sequence[Task], rewarder: Rewarder, options: TrainingOptions, tell: Callable[[str], None]
) -> list[Step]:
    steps: list[Step] = []
    if not options.steps:
        return steps

    def on_step(step: Step) -> None:
        steps.append(step)
        alike = "" if step.has_signal else ", the same for every rollout"
        tell(f"GRPO step {len(steps)} of {options.steps}: reward {step.reward.total:.3f}{alike}.")

    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            **policy.trainer_settings(folder, options.seed),
            max_steps=options.steps,
            num_generations=options.rollouts,
            gradient_accumulation_steps=options.rollouts,
            learning_rate=options.learning_rate,
            loss_type="dapo",  # every token of the group weighs the same
            beta=0.0,  # so no reference model is loaded
            temperature=1.0,
        )
        trainer = DualTrackTrainer(policy, tasks, rewarder, config, on_step)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return steps
