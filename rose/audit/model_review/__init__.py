"""The audit by a model: it explores the database, reads the question without the gold, then reviews the gold."""

from collections.abc import Sequence
from concurrent.futures import Executor

from rose.audit.model_review import gold_review, question_reading
from rose.audit.model_review.gold_review import GoldAssessment, conclude
from rose.audit.model_review.model_calls import EXAMINATION_SCHEMA, INSTRUCTIONS, READINGS_SCHEMA, ModelCalls
from rose.audit.observations import Inquiry, Observation
from rose.digests import digest
from rose.glossary import Glossary
from rose.judging.cascade import Asker
from rose.providers.exchange import Model

__all__ = ["FINGERPRINT", "LEAST_CALLS", "MOST_CALLS", "GoldAssessment", "examine"]

FINGERPRINT = digest(INSTRUCTIONS, READINGS_SCHEMA, EXAMINATION_SCHEMA)
LEAST_CALLS = 2
MOST_CALLS = question_reading.EXPLORING_ROUNDS + gold_review.ROUNDS


async def examine(
    inquiry: Inquiry,
    evidence: Sequence[Observation],
    model: Model,
    asker: Asker,
    threads: Executor,
    glossary: Glossary | None = None,
    house_rules: str = "",
) -> GoldAssessment:
    """Has the model assess a gold, given what the checks and the pooled submissions showed.

    Raises:
        Unanswered: A reply cannot be had now. Starting again sends the same requests.
    """
    calls = ModelCalls(model, asker, threads)
    # The first phase gets no Inquiry and no Case, since both hold the gold.
    question = await calls.work(question_reading.ShownQuestion.of, inquiry.case, glossary, house_rules)
    reader = await calls.work(question_reading.QuestionReader, question, inquiry.run)
    await reader.conduct(calls)
    review = gold_review.GoldReview(inquiry, evidence, reader)
    ruling = await review.conduct(calls)
    return await calls.work(conclude, ruling, review.fix, reader.readings, inquiry.gold, tuple(calls.steps))
