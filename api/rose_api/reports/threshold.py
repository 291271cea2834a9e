"""Whether a run meets --fail-under, in spite of any unscored cases."""

from dataclasses import dataclass

from rose.phrases import counted
from rose.runs.summary import Summary


@dataclass(frozen=True, slots=True)
class Threshold:
    summary: Summary
    least: float | None
    allowed_unscored: int

    @property
    def undecided(self) -> bool:
        return self.summary.unscored > self.allowed_unscored

    @property
    def failed(self) -> bool:
        """Allowed unscored cases count as wrong. If there are more, the run fails only if they could not save it."""
        return self._is_below(self.summary.passed + (self.summary.unscored if self.undecided else 0))

    def _is_below(self, passed: int) -> bool:
        return self.least is not None and 100 * passed < self.least * self.summary.cases - 1e-9

    def sentences(self) -> list[str]:
        summary, least = self.summary, self.least
        if least is None:
            return []
        if self.undecided and not self.failed:
            way_out = f" The rest meet it alone, so --allow-unscored {summary.unscored} would pass."
            text = f"No decision on the threshold of {least:g}: some cases are unscored."
            return [text if self._is_below(summary.passed) else text + way_out]
        outcome = "Failed: ROSE is below" if self.failed else "Passed: ROSE is at least"
        allowed = summary.unscored and not self.undecided
        counting = f", counting {counted(summary.unscored, 'unscored case')} as wrong" if allowed else ""
        noisy = summary.interval is not None and summary.interval[0] < least < summary.interval[1]
        noise = ["This decision is within noise: the threshold lies inside the 95% interval."] if noisy else []
        return [f"{outcome} {least:g}{counting}.", *noise]
