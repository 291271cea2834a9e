"""Compares two leaderboards: which systems moved, and which cases moved them."""

from dataclasses import dataclass

from rose.boards.baseline import by_occurrence
from rose.boards.board import Board
from rose.cases import QuestionId
from rose.phrases import listed
from rose.runs.plan import differences


@dataclass(frozen=True, slots=True)
class RankChange:
    name: str
    rank_before: int | None
    rank: int | None
    rose_before: float | None
    rose: float | None
    gained: list[QuestionId]
    lost: list[QuestionId]

    @property
    def is_still(self) -> bool:
        return not self.gained and not self.lost and (self.rank, self.rose) == (self.rank_before, self.rose_before)


@dataclass(frozen=True, slots=True)
class BoardChanges:
    """How a board differs from its baseline: which systems moved, and what else changed."""

    moves: list[RankChange]
    causes: list[str]


def since(old: Board, new: Board) -> BoardChanges:
    return BoardChanges(_moves(old, new), _causes(old, new))


def _moves(old: Board, new: Board) -> list[RankChange]:
    """One item for each system that is on both boards. Each board keeps its own ranking."""
    earlier = {entry.name: entry for entry in old.entries}
    found = []
    for entry in new.entries:
        if before := earlier.get(entry.name):
            was = by_occurrence(zip(old.question_ids, before.scores, strict=True))
            now = by_occurrence((each, (each, mark)) for each, mark in zip(new.question_ids, entry.scores, strict=True))
            steps = [(question_id, was.get(key, "-") + mark) for key, (question_id, mark) in now.items()]
            gained, lost = ([question_id for question_id, step in steps if step == kind] for kind in ("01", "10"))
            found.append(RankChange(entry.name, before.rank, entry.rank, before.rose, entry.rose, gained, lost))
    return found


def _causes(old: Board, new: Board) -> list[str]:
    """One sentence for each thing besides the scores that differs. The sentences may name individual questions."""
    parts = differences(old.signature, new.signature)
    for implied in ("dataset", *(("prompts", "weights", "recorded") if "judge" in parts else ())):
        parts.pop(implied, None)
    was, now = (
        by_occurrence(zip(b.question_ids, zip(b.question_ids, b.question_digests, strict=True), strict=True))
        for b in (old, new)
    )
    earlier, present = ({entry.name: entry.predictions for entry in board.entries} for board in (old, new))
    same_questions = list(was) == list(now)
    lists: dict[str, list[QuestionId]] = {
        "Questions or golds changed": [now[key][0] for key in now if key in was and was[key][1] != now[key][1]],
        "Questions added": [now[key][0] for key in now if key not in was],
        "Questions removed": [was[key][0] for key in was if key not in now],
        "Systems added": [name for name in present if name not in earlier],
        "Systems removed": [name for name in earlier if name not in present],
        "Predictions changed": [
            name for name, own in present.items() if same_questions and own and earlier.get(name) not in (None, own)
        ],
    }
    sentences = [f"{name.capitalize()} changed: {before} → {after}." for name, (before, after) in parts.items()]
    return sentences + [f"{title}: {listed(names, 40)}." for title, names in lists.items() if names]
