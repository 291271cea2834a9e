"""ROSE as a metric of DeepEval."""

import json
import uuid
from typing import Any

from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

from rose.cases import Case, File
from rose.errors import InputError, RoseError
from rose.evaluator import Evaluator
from rose.runs.result import Result
from rose.sql.replies import portable_sql
from rose_api.adapters._grader import Grader, explanation

__all__ = ["RoseMetric", "Unscored"]


class Unscored(RoseError):
    """ROSE could not score a test case. DeepEval would count one with no verdict as passed."""


class RoseMetric(BaseMetric):
    """Takes the arguments of `rose.Evaluator`, or one of those.

    Raises:
        Unscored: From `measure`, if the case cannot be scored.
    """

    threshold = 0.5
    include_reason = True

    def __init__(self, databases: File | Evaluator | None = None, _grader: Grader | None = None, **options: Any):
        # For each test case, DeepEval calls this again with the attributes that are named like parameters.
        self._grader = _grader or Grader(databases, options)
        self.evaluation_model = self._grader.evaluator.judge

    @property
    def __name__(self) -> str:
        return "ROSE"

    @property
    def language(self) -> str:
        """DeepEval's cache compares this. It must never match, since its key lacks the metadata and the database."""
        return uuid.uuid4().hex

    def measure(self, test_case: LLMTestCase, *_: Any, **__: Any) -> float:
        return self._keep(self._grader.score(self._begin(test_case)))

    async def a_measure(self, test_case: LLMTestCase, *_: Any, **__: Any) -> float:
        return self._keep(await self._grader.ascore(self._begin(test_case)))

    def _begin(self, test_case: LLMTestCase) -> Case:
        self.score: float | None = None
        self.reason: str | None = None
        self.success: bool | None = None
        self.verbose_logs: str | None = None
        self.score_breakdown: dict[str, Any] | None = None
        self.error = None
        fields = test_case.metadata or {}
        places = {"question": test_case.input, "question_id": test_case.name, "gold_sql": test_case.expected_output}
        return self._grader.case(fields, _output(test_case.actual_output, fields), unlabelled=fields, **places)

    def _keep(self, result: Result) -> float:
        if result.score is None:
            raise Unscored(explanation(result))
        self.score, self.success, self.reason = float(result.score), bool(result.score), explanation(result)
        self.score_breakdown = self._grader.details(result)
        self.verbose_logs = json.dumps(self.score_breakdown)  # unlike the breakdown, this reaches the test's result
        return self.score


def _output(actual: str | None, metadata: dict[str, Any]) -> object:
    """`actual_output` is the SQL or the response, and the metadata may hold the other."""
    given = {name: metadata[name] for name in ("predicted_sql", "predicted_result", "response") if name in metadata}
    if "predicted_sql" not in given:
        if actual is None and not given:
            raise InputError("there is no actual_output", source="the test case", mend="Give the system's answer.")
        return {"predicted_sql": actual} | given if given else actual
    if not actual or actual == given["predicted_sql"]:
        return given
    if "response" in given or (portable_sql(actual) or "").strip() == actual.strip():
        problem = "both actual_output and the metadata hold a prediction"
        raise InputError(problem, source="the test case", mend="Remove predicted_sql from the metadata.")
    return given | {"response": actual}
