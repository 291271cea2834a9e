"""Reads a rollout's turns. What a policy wrote is never an error here: at worst it earns nothing."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from rose.errors import InputError
from rose.formats.fields import sql_prediction
from rose.phrases import encodable, shown
from rose.sql.replies import has_answer, portable_sql

PAYLOADS = {
    "explore_schema": "tool_call",
    "propose_schema": "schema",
    "generate_sql": "tool_call",
    "confirm_answer": "answer",
}
_TAG = re.compile(r"<(/?)(think|action|tool_call|schema|answer)>")
_ROLE = re.compile(r"<\|im_start\|>(\w+)\n?")
# Only at the start of a line, since the rows that a query returned may speak of errors too.
_COMPLAINT = re.compile(
    r"^[^\w\n]{0,9}(?:(?:\w+ )?\w*error\b.*\b(?:syntax|format)\b|(?:syntax|format) error|invalid format)",
    re.IGNORECASE | re.MULTILINE,
)


class Block(NamedTuple):
    tag: str
    start: int
    end: int
    content: str


@dataclass(frozen=True, slots=True)
class Position:
    """Where a proposal stands, tags included: in characters of the raw response, or of one message's text."""

    message: int | None
    start: int
    end: int


@dataclass(frozen=True)
class Turn:
    text: str
    message: int | None = None
    offset: int = 0
    calls: int = 0  # tool calls that a server took out of the text

    @cached_property
    def blocks(self) -> list[Block]:
        """A tag within a block, as in a thought about the protocol, is only text."""
        blocks, opened = [], None
        for tag in _TAG.finditer(self.text):
            if opened is None:
                opened = None if tag[1] else tag
            elif tag[1] and tag[2] == opened[2]:
                blocks.append(Block(tag[2], opened.start(), tag.end(), self.text[opened.end() : tag.start()].strip()))
                opened = None
        return blocks

    def contents(self, tag: str) -> list[str]:
        return [block.content for block in self.blocks if block.tag == tag]

    @property
    def fault(self) -> str | None:
        for tag in ("think", "action"):
            if (count := len(self.contents(tag))) != 1:
                return f"has {count} <{tag}> blocks, not one"
        (action,) = self.contents("action")
        if action not in PAYLOADS:
            return f"has the unknown action {action[:40]!r}"
        payload = PAYLOADS[action]
        if not any(self.contents(payload)) and not (payload == "tool_call" and self.calls):
            return f"has no <{payload}> for {action}"
        return None


@dataclass(frozen=True)
class Trajectory:
    turns: Sequence[Turn]
    feedback: Sequence[str]

    @property
    def format_fault(self) -> str | None:
        """Why the format earns nothing, or None if it is sound."""
        for number, turn in enumerate(self.turns, 1):
            if fault := turn.fault:
                return f"Turn {number} {fault}."
        taken = {action for turn in self.turns for action in turn.contents("action")}
        if lacking := [action for action in PAYLOADS if action not in taken]:
            return f"No turn takes the action {lacking[0]}."
        if any(map(_COMPLAINT.search, self.feedback)):
            return "The feedback reports a format or syntax error."
        return None

    @cached_property
    def reply(self) -> str | None:
        """The last turn with an <answer>, or else the last turn, unless that only calls a tool."""
        for turn in reversed(self.turns):
            if turn.contents("answer"):
                return turn.text
            if turn is self.turns[-1] and has_answer(turn.text) and portable_sql(turn.text):
                return turn.text
        last = self.turns[-1] if self.turns else None
        return last.text if last and not last.calls and "<tool_call>" not in last.text else None

    @cached_property
    def sql(self) -> str | None:
        return sql_prediction(portable_sql(self.reply)) if self.reply else None

    @property
    def prediction(self) -> str | None:
        """Rollouts with the same SQL share a verdict. A reply with none is scored whole, which says what it lacks."""
        return self.sql or (encodable(self.reply) if self.reply and self.reply.strip() else None)

    @property
    def proposal(self) -> object:
        """The last proposal as parsed JSON, or None."""
        found = self._last("schema")
        try:
            return json.loads(found[1].content) if found else None
        except (ValueError, RecursionError):
            return None

    @property
    def position(self) -> Position | None:
        if not (found := self._last("schema")):
            return None
        turn, block = found
        return Position(turn.message, turn.offset + block.start, turn.offset + block.end)

    def _last(self, tag: str) -> tuple[Turn, Block] | None:
        found = [(turn, block) for turn in self.turns for block in turn.blocks if block.tag == tag]
        return found[-1] if found else None


