"""One case, scored while the caller waits."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query

from rose_api.documents import CaseIn, OptionsIn, RecordedIn, ScoreOut, UseRulings
from rose_api.http.access import Submitter, TheService
from rose_api.http.shared import result_fields, run_fields, whole_cases

router = APIRouter(tags=["scoring"])


class ScoreOptions(OptionsIn, RecordedIn):
    rulings: UseRulings = True


@router.post("/score")
async def score_case(
    case: CaseIn, options: Annotated[ScoreOptions, Query()], key: Submitter, service: TheService
) -> ScoreOut:
    """Score one case. A score of null means that the failure was the service's, and is no verdict."""
    submission = await asyncio.to_thread(whole_cases, [case], service.reading(dict(options)), "body")
    _, report = await service.score_now(key, submission, dict(options))
    return ScoreOut(**result_fields(report.results[0]), **run_fields(report))
