"""One case, scored while the caller waits."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query

from rose.runs.signature import sign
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
    judge, opened, plan = await asyncio.to_thread(service.plan, key, cases, wishes(choices))
    (result,), usage = await service.score(key.id, judge, opened, plan, cases)
    models = {step.model for step in result.steps}
    validated, warnings = await asyncio.to_thread(service.registry.standing, judge, models)
    signature = sign(judge, plan.dataset_digest, plan.databases, plan.limits, plan.now, [result])
    return ScoreOut(
        **result_fields(result),
        judge=judge.name,
        validated=validated,
        signature=signature,
        usage=usage,
        warnings=warnings,
    )
