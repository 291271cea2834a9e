"""What a judge decides about a case."""

from dataclasses import dataclass
from typing import Any, Literal

GOLD_WRONG = "GoldX"
AMBIGUOUS = "AmbQ"

Stage = Literal["syntax", "offline", "prover", "refuter", "refusal", "response", "ruling"]
Mistake = Literal[
    "invalid-sql",
    "wrong-table",
    "wrong-filter",
    "wrong-measure",
    "wrong-grouping",
    "wrong-ranking",
    "duplicates",
    "missing-column",
    "wrong-label",
    "wrong-format",
    "wrong-response",
    "invented-answer",
    "no-answer",
    "other",
]


@dataclass(frozen=True, slots=True)
class Step:
    """One reply of a model. The request's key finds the whole exchange in the store."""

    stage: str
    verdict: str
    reason: str
    model: str
    request: str


@dataclass(frozen=True, slots=True)
class CellChange:
    """A cell that differs in a row which both results have."""

    key: str = ""  # names the row, such as "2025-02"
    column: str = ""
    gold: Any = None
    predicted: Any = None


@dataclass(frozen=True, slots=True)
class Difference:
    """How the prediction's result differs from the gold's, once the two are aligned.

    The rows and cells are the first few. The counts are of all.
    """

    columns: tuple[int | None, ...] = ()  # for each column of the gold, its place in the prediction
    steps: tuple[str, ...] = ()  # what made the answers equal, in plain phrases
    missing_columns: tuple[str, ...] = ()
    missing_rows: tuple[tuple[Any, ...], ...] = ()
    extra_rows: tuple[tuple[Any, ...], ...] = ()
    missing_count: int = 0
    extra_count: int = 0
    changed_count: int = 0
    changed: tuple[CellChange, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    score: int
    stage: Stage
    reason: str
    tags: tuple[str, ...] = ()
    confusable: tuple[str, ...] = ()
    probability: float | None = None  # the offline judge's estimate that the prediction is right
    steps: tuple[Step, ...] = ()
    sure: bool = True  # presuming that the gold is right
    mistake: Mistake | None = None
    difference: Difference | None = None
    declined: bool = False  # the system gave no answer, or asked back
