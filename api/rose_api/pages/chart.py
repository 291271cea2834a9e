"""Where things go in the chart of ROSE against EX. Each system has a row, so no label can cover another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rose.boards.board import Entry

_ROW, _AXIS = 28, 26  # pixels


@dataclass(frozen=True)
class Chart:
    rows: list[tuple[int, Entry]]  # the height of each row's middle
    ticks: range
    height: int

    def x(self, score: float) -> str:
        """A share of the width, so that the chart stretches while its text keeps its size."""
        return f"{100 * (score - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2f}%"


def chart(entries: Sequence[Entry]) -> Chart | None:
    """Lays out the chart. Only ranked systems are drawn, since the others were scored on fewer cases."""
    ranked = [entry for entry in entries if entry.rank and entry.interval]
    scores = [score for entry in ranked for score in (*(entry.interval or ()), entry.ex) if score is not None]
    if not scores:
        return None
    step = 20 if max(scores) - min(scores) > 60 else 10
    low, high = step * math.floor(min(scores) / step), step * math.ceil(max(scores) / step)
    rows = [(_AXIS + _ROW * place + _ROW // 2, entry) for place, entry in enumerate(ranked)]
    return Chart(rows, range(low, max(high, low + step) + 1, step), _AXIS + _ROW * len(rows))
