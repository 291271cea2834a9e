"""What a system and a user said to each other about one task."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Mode: TypeAlias = Literal["c-interact", "a-interact", "single-turn", "multi-turn"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What the user wants in one phase: the first task, a follow-up, or a turn of a Spider-style conversation."""

    question: str
    gold: str = ""
    writes: bool = False
    knowledge: tuple[int, ...] = ()
    difficulty: str | None = None


@dataclass(frozen=True, slots=True)
class Clarification:
    phase: int
    question: str
    reply: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """One query that the system submitted. ``official`` is the benchmark's verdict, if it recorded one."""

    phase: int  # from 1
    sql: str
    official: bool | None = None


Event: TypeAlias = Clarification | Attempt


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    id: str
    db_id: str
    mode: Mode
    requests: tuple[Request, ...]  # one for each phase, even if the run never reached it
    events: tuple[Event, ...]
    setup_sql: tuple[str, ...] = ()
    recorded_reward: float | None = None

    @property
    def attempts(self) -> list[Attempt]:
        return [event for event in self.events if isinstance(event, Attempt)]
