"""The Prover, then the Refuter."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from rose.judging.briefs import Briefs
from rose.judging.judge import ModelJudge
from rose.judging.replies import PROVER_SCHEMA, REFUTER_SCHEMA, Opinion, read_prover, read_refuter
from rose.judging.verdict import Step, Verdict
from rose.providers.requests import Reply, Request

T = TypeVar("T")


class Asker(Protocol):
    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        """Raises Unanswered if no reply can be had."""


async def decide(briefs: Briefs, judge: ModelJudge, asker: Asker, repeat: int = 0) -> Verdict:
    steps: list[Step] = []

    async def consult(request: Request, read: Callable[[str], Opinion]) -> Opinion:
        opinion, reply = await asker.ask(request, read)
        steps.append(Step(request.stage, opinion.verdict, opinion.reason, reply.model, request.key))
        return opinion

    proof = None
    if briefs.prover is not None:
        request = Request(judge.model, "prover", judge.prompts.prover, briefs.prover, PROVER_SCHEMA, repeat)
        proof = await consult(request, read_prover)
        if not proof.passes or briefs.refuter is None:
            return Verdict(int(proof.passes), "prover", proof.reason, steps=tuple(steps))
    brief = briefs.refuter_after(proof.reason if proof else None)
    request = Request(judge.model, "refuter", judge.prompts.refuter, brief, REFUTER_SCHEMA, repeat)
    review = await consult(request, read_refuter)
    return Verdict(int(review.passes), "refuter", review.reason, review.tags, review.confusable, steps=tuple(steps))
