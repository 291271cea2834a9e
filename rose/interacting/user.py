"""The simulated user. One call classes a question, and another replies, seeing only what that class allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from rose.conversations.episode import Clarification
from rose.digests import digest
from rose.engines import Dialect
from rose.interacting.fragments import fragments_of, quotation
from rose.interacting.tasks import Ambiguity, Task
from rose.judging.cascade import Asker
from rose.judging.replies import reply_schema
from rose.phrases import flat, shorten
from rose.probing.probes import list_in, text_in
from rose.providers.exchange import MalformedReply, Model, Request
from rose.providers.reply_parsing import json_object

KINDS = ("labelled", "unlabelled", "unanswerable")
DECLINED = "I can't help with that. I can only tell you what I want to know."
WITHHELD = "I can't find the words for that. Please ask it in another way."
TRIES = 2  # at a reply that does not quote the gold
_MOST_SHOWN = 3  # ambiguities or fragments for one question, so that none can ask for everything
_EARLIER_EXCHANGES = 6
_TEXT = {"type": "string"}
_INSTRUCTIONS = {
    stage: (files("rose.interacting") / "prompts" / f"{stage}.txt").read_text("utf-8").strip()
    for stage in ("classing", "replying")
}
_SCHEMAS = {
    "classing": reply_schema(
        "classing",
        reason=_TEXT,
        kind={"type": "string", "enum": list(KINDS)},
        numbers={"type": "array", "items": {"type": "integer"}},
    ),
    "replying": reply_schema("replying", reply=_TEXT),
}
FINGERPRINT = digest(_INSTRUCTIONS, _SCHEMAS)


class Classing(NamedTuple):
    kind: str
    numbers: list[int]


@dataclass(frozen=True)
class SimulatedUser:
    task: Task
    dialect: Dialect
    model: Model
    asker: Asker

    async def answer(self, phase: int, question: str, earlier: Sequence[Clarification] = ()) -> Clarification:
        """Raises Unanswered if a reply cannot be had now."""
        request = self.task.opening.requests[phase - 1]
        ambiguities = [each for each in self.task.ambiguities if each.phase <= phase]
        fragments = fragments_of(request.golds[0], self.dialect) if request.golds else []
        setting, asked = self._setting(phase, earlier), f"The assistant asks: {_clip(question, 2_000)}"
        offered = [
            *_numbered("Labelled ambiguities", [f"{each.term} => {each.snippet}" for each in ambiguities]),
            *_numbered("Fragments of the solution", fragments),
        ]

        def parse(text: str) -> Classing:
            return _classing(text, {"labelled": len(ambiguities), "unlabelled": len(fragments)})

        (kind, numbers), _ = await self.asker.ask(self._request("classing", [*setting, *offered, asked]), parse)
        if kind == "unanswerable":
            return Clarification(phase, question, DECLINED, kind)
        # The reason for the class is left behind, since it was written with the whole gold in view.
        chosen = [ambiguities[number - 1] for number in numbers if kind == "labelled"]
        notes = [f"{each.term} => {each.snippet}" for each in chosen] or [fragments[number - 1] for number in numbers]
        definitions = self._definitions(chosen)
        lines = [*setting, *_numbered("Private notes", notes), *_numbered("Definitions", definitions), asked]
        for stopped in range(TRIES):
            reply, _ = await self.asker.ask(self._request("replying", lines), _reply)
            if not (quoted := self._quoted(reply, phase, definitions)):
                return Clarification(phase, question, reply, kind, stopped)
            lines.append(f"Your last reply was stopped, since it had this from the SQL: {quoted}. Use other words.")
        return Clarification(phase, question, WITHHELD, kind, TRIES)

    def _setting(self, phase: int, earlier: Sequence[Clarification]) -> list[str]:
        *before, request = self.task.opening.requests[:phase]
        lines = [f"An earlier request, which is done: {_clip(each.meant or each.question, 2_000)}" for each in before]
        lines.append(f"The request: {_clip(f'{request.question} {request.hint}'.strip(), 3_000)}")
        lines += [f"What the user really wants: {_clip(request.meant, 3_000)}"] * bool(request.meant)
        for each in earlier[-_EARLIER_EXCHANGES:]:
            lines += [f"Asked before: {_clip(each.question, 400)}", f"Replied before: {_clip(each.reply, 600)}"]
        return lines

    def _definitions(self, ambiguities: Sequence[Ambiguity]) -> list[str]:
        """A term's hidden entry is the user's own knowledge, and so is one that the same SQL rests on."""
        snippets = {each.snippet for each in ambiguities if each.snippet}
        related = [each for each in self.task.ambiguities if each in ambiguities or each.snippet in snippets]
        return list(self.task.knowledge.documents([key for each in related for key in each.hidden], ""))

    def _quoted(self, reply: str, phase: int, definitions: Sequence[str]) -> str | None:
        requests = self.task.opening.requests
        secrets = [gold for each in requests for gold in each.golds] + [each.snippet for each in self.task.ambiguities]
        own = [text for each in requests[:phase] for text in (each.question, each.meant, each.hint)]
        return quotation(reply, secrets, "\n".join([*own, *definitions]), self.dialect)

    def _request(self, stage: str, lines: Sequence[str]) -> Request:
        return Request(self.model, stage, _INSTRUCTIONS[stage], "\n".join(lines), _SCHEMAS[stage])


def _clip(text: str, characters: int) -> str:
    return shorten(flat(text), characters)


def _numbered(title: str, items: Sequence[str]) -> list[str]:
    return [f"{title}:{'' if items else ' none'}", *(f"{n}. {_clip(item, 1_200)}" for n, item in enumerate(items, 1))]


def _classing(text: str, sizes: dict[str, int]) -> Classing:
    reply = json_object(text)
    if (kind := text_in(reply, "kind").lower()) not in KINDS:
        raise MalformedReply(f"its kind is none of {', '.join(KINDS)}")
    numbers = [n for n in dict.fromkeys(list_in(reply, "numbers", int)) if 1 <= n <= sizes.get(kind, 0)]
    if kind == "labelled" and not numbers:
        raise MalformedReply("it names no labelled ambiguity")
    return Classing(kind, numbers[:_MOST_SHOWN])


def _reply(text: str) -> str:
    if reply := text_in(json_object(text), "reply"):
        return _clip(reply, 1_500)
    raise MalformedReply("its reply is empty")
