"""The axis of scores that the charts share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Scale:
    ticks: range

    @classmethod
    def around(cls, scores: Iterable[float | None]) -> Self:
        """From a round number below the scores to one above, in few enough steps for a phone."""
        known = [score for score in scores if score is not None]
        step = next(step for step in (1, 2, 5, 10, 20) if max(known) - min(known) <= 5 * step)
        low = min(step * math.floor(min(known) / step), 100 - step)
        return cls(range(low, max(step * math.ceil(max(known) / step), low + step) + 1, step))

    def x(self, score: float) -> str:
        """A share of the width, so that the chart stretches while its text keeps its size."""
        return f"{self._share(score):.2f}%"

    def y(self, score: float) -> str:
        return f"{100 - self._share(score):.2f}%"

    def _share(self, score: float) -> float:
        return 100 * (score - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
