"""One case, scored while the caller waits."""

from typing import Annotated

from fastapi import APIRouter, Query

from rose_api.documents import CaseIn, OptionsIn, ScoreOut, UseRulings
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import result_fields, run_fields, whole_cases

router = APIRouter(tags=["scoring"])


class ScoreOptions(OptionsIn):
    rulings: UseRulings = True


@router.post("/score")
async def score_case(
    case: CaseIn, options: Annotated[ScoreOptions, Query()], key: Submitter, service: TheService
) -> ScoreOut:
    """Score one case. A score of null means that the failure was the service's, and is no verdict."""
    _, report = await service.score_now(key, whole_cases([case], "body"), dict(options))
    return ScoreOut(**result_fields(report.results[0]), **run_fields(report))
