"""What the service says of two runs, and of a system's runs over time."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from rose.boards.significance import PairedTest
from rose_api.documents import Moment, Page

Change = Literal["broken", "fixed", "unscored", "left_out", "removed"]
Differences = Annotated[
    dict[str, tuple[str, str]], Field(description="Each part of the signature that differs: before, and after.")
]


class RunPoint(BaseModel):
    id: str
    name: str
    created: Moment
    dataset: str | None
    dataset_version: int | None
    judge: str
    cases: int
    unscored: int
    rose: float | None = Field(description="null if any case is unscored, like ex and interval.")
    ex: float | None
    interval: tuple[float, float] | None
    grave_warnings: list[str] = Field(description="Those of the run's warnings by which its score may mean nothing.")


class HistoryPoint(RunPoint):
    previous: str | None = Field(description="The default baseline, if this is complete and has no grave warning.")
    differences: Differences


class CaseSide(BaseModel):
    position: int
    score: int | None
    predicted_sql: str | None
    reason: str


class ChangedCase(BaseModel):
    question_id: int | str
    question: str
    before: CaseSide | None = Field(description="In the baseline.")
    after: CaseSide | None


class ComparisonOut(BaseModel):
    run: RunPoint
    baseline: RunPoint
    aggregates_only: bool = Field(description="A dataset is hidden from this key, so only the totals are compared.")
    differences: Differences
    warnings: list[str]
    rose: float | None = Field(description="Over the questions that are compared, like baseline_rose.")
    baseline_rose: float | None
    difference: float | None
    within_noise: bool | None = Field(description="null if that cannot be told.")
    test: PairedTest | None = None
    counts: dict[Change, int] | None = Field(
        None, description="left_out: new or changed since the baseline. removed: only in the baseline as they were."
    )
    cases: Page[ChangedCase] | None = Field(None, description="Those with the change that was asked for.")
