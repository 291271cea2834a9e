"""Reads a rollout's turns. What a policy wrote is never an error here: at worst it earns nothing."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rose.errors import InputError
from rose.formats.fields import sql_prediction
from rose.phrases import encodable, shown
from rose.rewards.tags import COMPLAINT, PAYLOADS, Block, blocks_in
from rose.rewards.unmarked import turns_and_feedback
from rose.sql.replies import has_answer, portable_sql

_ROLE = re.compile(r"<\|im_start\|>(\w+)\n?")
_THOUGHT_FIELDS = ("reasoning_content", "reasoning", "thinking")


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
    thought: str = ""  # likewise

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in blocks_in(self.text) if block.content is not None]

    def contents(self, tag: str) -> list[str]:
        found = [block.content or "" for block in self.blocks if block.tag == tag]
        return [self.thought, *found] if tag == "think" and self.thought and self.thought not in found else found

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
        if any(map(COMPLAINT.search, self.feedback)):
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
            return json.loads(found[1].content or "") if found else None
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
            turns.append(_turn(message, index))
        elif turns:
            feedback.append(_text(message.get("content")))
    return Trajectory(turns, feedback)


def _turn(message: Mapping[str, Any], index: int) -> Turn:
    calls = message.get("tool_calls")
    thought = next(filter(None, (_text(message.get(name)).strip() for name in _THOUGHT_FIELDS)), "")
    return Turn(
        _text(message.get("content")), index, calls=len(calls) if isinstance(calls, list) else 0, thought=thought
    )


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
    spans, told = turns_and_feedback(text)
    return Trajectory([Turn(text[start:end], offset=start) for start, end in spans], told)
