"""ROSE as a metric of DSPy."""

from typing import Any

import dspy

from rose.cases import File
from rose.evaluator import Evaluator
from rose_api.adapters._grader import Grader, explanation

__all__ = ["RoseMetric", "Unscored"]


class Unscored(BaseException):
    """ROSE could not score an example. DSPy turns any `Exception` from a metric into a 0, so this is not one."""


class RoseMetric:
    """Takes the arguments of `rose.Evaluator`, or one of those.

    Raises:
        Unscored: From a call, if the example cannot be read or scored.
    """

    def __init__(self, databases: File | Evaluator | None = None, **options: Any) -> None:
        self._grader = Grader(databases, options)

    def __call__(
        self, example: Any, prediction: Any, trace: Any = None, pred_name: str | None = None, pred_trace: Any = None
    ) -> Any:
        """1.0 or 0.0, and with it the reason when GEPA asks for feedback on a predictor."""
        try:
            if prediction is None:  # as an optimizer passes it when the program raised
                prediction = {"predicted_error": "the program raised an exception"}
            output = dict(prediction.items()) if isinstance(prediction, dspy.Example) else prediction
            case = self._grader.case(dict(example.items()), output, unlabelled=example._input_keys or ())
            result = self._grader.score(case)
        except Exception as error:
            raise Unscored(f"ROSE could not score this case. {error}") from error
        if result.score is None:
            raise Unscored(f"{explanation(result)} The question: {case.question}")
        # A Prediction is true whatever its score, so the bootstrapping optimizers must get a number.
        score = float(result.score)
        return score if pred_name is None else dspy.Prediction(score=score, feedback=explanation(result))
