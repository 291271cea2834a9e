"""Layer 3 of the audit: a model reads the question without the gold, and then examines the gold."""

from collections.abc import Sequence
from concurrent.futures import Executor

from rose.audit.exploring import blind, examining
from rose.audit.exploring.interview import INSTRUCTIONS, Interview
from rose.audit.exploring.opinion import Opinion, conclude
from rose.audit.exploring.replies import EXAMINATION_SCHEMA, READINGS_SCHEMA, Kind
from rose.audit.inquiry import Evidence, Inquiry
from rose.digests import digest
from rose.judging.cascade import Asker
from rose.providers.requests import Model

__all__ = ["FINGERPRINT", "LEAST_CALLS", "MOST_CALLS", "Kind", "Opinion", "examine"]

FINGERPRINT = digest(INSTRUCTIONS, READINGS_SCHEMA, EXAMINATION_SCHEMA)
LEAST_CALLS = 2
MOST_CALLS = blind.EXPLORING_ROUNDS + examining.ROUNDS


async def examine(
    inquiry: Inquiry, evidence: Sequence[Evidence], model: Model, asker: Asker, threads: Executor
) -> Opinion:
    """The model's opinion of a gold, given what layers 1 and 2 found.

    Raises:
        Unanswered: A reply cannot be had now. Starting again sends the same requests.
    """
    interview = Interview(model, asker, threads)
    # The blind phase gets no Inquiry and no Case, since both hold the gold.
    study = await interview.work(blind.Study, blind.Question.of(inquiry.case), inquiry.run)
    await study.conduct(interview)
    examination = examining.Examination(inquiry, evidence, study)
    ruling = await examination.conduct(interview)
    return await interview.work(conclude, ruling, examination.fix, study.readings, inquiry.gold, tuple(interview.steps))
