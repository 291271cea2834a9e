"""Who moved between two boards, and which cases moved them."""

from dataclasses import dataclass

from rose.boards.board import Board
from rose.boards.comparison import by_occurrence
from rose.cases import QuestionId


@dataclass(frozen=True, slots=True)
class Move:
    name: str
    rank_before: int | None
    rank: int | None
    rose_before: float | None
    rose: float | None
    gained: list[QuestionId]
    lost: list[QuestionId]


def moves(old: Board, new: Board) -> list[Move]:
    """For each system on both boards. Each board is ranked on its own, since their signatures differ."""
    earlier = {entry.name: entry for entry in old.entries}
    found = []
    for entry in new.entries:
        if before := earlier.get(entry.name):
            was = by_occurrence(zip(old.question_ids, before.scores, strict=True))
            now = by_occurrence((each, (each, mark)) for each, mark in zip(new.question_ids, entry.scores, strict=True))
            steps = [(question_id, was.get(key, "-") + mark) for key, (question_id, mark) in now.items()]
            gained, lost = ([question_id for question_id, step in steps if step == kind] for kind in ("01", "10"))
            found.append(Move(entry.name, before.rank, entry.rank, before.rose, entry.rose, gained, lost))
    return found