def read_trajectory(rollout: object) -> Trajectory:
    """From raw response text, a list of messages or of rounds, or a record that holds one of these."""
    if isinstance(rollout, Mapping):
        names = ("final_messages", "messages", "conversation", "response", "completion")
        held = [rollout[name] for name in names if rollout.get(name) is not None]
        if not held:
            raise InputError("there is no rollout", mend=f"Give it under one of {', '.join(names)}.")
        rollout = next(filter(None, held), held[0])
    if isinstance(rollout, str):
        return _from_text(rollout)
    if not isinstance(rollout, Sequence) or not all(isinstance(each, Mapping) for each in rollout):
        raise InputError(f"the rollout is {shown(rollout)}", mend="Give the response's text, or a list of messages.")
    turns, feedback = [], []
    for index, message in enumerate(rollout):
        if isinstance(said := message.get("assistant"), Mapping):  # a round: a turn with its observation
            turns.append(Turn(_text(said.get("assistant_text")), index))
            feedback.append(_text(message.get("observation")))
        elif "role" not in message:
            raise InputError(f"message {index + 1} has no role", mend="Give each message a role and a content.")
        elif message["role"] == "assistant":
            calls = message.get("tool_calls")
            turns.append(Turn(_text(message.get("content")), index, calls=len(calls) if isinstance(calls, list) else 0))
        elif turns:
            feedback.append(_text(message.get("content")))
    return Trajectory(turns, feedback)


def asked_in(prompt: object) -> str:
    """What the user last said before the policy began, in messages or in a rendered prompt."""
    if isinstance(prompt, str):
        said = [(role, text) for role, _, text in _chat(prompt, "user")]
    else:
        messages = prompt if isinstance(prompt, Sequence) else ()
        said = [(each.get("role", ""), _text(each.get("content"))) for each in messages if isinstance(each, Mapping)]
    asked = ""
    for role, text in said:
        if role == "assistant":
            break
        if role == "user":
            asked = text
    return asked


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str))
    return content if isinstance(content, str) else ""


def _chat(text: str, role: str) -> Iterator[tuple[str, int, str]]:
    """Each speaker, offset and text, by ChatML's markers. `role` speaks until the first of them."""
    start = 0
    for marker in _ROLE.finditer(text):
        yield role, start, text[start : marker.start()].partition("<|im_end|>")[0]
        role, start = marker[1], marker.end()
    yield role, start, text[start:].partition("<|im_end|>")[0]


def _from_text(text: str) -> Trajectory:
    turns, feedback = [], []
    if _ROLE.search(text):
        for role, offset, said in _chat(text, "assistant"):
            if role == "assistant" and said.strip():
                turns.append(Turn(said, offset=offset))
            elif turns:
                feedback.append(said)
        return Trajectory(turns, feedback)
    # With no markers, a turn runs from its thought to its last block, and the rest is what it was told.
    blocks = Turn(text).blocks
    if not any(block.tag in ("action", "tool_call") for block in blocks):
        return Trajectory([Turn(text)], [])  # nothing was done that could be answered
    firsts = [index for index, block in enumerate(blocks) if index == 0 or block.tag == "think"]
    for first, following in pairwise([*firsts, len(blocks)]):
        start, end = blocks[first].start, blocks[following - 1].end
        turns.append(Turn(text[start:end], offset=start))
        told = text[end : blocks[following].start if following < len(blocks) else None]
        told, unclosed, rest = told.partition("<think>")
        feedback.append(told.replace("<tool_response>", "\n"))
        if unclosed:  # a thought that never ends hides the blocks after it
            turns.append(Turn(unclosed + rest, offset=end + len(told)))
    return Trajectory(turns, feedback)
