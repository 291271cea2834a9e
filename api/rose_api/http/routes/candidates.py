"""Several candidates for one question, scored while the caller waits."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field

from rose.candidates.outcome import Outcome, outcome_of
from rose.candidates.reading import read_contests
from rose.providers.usage import Usage
from rose_api.documents import EXAMPLE_CASE, CaseIn, Choices
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import blaming, wishes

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
class CandidatesOut(Outcome):
    judge: str
    validated: bool
    signature: str
    usage: Usage
    warnings: list[str]


@router.post("/candidates")
async def score_candidates(
    question: CandidatesIn, choices: Annotated[Choices, Query()], key: Submitter, service: TheService
) -> CandidatesOut:
    """Pass@k and Majority@k for one question. A figure of null is not known, and is no verdict."""
    with blaming("body", "candidates"):
        (contest,) = read_contests([question.record()]).contests
    scored = await service.score_now(key, [contest.question], contest.cases, wishes(choices))
    outcome = await asyncio.to_thread(outcome_of, contest, scored.results, scored.scorer)
    return CandidatesOut(**vars(outcome), **scored.about)
