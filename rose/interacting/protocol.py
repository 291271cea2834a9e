"""BIRD-Interact's two modes, each as what the system may do and what that costs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rose.errors import InputError

PATIENCE = 3
MOST_TURNS, MOST_ACTIONS = 40, 12  # of a conversation, and of a turn. Free actions would otherwise never end
_READING = {
    "schema": 1,
    "all_meanings": 1,
    "meaning": 0.5,
    "knowledge_names": 0.5,
    "all_definitions": 1,
    "definition": 0.5,
}


class Action(NamedTuple):
    name: str
    text: str = ""


@dataclass(frozen=True, slots=True)
class Protocol:
    mode: Literal["c-interact", "a-interact"] = "c-interact"
    patience: int = PATIENCE
    asks: bool = True

    def __post_init__(self) -> None:
        if self.patience < 0:
            raise InputError(f"must be 0 or more, not {self.patience}", source="--patience")

    @property
    def is_fixed(self) -> bool:
        """The fixed protocol counts only questions, runs no SQL, and allows each request one retry."""
        return self.mode == "c-interact"

    @property
    def costs(self) -> dict[str, float]:
        fixed = {"ask": 1.0, **dict.fromkeys(_READING, 0.0), "submit": 0.0}
        costs = fixed if self.is_fixed else {"ask": 2.0, **_READING, "run_sql": 1.0, "submit": 3.0}
        return {name: cost for name, cost in costs.items() if self.asks or name != "ask"}

    def budget(self, open_points: int) -> float:
        questions = open_points + self.patience
        return questions if self.is_fixed else 6 + 2 * questions
