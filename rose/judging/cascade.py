"""The cascade, in which the Prover judges a prediction without the gold and the Refuter then checks it with the gold.

A registered judge must send the same bytes for ever, or its stored replies and its validation would be lost.
So a released version is never edited: a change is a new entry in `CASCADES`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING, Protocol, TypeVar

from rose.judging.briefs import Briefs, first_briefs
from rose.judging.replies import PROVER_SCHEMA, REFUTER_SCHEMA, Opinion, read_prover, read_refuter
from rose.judging.verdict import Step, Verdict
from rose.judging.version_2 import briefs as second_briefs
from rose.judging.version_2 import stages as second_stages
from rose.providers.exchange import Reply, Request

if TYPE_CHECKING:
    from rose.judging.model_judge import ModelJudge

T = TypeVar("T")


class Asker(Protocol):
    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        """Returns the parsed reply and the reply itself, or raises `Unanswered`."""


@dataclass(frozen=True, slots=True)
class Cascade:
    """One version of the cascade."""

    prompts: Traversable  # the folder that holds a text for each stage, such as prover.txt
    brief: Callable[..., Briefs]  # takes the arguments of `ModelJudge.brief`
    decide: Callable[[Briefs, "ModelJudge", Asker, int], Awaitable[Verdict]]  # chooses the stages and reply schemas
    reads_words: bool = False  # it judges refusals and responses, and takes a glossary and house rules


async def decide(briefs: Briefs, judge: "ModelJudge", asker: Asker, repeat: int = 0) -> Verdict:
    """Version 1. A result that matches the gold's skips the Prover, and the Prover's rejection is final."""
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


_PROMPTS = files("rose.judging") / "prompts"
CASCADES = {
    1: Cascade(_PROMPTS / "v1", first_briefs, decide),
    2: Cascade(_PROMPTS / "v2", second_briefs.brief, second_stages.decide, reads_words=True),
}


def newest_version() -> int:
    """The version that a new judge gets."""
    return max(CASCADES)
