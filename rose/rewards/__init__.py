"""Rewards for training on rollouts in TRUST-SQL's four-phase protocol.

The names in ``__all__`` are public and stay working.
"""

from rose.rewards.from_verdicts import Reward, UnscoredError
from rose.rewards.rewarder import Rewarder

__all__ = ["Reward", "Rewarder", "UnscoredError"]
