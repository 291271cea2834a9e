"""Dual-Track GRPO's advantage for each token."""

from rose.rewards import Reward
from rose.training.rollouts import Rollout


def token_advantages(rollout: Rollout, reward: Reward, schema_weight: float) -> list[float]:
    """The policy's tokens get the answer's advantage and, up to the proposal's end, the schema's too. Others get 0."""
    proposal_end = rollout.tokens_through(reward.proposal)
    return [
        reward.advantage + schema_weight * reward.schema_advantage * (index < proposal_end) if is_own else 0.0
        for index, is_own in enumerate(rollout.mask)
    ]
