"""Reads the output of the ADK runners, in which phases and verdicts appear only in the tools' replies."""

import re

from rose.conversations import fields
from rose.conversations.episode import Attempt, Clarification, Episode, Event, Mode
from rose.conversations.tasks import Tasks
from rose.formats.records import Record

_ACCEPTED = re.compile(r"(?:Phase (\d) )?correct!", re.IGNORECASE)
_FIRST_TASK = re.compile(r"User Query:\n(.*?)(?:\n\nYou have (?:a budget of )?\d.*)?\Z", re.DOTALL)
_FOLLOW_UP = re.compile(r"Follow-up question: (.*?)(?:\nBudget remaining:.*|\n+\[SYSTEM NOTE.*)?\Z", re.DOTALL)


def adk_episode(record: Record, mode: Mode, tasks: Tasks, warnings: list[str]) -> Episode:
    events: list[Event] = []
    # The phase follows from what the user has asked: real replies name the wrong one at times.
    phase, follow_up = 1, ""
    for call in fields.children(record, "tool_trajectory"):
        tool = fields.text(call, "tool")
        if tool == "ask_user":
            question = fields.text(fields.child(call, "args"), "question")
            events.append(Clarification(phase, question, fields.text(call, "result")))
        elif tool == "submit_sql":
            reply = fields.text(call, "result")
            accepted = _ACCEPTED.match(reply)
            official = bool(accepted) if reply else None
            if accepted and int(accepted[1] or phase) != phase:
                official = False
                warnings.append(
                    f"{record.source}, {record.place}: a submission in phase {phase} was credited "
                    f"to phase {accepted[1]}, and earns no official reward here."
                )
            events.append(Attempt(phase, fields.script(fields.child(call, "args"), "sql"), official))
            asked = _FOLLOW_UP.search(reply)
            if official and phase == 1 and mode != "single-turn" and (asked or record.fields.get("has_follow_up")):
                phase, follow_up = 2, asked[1].strip() if asked else ""
    reward = fields.number(record, "total_reward")
    return tasks.episode(record, mode, events, asked=(_first_task(record), follow_up), reward=reward)


def _first_task(record: Record) -> str:
    for event in fields.children(record, "adk_events"):
        if event.fields.get("type") == "user_message" and (found := _FIRST_TASK.search(fields.text(event, "message"))):
            return found[1].strip()
    return ""
