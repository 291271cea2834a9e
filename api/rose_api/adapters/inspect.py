"""ROSE as a scorer of Inspect."""

from typing import Any

from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState

from rose.cases import File
from rose.evaluator import Evaluator
from rose_api.adapters._grader import Grader, explanation

__all__ = ["rose_scorer"]


@scorer(metrics=[accuracy(), stderr()])
def rose_scorer(databases: File | Evaluator | None = None, **options: Any) -> Scorer:
    """Takes the arguments of `rose.Evaluator`, or one of those. An unscored sample is left out of the metrics."""
    grader = Grader(databases, options)

    async def score(state: TaskState, target: Target) -> Score:
        output = reply = state.output.completion
        if "predicted_sql" in state.store:  # an agent ran it, and its last message is what it told the user
            stored = {name: state.store.get(name) for name in ("predicted_sql", "predicted_result")}
            output = stored | {"response": reply}
        golds = [gold for gold in target if gold.strip()] or None
        places = {"question": state.input, "question_id": state.sample_id, "gold_sql": golds}
        result = await grader.ascore(grader.case(state.metadata, output, unlabelled=state.metadata, **places))
        told = {"answer": reply, "explanation": explanation(result), "metadata": grader.details(result)}
        if result.score is None:
            return Score.unscored(
                reason="grader_failed" if result.status == "judge-error" else "scoring_failed", **told
            )
        return Score(value=CORRECT if result.score else INCORRECT, **told)

    return score
