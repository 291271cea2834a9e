"""What a board needs of each ended run, kept in a few strings, so that no edition has to read the run's cases."""

from typing import NamedTuple

import sqlalchemy as sa

from rose.boards.board import marks
from rose.store.locks import still_there
from rose.store.tables import run_cases, run_marks, runs
from rose_api.service.runs import ACTIVE, StoredRun
from rose_api.service.service import Service


class RunMarks(NamedTuple):
    scores: str
    judge_scores: str  # with no rulings
    ex: str
    tags: dict[str, list[int]]  # the positions that have each


def marks_of(service: Service, run: StoredRun) -> RunMarks | None:
    """None if the run has not ended, or has been ruled on or retried since it was read."""
    store, own = service.store, run_marks.c.run_id == run.id
    if run.state in ACTIVE:
        return None
    with store.reading() as connection:
        if kept := connection.scalar(sa.select(run_marks.c.marks).where(own, run_marks.c.round == run.round)):
            return RunMarks(*kept)
        tagged = sa.select(run_cases.c.position, run_cases.c.tags).where(run_cases.c.tags != "")
        tags: dict[str, list[int]] = {}
        for position, names in connection.execute(tagged.where(run_cases.c.run_id == run.id)):
            for name in names.split():
                tags.setdefault(name, []).append(position)
    scores, judge_scores, ex = map(marks, zip(*service.runs.scores(run), strict=True))
    found = RunMarks(scores, judge_scores, ex, tags)
    with store.writing() as connection:
        if not still_there(connection, runs, id=run.id, round=run.round):
            return None
        connection.execute(run_marks.delete().where(own, run_marks.c.round < run.round))
        store.insert_new(connection, run_marks, [{"run_id": run.id, "round": run.round, "marks": found}])
    return found
