"""Chooses the questions that can be trained on, and those that are held out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rose.analysis.side import Side
from rose.cases import Case
from rose.digests import digest
from rose.errors import InputError
from rose.execution.database import Database
from rose.phrases import listed
from rose.training.demonstrations import demonstration
from rose.training.environment import PROTOCOL_LIMITS, QUERY_LIMITS, Environment

_HELD_OUT_SHARE = 5  # at most one question in so many


@dataclass(frozen=True, slots=True)
class Task:
    case: Case
    database: Database
    now: datetime
    gold: str
    demonstration: Sequence[str]

    def environment(self) -> Environment:
        return Environment(self.database, now=self.now)

    def record(self) -> dict[str, Any]:
        """The task as `Rewarder.group` takes it."""
        case = self.case
        return {
            "question_id": case.question_id,
            "db_id": case.db_id,
            "question": case.question,
            "evidence": case.evidence,
            "documents": list(case.context.documents),
            "dialogue": [{"role": speaker, "content": text} for speaker, text in case.context.dialogue],
            "now": self.now.isoformat(),
            "gold_sql": [gold for gold in case.golds if isinstance(gold, str)],
        }


def tasks_from(
    cases: Iterable[Case], open_one: Callable[[str], Database], now: datetime
) -> tuple[list[Task], list[str]]:
    """The tasks, and warnings. A gold that cannot be used is found now, and not in the middle of training."""
    tasks, left_out = [], dict[str, list[object]]()
    for case in cases:
        found = _task(case, open_one(case.db_id), case.now or now)
        if isinstance(found, Task):
            tasks.append(found)
        else:
            left_out.setdefault(found, []).append(case.question_id)
    return tasks, [f"Questions {why} are left out ({len(ids):,}): {listed(ids)}." for why, ids in left_out.items()]


def _task(case: Case, database: Database, now: datetime) -> Task | str:
    if case.writes or case.context.setup_sql:
        return "that write or need set-up SQL"
    sides = (Side(gold, database, QUERY_LIMITS, now) for gold in case.golds if isinstance(gold, str))
    gold = next((side.query.statement for side in sides if side.query and not side.failure), None)
    if gold is None or case.answerable is False:
        return f"with no gold query that runs within {QUERY_LIMITS.timeout_seconds:g} seconds"
    turns = demonstration(gold, database)
    if not turns or len(turns) > PROTOCOL_LIMITS.turns:
        return "whose gold cannot be parsed, reads no table, or reads too many for one episode"
    return Task(case, database, now, gold, turns)


def split(tasks: Sequence[Task], most: int) -> tuple[list[Task], list[Task]]:
    """Those to train on and those held out, which share no question and no gold. No seed or file order bears on it."""
    ordered = sorted(tasks, key=lambda task: digest(task.case.db_id, task.case.question, task.gold))
    held_out = ordered[: min(most, max(1, len(tasks) // _HELD_OUT_SHARE))]
    seen = {text for task in held_out for text in _texts(task)}
    trained = [task for task in ordered if seen.isdisjoint(_texts(task))]
    if not trained:
        raise InputError("there are too few usable questions", mend="Give at least two, with different golds that run.")
    return trained, held_out


def _texts(task: Task) -> set[tuple[str, str]]:
    texts = (task.case.question, task.gold, *(gold for gold in task.case.golds if isinstance(gold, str)))
    return {(task.case.db_id, " ".join(text.casefold().split())) for text in texts}
