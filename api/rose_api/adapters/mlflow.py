"""ROSE as a scorer of MLflow's `mlflow.genai.evaluate`."""

import json
from typing import Any

from mlflow.entities import AssessmentError, AssessmentSource, Feedback
from mlflow.genai.scorers import Scorer
from pydantic import PrivateAttr

from rose.cases import File
from rose.evaluator import Evaluator
from rose_api.adapters._grader import Grader, explanation

__all__ = ["RoseScorer"]


class RoseScorer(Scorer):
    """Takes the arguments of `rose.Evaluator`, or one of those. An unscored row gets an error and no value."""

    _grader: Grader = PrivateAttr()

    def __init__(self, databases: File | Evaluator | None = None, *, name: str = "rose", **options: Any) -> None:
        super().__init__(name=name)
        self._grader = Grader(databases, options)

    def __call__(self, *, inputs: Any = None, outputs: Any = None, expectations: Any = None) -> Feedback:
        grader, expected = self._grader, expectations or {}
        fields = inputs if isinstance(inputs, dict) else {"question": inputs}
        if shared := fields.keys() & expected.keys() & {"sql", "query"}:  # such as a question and its gold
            expected = {"gold_sql" if key in shared else key: value for key, value in expected.items()}
        result = grader.score(grader.case(fields | expected, outputs, unlabelled=fields))
        details = {name: value for name, value in grader.details(result).items() if value is not None}
        judge, is_scored = details["judge"], result.score is not None
        return Feedback(
            name=self.name,
            value=bool(result.score) if is_scored else None,
            error=None if is_scored else AssessmentError(error_code=result.status, error_message=explanation(result)),
            rationale=explanation(result),
            source=AssessmentSource(source_type="CODE" if judge == "offline" else "LLM_JUDGE", source_id=judge),
            metadata={name: value if isinstance(value, str) else json.dumps(value) for name, value in details.items()},
        )
