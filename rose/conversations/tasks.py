"""The tasks of BIRD-Interact and LiveSQLBench. Their Python tests are never read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rose.conversations import fields
from rose.conversations.episode import Attempt, Episode, Event, Mode, Request
from rose.formats.records import Record, read_objects
from rose.phrases import shown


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
        task = self._completed(record, name)
        wording = ("query",) if mode == "single-turn" else ("amb_user_query", "query")
        requests = [_request(task, asked[0] or fields.text(task, *wording), "_M_" in name)]
        follow_up = fields.child(task, "follow_up")
        reached = any(event.phase > 1 for event in events)
        if mode != "single-turn" and (reached or follow_up.fields or task.fields.get("has_follow_up")):
            requests.append(_request(follow_up, asked[1] or fields.text(follow_up, "query"), requests[0].writes))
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

    def _completed(self, record: Record, name: str) -> Record:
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


def _request(task: Record, question: str, writes_by_default: bool) -> Request:
    category = fields.text(task, "category").lower()
    if category not in ("", "query", "management"):
        raise task.refusal(f"category is {shown(category)}", "Use Query or Management.")
    knowledge = fields.whole_numbers(task, "external_knowledge")
    for ambiguity in fields.children(task, "knowledge_ambiguity"):
        knowledge += fields.whole_numbers(ambiguity, "deleted_knowledge")
    return Request(
        question=question,
        gold=fields.script(task, "sol_sql"),
        writes=category == "management" if category else writes_by_default,
        knowledge=knowledge,
        difficulty=fields.text(task, "difficulty_tier") or None,
    )
