"""Several candidates for one question, scored while the caller waits."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field

from rose.candidates.outcome import CandidateScores, outcome_of
from rose.candidates.reading import read_candidates
from rose.formats.submission import Submission
from rose.providers.usage import Usage
from rose_api.documents import EXAMPLE_CASE, CaseIn, OptionsIn
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import blaming, run_fields

router = APIRouter(tags=["scoring"])

MOST_CANDIDATES = 64
_EXAMPLE: dict[str, Any] = {name: value for name, value in EXAMPLE_CASE.items() if name != "predicted_sql"} | {
    "candidates": [EXAMPLE_CASE["predicted_sql"], "SELECT name FROM port"]
}


class CandidatesIn(CaseIn):
    """A case with a list of candidates in place of its prediction."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    candidates: list[Any] = Field(
        min_length=1, max_length=MOST_CANDIDATES, description="Each is SQL, or a result with columns and rows."
    )


@dataclass(frozen=True, kw_only=True)
class CandidatesOut(CandidateScores):
    judge: str
    validated: bool
    signature: str
    usage: Usage
    warnings: list[str]


@router.post("/candidates")
async def score_candidates(
    question: CandidatesIn, options: Annotated[OptionsIn, Query()], key: Submitter, service: TheService
) -> CandidatesOut:
    """Pass@k and Majority@k for one question. A figure of null is not known, and is no verdict."""
    with blaming("body", "candidates"):
        given = await asyncio.to_thread(read_candidates, [question.record()], reading=service.reading({}))
    (candidate_set,) = given.candidate_sets
    run, report = await service.score_now(
        key, Submission([candidate_set.question], given.warnings), dict(options), candidate_set.cases
    )
    outcome = await run.in_thread(outcome_of, candidate_set, report.results, run)
    return CandidatesOut(**vars(outcome), **run_fields(report))
