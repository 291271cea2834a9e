"""Reads the tasks of BIRD-Interact and LiveSQLBench, and the outputs of their original and ADK runners.

The tasks' Python tests are never read. In ADK output, phases and verdicts appear only in the tools' replies.
"""

import ast
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from rose.conversations import fields
from rose.conversations.episode import Attempt, Clarification, Episode, Event, Mode, UserRequest
from rose.errors import InputError
from rose.formats.records import Record, read_objects
from rose.phrases import shown

TRANSCRIPT = "system_interaction.jsonl"
_REPLIES = "user_2_interaction.jsonl"
_PHASES = {"sql_results": 1, "sql_results_debug": 1, "sql_results_fu": 2, "sql_results_fu_debug": 2}
_ACTION = re.compile(r"(ask|submit)\s*\((.*)\)", re.DOTALL)
_SAID = re.compile(r"<s>(.*?)(?:</s>|\Z)", re.DOTALL)
# Where a task's category is not known, a write must not fail for that reason alone.
_WRITE = re.compile(r"(?:\A|;)\s*(?:--.*\n\s*)*(?:insert|update|delete|merge|create|alter|drop|truncate|do)\s", re.I)

_ACCEPTED = re.compile(r"(?:Phase (\d) )?correct!", re.IGNORECASE)
_FIRST_TASK = re.compile(r"User Query:\n(.*?)(?:\n\nYou have (?:a budget of )?\d.*)?\Z", re.DOTALL)
_FOLLOW_UP = re.compile(r"Follow-up question: (.*?)(?:\nBudget remaining:.*|\n+\[SYSTEM NOTE.*)?\Z", re.DOTALL)


