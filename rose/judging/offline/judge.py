"""Decides from mechanical evidence and trained weights."""

from rose.analysis.examination import Examination
from rose.digests import digest
from rose.judging.offline.assessment import VERSION, assess
from rose.judging.offline.model import Weights
from rose.judging.verdict import Verdict


class OfflineJudge:
    name = "offline"

    def __init__(self) -> None:
        self._model = Weights.read()
        self.fingerprint = digest(self._model, VERSION)

    def decide(self, examination: Examination) -> Verdict:
        """For a prediction and at least one gold that ran."""
        return self._model.decide(assess(examination))
