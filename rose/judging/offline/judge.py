"""The offline judge: the best verdict over a case's golds, with its probability."""

from dataclasses import replace

from rose.analysis.examination import Examination
from rose.digests import digest
from rose.judging.offline.assessment import VERSION, Assessment, assess
from rose.judging.offline.calibration import Calibration
from rose.judging.verdict import Difference, Verdict


class OfflineJudge:
    name = "offline"

    def __init__(self) -> None:
        self._calibration = Calibration.read()
        self.fingerprint = digest(self._calibration, VERSION)

    def decide(self, examination: Examination) -> Verdict:
        """For a prediction and at least one gold that ran."""
        assessment = best(assess(examination))
        verdict = replace(assessment.verdict, probability=self._calibration.probability(assessment))
        if verdict.score or not verdict.sure or not examination.failed_golds:
            return verdict
        return replace(verdict, sure=False, reason=f"{verdict.reason} Not sure: another gold did not run.")


def best(assessments: list[Assessment]) -> Assessment:
    """A sure pass, or else any pass, or else a failure in doubt. Of sure failures, the one nearest to its gold."""

    def merit(assessment: Assessment) -> tuple[int, bool, int]:
        verdict, found = assessment.verdict, assessment.verdict.difference or Difference()
        distance = found.missing_count + found.extra_count + found.changed_count + len(found.missing_columns)
        return verdict.score, verdict.sure == bool(verdict.score), -distance

    return max(assessments, key=merit)
