"""The system's side of a conversation: a function or an endpoint, called as by `rose run`, or else a model."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from rose.asking.answers import Outcome
from rose.asking.interview import System
from rose.asking.journal import Journal
from rose.digests import digest
from rose.errors import InputError, Outage, RoseError
from rose.interacting.protocol import Action, Protocol
from rose.judging.cascade import Asker
from rose.judging.replies import reply_schema
from rose.phrases import encodable, flat, listed, shorten, shown
from rose.probing.probes import list_schema, text_in
from rose.providers.exchange import MalformedReply, Model, Request
from rose.providers.reply_parsing import json_object

Turn = dict[str, Any]  # all that the system is told
_FORM = 'Return SQL, {"action": ..., "text": ...}, or a list of those'
_INSTRUCTIONS = (files("rose.interacting") / "prompts" / "system.txt").read_text("utf-8").strip()
_TEXT = {"type": "string"}
_NAMES = {"type": "string", "enum": list(Protocol("a-interact").costs)}
_SCHEMA = reply_schema("system", thought=_TEXT, actions=list_schema("action", action=_NAMES, text=_TEXT))


class SystemFailure(RoseError):
    """The system's own, which ends its conversation with what it has earned."""


def actions_of(reply: object) -> list[Action]:
    """A reply of `rose run`'s form is understood too: SQL is submitted, and a response alone is a question."""
    return [] if reply is None else list(map(_action, reply if isinstance(reply, list) else [reply]))


def _action(item: object) -> Action:
    if isinstance(item, str):
        return Action("submit", encodable(item))
    if not isinstance(item, Mapping):
        raise SystemFailure(f"it gave {shown(item)}. {_FORM}")
    sql = item.get("sql") or item.get("predicted_sql")
    name = item.get("action") or ("submit" if sql else "ask" if item.get("response") else None)
    if not name:
        raise SystemFailure(item.get("error") or f"its reply has no action (the fields are {listed(item)}). {_FORM}")
    text = item.get("text") or sql or item.get("response") or ""
    if not isinstance(name, str) or not isinstance(text, str):
        raise SystemFailure(f"its action and its text must be strings. {_FORM}")
    return Action(encodable(name.strip().lower()), encodable(text))


class CalledSystem:
    """Each reply is saved as it arrives, so that an unfinished run goes on from where it stopped."""

    def __init__(self, system: System, journal: Journal, concurrency: int) -> None:
        self._system, self._journal, self._turns = system, journal, asyncio.Semaphore(concurrency)
        saved = journal.resume(system.version, lambda entry: Outcome(*entry["outcome"]), lambda each: each.error)
        self.saved = {
            key: each for key, each in saved.items() if journal.in_time(each.seconds, timed_out=each.timed_out)
        }
        self._has_answered = False

    async def act(self, turn: Turn) -> list[Action]:
        """Raises InputError if the system takes no turn at all, and Outage if it stops taking them."""
        if (key := digest(turn)[:32]) not in self.saved:
            self.saved[key] = outcome = await self._ask(turn)
            self._journal.add(key, {"outcome": outcome})
        if (outcome := self.saved[key]).json is None:
            raise SystemFailure(outcome.error)
        try:
            return actions_of(json.loads(outcome.json))
        except (ValueError, RecursionError):
            raise SystemFailure("its reply is not JSON") from None

    async def _ask(self, turn: Turn) -> Outcome:
        try:
            async with self._turns:
                outcome = await self._system.ask(turn)
            # Until the system has taken one turn, a refusal may mean a wrong address or key.
            if outcome.turned_away and not self._has_answered:
                raise Outage(f"the system takes no turn: {outcome.error}")
        except Outage as outage:
            problem = str(outage).rstrip(".")
            if not self._has_answered:
                raise InputError(problem, source="--system", mend="Nothing was scored.") from None
            raise Outage(f"{problem}. Its replies so far are saved: give the same command again to resume.") from None
        self._has_answered = True
        return outcome


@dataclass(frozen=True)
class ModelSystem:
    """A model under a short prompt, as a baseline. It is shown just what a function is."""

    model: Model
    asker: Asker

    async def act(self, turn: Turn) -> list[Action]:
        """Raises Unanswered if a reply cannot be had now."""
        return (await self.asker.ask(Request(self.model, "system", _INSTRUCTIONS, _shown(turn), _SCHEMA), _parse))[0]


def _shown(turn: Turn) -> str:
    lines = [f"Database: {turn['db_id']} ({turn['dialect']}). The time is {turn['now']}."]
    lines += [f"Document: {shorten(flat(text), 8_000)}" for text in turn.get("documents", ())]
    lines += [f"Already run on it: {flat(sql)}" for sql in turn.get("setup_sql", ())]
    lines.append(f"The user's first request: {flat(turn['requests'][0])}")
    for step in turn["history"]:
        lines.append(f"You: {step['action']} {flat(step['text'])}".rstrip())
        lines += [f"  {line}" for line in step["observation"].split("\n")]
    change = " It is to change the database." * turn.get("writes", False)
    lines.append(f"The present request: {flat(' '.join([turn['question'], turn['evidence']]).strip())}{change}")
    if turn["submissions"] is not None:
        lines.append(f"Submissions left for it: {turn['submissions']}.")
    costs = ", ".join(f"{name} {cost:g}" for name, cost in turn["actions"].items())
    return "\n".join([*lines, f"Budget left: {turn['budget']:g}. Your only actions, with their costs: {costs}."])


def _parse(text: str) -> list[Action]:
    actions = json_object(text).get("actions")
    if not actions or not isinstance(actions, list) or not all(isinstance(each, dict) for each in actions):
        raise MalformedReply("it has no list of actions")
    return [Action(text_in(each, "action").lower(), encodable(text_in(each, "text"))) for each in actions]