class Tasks:
    """The public task file and the separately distributed golds, merged on ``instance_id``."""

    def __init__(self, *paths: Path | None) -> None:
        self._files = [(path, fields.by_instance(read_objects(path))) for path in paths if path]

    def episode(
        self,
        record: Record,
        mode: Mode,
        events: Sequence[Event],
        *,
        asked: Sequence[str] = ("", ""),
        reward: float | None = None,
    ) -> Episode:
        """``asked`` is the first task and the follow-up as the run recorded them, which the files do not override."""
        name = fields.required(record, "instance_id", "task_id")
        task = self.completed(record, name)
        wording = ("query",) if mode == "single-turn" else ("amb_user_query", "query")
        tried = [[e.sql for e in events if isinstance(e, Attempt) and e.phase == phase] for phase in (1, 2)]
        requests = [request_of(task, asked[0] or fields.text(task, *wording), "_M_" in name, tried[0])]
        follow_up = fields.child(task, "follow_up")
        reached = any(event.phase > 1 for event in events)
        if mode != "single-turn" and (reached or follow_up.fields or task.fields.get("has_follow_up")):
            question = asked[1] or fields.text(follow_up, "query")
            requests.append(request_of(follow_up, question, requests[0].writes, tried[1]))
        for phase in {1, *(event.phase for event in events)}:
            if not requests[phase - 1].question:
                problem = f"the request of phase {phase} of {shown(name)} is not recorded"
                raise record.refusal(problem, "Pass the tasks with --dataset.")
        if not any(isinstance(event, Attempt) for event in events):
            events = [*events, Attempt(1, "", False)]
        return Episode(
            id=name,
            db_id=fields.database(task, "database", "selected_database"),
            mode=mode,
            requests=tuple(requests),
            events=tuple(events),
            setup_sql=fields.statements(task, "preprocess_sql"),
            recorded_reward=reward,
        )

    def unknown(self, episodes: Sequence[Episode]) -> list[tuple[Path, list[str]]]:
        """For each file that lacks some of these episodes' tasks, their ids."""
        lacking = [(path, [each.id for each in episodes if each.id not in tasks]) for path, tasks in self._files]
        return [(path, names) for path, names in lacking if names]

    def completed(self, record: Record, name: str) -> Record:
        for _, tasks in self._files:
            if name in tasks:
                # A fault is now most likely in the task, so that is the record that an error names.
                record = replace(tasks[name], fields=_merged(record.fields, tasks[name].fields))
        return record


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Withheld fields are published as empty lists, which must not erase anything."""
    merged = dict(base)
    for name, value in over.items():
        if isinstance(value, Mapping) and isinstance(base.get(name), Mapping):
            merged[name] = _merged(base[name], value)
        elif value not in (None, "", []):
            merged[name] = value
    return merged


def request_of(task: Record, question: str, writes_by_default: bool, attempts: Sequence[str] = ()) -> UserRequest:
    category = fields.text(task, "category").lower()
    if category not in ("", "query", "management"):
        raise task.refusal(f"category is {shown(category)}", "Use Query or Management.")
    knowledge = fields.whole_numbers(task, "external_knowledge")
    for ambiguity in fields.children(task, "knowledge_ambiguity"):
        knowledge += fields.whole_numbers(ambiguity, "deleted_knowledge")
    gold = fields.script(task, "sol_sql")
    writes_by_default |= any(map(_WRITE.search, [gold] if gold else attempts))
    return UserRequest(
        question=question,
        golds=(gold,) * bool(gold),
        writes=category == "management" if category else writes_by_default,
        knowledge=knowledge,
        difficulty=fields.text(task, "difficulty_tier") or None,
    )


def single_turn_episode(record: Record, tasks: Tasks) -> Episode:
    return tasks.episode(record, "single-turn", [_graded(record, 1)])


def agent_episode(record: Record, tasks: Tasks) -> Episode:
    events: list[Event] = []
    phase = 1
    task = fields.child(record, "original_data")
    for step in fields.children(record, "interaction_history"):
        if not (action := _ACTION.fullmatch(fields.text(step, "action"))):
            continue
        if action[1] == "ask":
            events.append(Clarification(phase, _argument(action[2]), fields.text(step, "observation")))
            continue
        accepted = (fields.number(step, "reward") or 0) > 0
        events.append(Attempt(phase, _argument(action[2]), accepted))
        if accepted and task.fields.get("follow_up"):
            phase = 2
    return tasks.episode(task, "a-interact", events)


def conversation_episodes(folder: Path, tasks: Tasks) -> list[Episode]:
    """Reads a c-Interact run's folder. Only a file's name tells which phase its submissions belong to."""
    submitted = [
        (phase, _optional(folder / f"{stem}.jsonl") | _optional(folder / f"{stem}_output_with_status.jsonl"))
        for stem, phase in _PHASES.items()
    ]
    if not any(records for _, records in submitted):
        raise InputError(
            f"there is no sql_results.jsonl beside {TRANSCRIPT}", source=folder, mend="Give the whole run."
        )
    replies = _optional(folder / _REPLIES)
    episodes = []
    for name, record in fields.by_instance(read_objects(folder / TRANSCRIPT)).items():
        rounds = _clarifications(record, replies.get(name))
        events: list[Event] = []
        for position, attempt in enumerate(_graded(each[name], phase) for phase, each in submitted if name in each):
            events += [Clarification(attempt.phase, *pair) for before, pair in rounds if before == position]
            events.append(attempt)
        episodes.append(tasks.episode(record, "c-interact", events))
    return episodes


def _clarifications(system: Record, user: Record | None) -> list[tuple[int, tuple[str, str]]]:
    """Each question and its reply, with the number of submissions that came before."""
    rounds, submissions = [], 0
    for turn in count(1):
        if (name := f"prediction_turn_{turn}") not in system.fields:
            break
        if "<t>" in (said := fields.text(system, name)):
            submissions += 1
        elif user and (reply := fields.text(user, name)):
            rounds.append((submissions, (_unwrapped(said), _unwrapped(reply))))
    return rounds


def _unwrapped(text: str) -> str:
    return found[1].strip() if (found := _SAID.search(text)) else text


def _optional(path: Path) -> dict[str, Record]:
    """A round that no task reached leaves no file, or an empty one."""
    return fields.by_instance(read_objects(path)) if path.exists() and path.stat().st_size else {}


def _graded(record: Record, phase: int) -> Attempt:
    status = fields.text(record, "status").lower()
    if status not in ("", "success", "failed"):
        raise record.refusal(f"status is {shown(status)}", "Use success or failed.")
    return Attempt(phase, fields.script(record, "pred_sqls"), status == "success" if status else None)


def _argument(text: str) -> str:
    """A model wrote the call, so its argument is not always a well-formed literal."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns of unknown escapes, such as a regular expression's
        if isinstance(value := ast.literal_eval(text.strip()), str):
            return value.strip()
    quoted = re.fullmatch(r"(\"{3}|'{3}|[\"'])(.*)\1", text.strip(), re.DOTALL)
    return (quoted[2] if quoted else text).strip()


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
