"""Success by phase and the published reward, under anyone's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from rose.conversations.episode import Episode

# For each phase, the reward of a first attempt and of the single retry.
_CONVERSATION = ((0.7, 0.5), (0.3, 0.2))
_AGENT = (0.7, 0.3)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One episode's success and reward. A value is None if it depends on an attempt that has no verdict."""

    passed: tuple[bool | None, ...]  # by phase
    reward: float | None
    unasked: bool  # the first task passes, but the run never went on to the follow-up


@dataclass(frozen=True, slots=True)
class Phase:
    phase: int
    episodes: int
    scored: int
    passed: int
    success: float | None  # percent of the scored


@dataclass(frozen=True, slots=True)
class Totals:
    phases: list[Phase]
    reward: float | None  # the mean over the scored episodes
    scored: int
    unasked: int


def outcome(episode: Episode, verdicts: Sequence[bool | None]) -> Outcome:
    """Scores an episode from one verdict for each attempt.

    Missing verdicts are tried as all right and as all wrong. A value is reported only if both give the same.
    """
    least_passed, least = _earned(episode, [verdict is True for verdict in verdicts])
    most_passed, most = _earned(episode, [verdict is not False for verdict in verdicts])
    passed = tuple(low if low == high else None for low, high in zip(least_passed, most_passed, strict=True))
    unasked = len(passed) > 1 and passed[0] is True and all(event.phase == 1 for event in episode.events)
    unasked &= not any(attempt.official for attempt in episode.attempts)
    return Outcome(passed, least if least == most else None, unasked)


def totals(outcomes: Sequence[Outcome]) -> Totals:
    phases = []
    for index in range(max(len(each.passed) for each in outcomes)):
        verdicts = [each.passed[index] for each in outcomes if index < len(each.passed)]
        known = [verdict for verdict in verdicts if verdict is not None]
        success = round(100 * fmean(known), 2) if known else None
        phases.append(Phase(index + 1, len(verdicts), len(known), sum(known), success))
    rewards = [each.reward for each in outcomes if each.reward is not None]
    mean = round(fmean(rewards), 4) if rewards else None
    return Totals(phases, mean, len(rewards), sum(each.unasked for each in outcomes))


def _earned(episode: Episode, verdicts: Sequence[bool]) -> tuple[list[bool], float]:
    tries: list[list[bool]] = [[] for _ in episode.requests]
    for attempt, verdict in zip(episode.attempts, verdicts, strict=True):
        tries[attempt.phase - 1].append(verdict)
    if episode.mode in ("single-turn", "multi-turn"):
        passed = [any(each[:1]) for each in tries]
        return passed, float(all(passed))
    rewards: list[float] = []
    for index, each in enumerate(tries):
        scale = _CONVERSATION[index] if episode.mode == "c-interact" else (_AGENT[index],) * len(each)
        reward = next((worth for worth, verdict in zip(scale, each, strict=False) if verdict), 0.0)
        rewards.append(reward if all(rewards) else 0.0)
    return [reward > 0 for reward in rewards], round(sum(rewards), 4)
