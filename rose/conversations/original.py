"""Reads the outputs of the original c-Interact, a-Interact and LiveSQLBench runners."""

import ast
import re
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

from rose.conversations import fields
from rose.conversations.episode import Attempt, Clarification, Episode, Event
from rose.conversations.tasks import Tasks
from rose.errors import InputError
from rose.formats.records import Record, read_objects
from rose.phrases import shown

TRANSCRIPT = "system_interaction.jsonl"
_REPLIES = "user_2_interaction.jsonl"
_PHASES = {"sql_results": 1, "sql_results_debug": 1, "sql_results_fu": 2, "sql_results_fu_debug": 2}
_ACTION = re.compile(r"(ask|submit)\s*\((.*)\)", re.DOTALL)
_SAID = re.compile(r"<s>(.*?)(?:</s>|\Z)", re.DOTALL)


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
