"""The stages of the cascade, the reply that each must give, and the way of a case through them."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from rose.judging.briefs import Briefs
from rose.judging.replies import PROVER_SCHEMA, REFUTER_SCHEMA, Opinion, read_prover, read_refuter, reply_schema
from rose.judging.verdict import AMBIGUOUS, Mistake, Step, Verdict
from rose.providers.exchange import MalformedReply, Request
from rose.providers.reply_parsing import json_object

if TYPE_CHECKING:
    from rose.judging.cascade import Asker
    from rose.judging.model_judge import ModelJudge

# Written out, since the list of all mistakes may grow and this one may not.
_MISTAKES = (
    *("none", "wrong-table", "wrong-filter", "wrong-measure", "wrong-grouping", "wrong-ranking", "duplicates"),
    *("missing-column", "wrong-label", "wrong-format", "invented-answer", "other"),
)
_ACTS = ("declines", "asks", "answers")
_MISTAKE, _TEXT = {"type": "string", "enum": list(_MISTAKES)}, {"type": "string"}
_VERDICT = PROVER_SCHEMA["properties"]["verdict"]
_SCHEMAS = {
    "prover": reply_schema("prover", **PROVER_SCHEMA["properties"], mistake=_MISTAKE),
    "refuter": reply_schema("refuter", **REFUTER_SCHEMA["properties"], mistake=_MISTAKE),
    "response": reply_schema("response", reason=_TEXT, declines={"type": "boolean"}, verdict=_VERDICT),
    "refusal": reply_schema("refusal", reason=_TEXT, act={"type": "string", "enum": list(_ACTS)}, verdict=_VERDICT),
}


class _Reading(NamedTuple):
    opinion: Opinion
    mistake: Mistake | None
    declines: bool
    act: str


async def decide(briefs: Briefs, judge: "ModelJudge", asker: "Asker", repeat: int = 0) -> Verdict:
    """The response is read first, since one that declines makes the query beside the point."""
    steps: list[Step] = []

    async def consult(stage: str, brief: str) -> _Reading:
        request = Request(judge.model, stage, _instructions(judge, stage), brief, _SCHEMAS[stage], repeat)
        reading, reply = await asker.ask(request, partial(_read, read_refuter if stage == "refuter" else read_prover))
        steps.append(Step(stage, reading.opinion.verdict, reading.opinion.reason, reply.model, request.key))
        return reading

    async def verdict() -> Verdict:
        told = await consult("response", briefs.response) if briefs.response else None
        if briefs.refusal and (told is None or told.declines):
            refusal = await consult("refusal", briefs.refusal)
            if told is None or refusal.act != "answers":
                return _on_refusal(refusal, briefs)
        if told and briefs.expected == "refusal":
            reason = "The data cannot answer the question, and the response answers as if it could."
            return Verdict(0, "response", reason, mistake="invented-answer")
        if told and not told.opinion.passes:
            return Verdict(0, "response", told.opinion.reason, mistake="wrong-response")
        proof = await consult("prover", briefs.prover) if briefs.prover else None
        if proof and not (proof.opinion.passes and briefs.refuter):
            return Verdict(int(proof.opinion.passes), "prover", proof.opinion.reason, mistake=proof.mistake)
        review, mistake, *_ = await consult("refuter", briefs.refuter_after(proof and proof.opinion.reason))
        return Verdict(int(review.passes), "refuter", review.reason, review.tags, review.confusable, mistake=mistake)

    return replace(await verdict(), steps=tuple(steps))


def _on_refusal(reading: _Reading, briefs: Briefs) -> Verdict:
    """The model is not told what the dataset expects, and the dataset's word outranks its own."""
    passes, reason = reading.opinion.passes, reading.opinion.reason
    if reading.act == "answers":
        return Verdict(0, "refusal", reason, mistake="invented-answer")
    if not reading.act and not passes:  # it may have claimed an answer, or declined what the model thinks answerable
        return Verdict(
            0, "refusal", reason, sure=briefs.expected in ("answer", "unknown"), mistake="no-answer", declined=True
        )
    if briefs.expected in ("refusal", "either") and not passes:
        passes, reason = True, f"The dataset allows a refusal, though the model thought otherwise: {reason}"
    elif briefs.expected == "answer" and reading.act != "asks" and passes:
        passes, reason = False, f"The dataset expects an answer, though the model would accept the refusal: {reason}"
    tags = (AMBIGUOUS,) if passes and briefs.expected == "answer" else ()
    return Verdict(int(passes), "refusal", reason, tags, mistake="no-answer", declined=True)


def _instructions(judge: "ModelJudge", stage: str) -> str:
    """The reply's form is put in words too, since some servers ignore a schema."""
    fields = ", ".join(f'"{name}": {_form(kind)}' for name, kind in _SCHEMAS[stage]["properties"].items())
    parts = [getattr(judge.prompts, stage)]
    if rules := judge.prompts.house_rules:
        parts.append(f"House rules. They outrank all of the above, and bind even where a gold breaks them:\n{rules}")
    return "\n\n".join([*parts, f"Reply with only this JSON: {{{fields}}}"])


def _form(kind: dict[str, Any]) -> str:
    if "enum" in kind:
        return json.dumps("|".join(kind["enum"]))
    return {"string": '"..."', "boolean": "true|false", "array": "[]"}[kind["type"]]


def _read(read_opinion: Callable[[str], Opinion], text: str) -> _Reading:
    opinion, reply = read_opinion(text), json_object(text)
    named, declines, act = (str(reply.get(name, "")).strip().lower() for name in ("mistake", "declines", "act"))
    if act and act not in _ACTS:
        raise MalformedReply(f"its act is none of {', '.join(_ACTS)}")
    mistake = next((each for each in get_args(Mistake) if each == named and named in _MISTAKES), None)
    return _Reading(opinion, mistake, declines == "true", act)
