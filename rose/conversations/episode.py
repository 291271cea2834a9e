"""An episode is what a system and a user said to each other about one task.

This module also works out its success in each phase, and the benchmark's published reward, from any verdicts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Literal, TypeAlias

from rose.runs.trouble import CAUSES

Mode: TypeAlias = Literal["c-interact", "a-interact", "single-turn", "multi-turn"]

# For each phase, the reward of a first attempt and of the single retry.
_CONVERSATION = ((0.7, 0.5), (0.3, 0.2))
_AGENT = (0.7, 0.3)


@dataclass(frozen=True, slots=True, kw_only=True)
class UserRequest:
    """What the user wants in one phase: the first task, a follow-up, or a turn of a Spider-style conversation."""

    question: str
    meant: str = ""  # the clear question behind a vague one, against which a live conversation is judged
    hint: str = ""
    golds: tuple[str, ...] = ()
    writes: bool = False
    knowledge: tuple[int, ...] = ()
    difficulty: str | None = None


@dataclass(frozen=True, slots=True)
class Clarification:
    phase: int
    question: str
    reply: str
    kind: str = ""  # how a simulated user classed the question
    stopped: int = 0  # its replies that quoted the gold, and were not given


@dataclass(frozen=True, slots=True)
class Lookup:
    """Anything else that the system did in a live conversation, and what it was shown."""

    phase: int
    action: str
    text: str
    observation: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """One query that the system submitted. ``official`` is the benchmark's verdict, if it recorded one."""

    phase: int  # from 1
    sql: str
    official: bool | None = None


Event: TypeAlias = Clarification | Lookup | Attempt


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    id: str
    db_id: str
    mode: Mode
    requests: tuple[UserRequest, ...]  # one for each phase, even if the run never reached it
    events: tuple[Event, ...]
    setup_sql: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    now: datetime | None = None
    recorded_reward: float | None = None
    ending: str = ""  # why a live conversation ended
    unfinished: str | None = None  # the status of what cut it short, through no fault of the system

    @property
    def is_interrupted(self) -> bool:
        """By our own trouble. A gold that does not run is the dataset's, and trying again would not help."""
        return self.unfinished in CAUSES

    @property
    def attempts(self) -> list[Attempt]:
        return [event for event in self.events if isinstance(event, Attempt)]


@dataclass(frozen=True, slots=True)
class EpisodeScore:
    """One episode's success and reward. A value is None if it depends on an attempt that has no verdict."""

    passed: tuple[bool | None, ...]  # by phase
    reward: float | None
    unasked: bool  # the first task passes, but the run never went on to the follow-up


@dataclass(frozen=True, slots=True)
class PhaseTotals:
    phase: int
    episodes: int
    scored: int
    passed: int
    success: float | None  # percent of the scored


@dataclass(frozen=True, slots=True)
class EpisodeTotals:
    phases: list[PhaseTotals]
    reward: float | None  # the mean over the scored episodes
    scored: int
    unasked: int


def outcome(episode: Episode, verdicts: Sequence[bool | None]) -> EpisodeScore:
    """Scores an episode from one verdict for each attempt.

    Missing verdicts are tried as all right and as all wrong. A value is reported only if both give the same.
    """
    least_passed, least = _earned(episode, [verdict is True for verdict in verdicts])
    most_passed, most = _earned(episode, [verdict is not False for verdict in verdicts])
    passed = tuple(low if low == high else None for low, high in zip(least_passed, most_passed, strict=True))
    if episode.unfinished:
        return EpisodeScore(tuple(each or None for each in passed), None, False)
    unasked = len(passed) > 1 and passed[0] is True and all(event.phase == 1 for event in episode.events)
    unasked &= not any(attempt.official for attempt in episode.attempts)
    return EpisodeScore(passed, least if least == most else None, unasked)


def totals(outcomes: Sequence[EpisodeScore]) -> EpisodeTotals:
    phases = []
    for index in range(max(len(each.passed) for each in outcomes)):
        verdicts = [each.passed[index] for each in outcomes if index < len(each.passed)]
        known = [verdict for verdict in verdicts if verdict is not None]
        success = round(100 * fmean(known), 2) if known else None
        phases.append(PhaseTotals(index + 1, len(verdicts), len(known), sum(known), success))
    rewards = [each.reward for each in outcomes if each.reward is not None]
    mean = round(fmean(rewards), 4) if rewards else None
    return EpisodeTotals(phases, mean, len(rewards), sum(each.unasked for each in outcomes))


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
