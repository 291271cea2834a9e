"""The name under which the checks of conditions import `Wording`."""

from rose.analysis.question import Wording


class Reading(Wording):
    @property
    def wording(self) -> Wording:
        return self
