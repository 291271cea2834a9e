"""One case, scored while the caller waits."""

from typing import Annotated

from fastapi import APIRouter, Query

from rose_api.documents import CaseIn, Choices, ScoreOut
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import result_fields, whole_cases, wishes

router = APIRouter(tags=["scoring"])


@router.post("/score")
async def score_case(
    case: CaseIn, choices: Annotated[Choices, Query()], key: Submitter, service: TheService
) -> ScoreOut:
    """Score one case. A score of null means that the failure was the service's, and is no verdict."""
    cases = whole_cases([case], "body").cases
    scored = await service.score_now(key, cases, cases, wishes(choices))
    return ScoreOut(**result_fields(scored.results[0]), **scored.about)
