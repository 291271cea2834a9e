"""What a judge decides about a case."""

from dataclasses import dataclass
from typing import Literal

GOLD_WRONG = "GoldX"
AMBIGUOUS = "AmbQ"

Stage = Literal["syntax", "offline", "prover", "refuter"]


@dataclass(frozen=True, slots=True)
class Step:
    """One reply of a model. The request's key finds the whole exchange in the store."""

    stage: str
    verdict: str
    reason: str
    model: str
    request: str


@dataclass(frozen=True, slots=True)
class Verdict:
    score: int
    stage: Stage
    reason: str
    tags: tuple[str, ...] = ()
    confusable: tuple[str, ...] = ()
    probability: float | None = None  # the offline judge's estimate that the prediction is right
    steps: tuple[Step, ...] = ()
