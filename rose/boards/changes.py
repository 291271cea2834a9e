"""Compares two leaderboards: which systems moved, and which cases moved them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rose.boards.board import Board, predictions_digest
from rose.cases import QuestionId, question_digest
from rose.errors import InputError
from rose.formats.identity import fingerprint, follow_prints
from rose.formats.submission import Submission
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


def since(old: Board, new: Board, earlier: Sequence[int | None] | None = None) -> BoardChanges:
    """`earlier` gives each new question's position among the old, if that is known."""
    earlier = _followed(old, new) if earlier is None else earlier
    return BoardChanges(_moves(old, new, earlier), _causes(old, new, earlier))


def check_in_step(old: Board, systems: Mapping[str, Submission]) -> None:
    """Refuses predictions that lie just as they did on the old board, though their questions have moved."""
    before, questions = {entry.name: entry.predictions for entry in old.entries}, next(iter(systems.values())).cases
    marks = old.question_prints or old.question_digests
    mark = fingerprint if old.question_prints else lambda case: question_digest(case)[: len(marks[0])]
    earlier = follow_prints(zip(old.question_ids, marks, strict=True), ((c.question_id, mark(c)) for c in questions))
    for name, submission in systems.items():
        if before.get(name) == predictions_digest(cases := submission.cases):
            pairs = ((case, cases[at]) for case, at in zip(cases, earlier, strict=True) if at is not None)
            if moved := [case.question_id for case, own in pairs if case.prediction != own.prediction]:
                problem = f"its predictions are in the baseline's order, but question_id {listed(moved, 3)} moved"
                raise InputError(problem, source=name, mend="Name the baseline's dataset with --made-for.")


def _followed(old: Board, new: Board) -> list[int | None]:
    if old.question_prints and new.question_prints:
        return follow_prints(*(zip(board.question_ids, board.question_prints, strict=True) for board in (old, new)))
    # A board from an earlier release knows a changed question by its id alone, which counts unless others have moved.
    found = follow_prints(*(zip(board.question_ids, board.question_digests, strict=True) for board in (old, new)))
    was, now = ([str(each) for each in board.question_ids] for board in (old, new))
    if any(at is not None and was[at] != question_id for at, question_id in zip(found, now, strict=True)):
        return found
    free = {was[at]: at for at in set(range(len(was))) - set(found)}
    return [free.pop(question_id, None) if at is None else at for at, question_id in zip(found, now, strict=True)]


def _moves(old: Board, new: Board, earlier: Sequence[int | None]) -> list[RankChange]:
    """One item for each system that is on both boards. Each board keeps its own ranking."""
    entries = {entry.name: entry for entry in old.entries}
    found = []
    for entry in new.entries:
        if before := entries.get(entry.name):
            steps = [
                (question_id, before.scores[at] + mark)
                for question_id, at, mark in zip(new.question_ids, earlier, entry.scores, strict=True)
                if at is not None and before.scores[at] != mark
            ]
            gained, lost = ([question_id for question_id, step in steps if step == kind] for kind in ("01", "10"))
            found.append(RankChange(entry.name, before.rank, entry.rank, before.rose, entry.rose, gained, lost))
    return found


def _causes(old: Board, new: Board, earlier: Sequence[int | None]) -> list[str]:
    """One sentence for each thing besides the scores that differs. The sentences may name individual questions."""
    parts = differences(old.signature, new.signature)
    for implied in ("dataset", *(("prompts", "weights", "recorded") if "judge" in parts else ())):
        parts.pop(implied, None)
    now, kept = list(zip(new.question_ids, new.question_digests, earlier, strict=True)), set(earlier)
    before, present = ({entry.name: entry.predictions for entry in board.entries} for board in (old, new))
    same_questions = list(earlier) == list(range(len(old.question_ids)))
    lists: dict[str, list[QuestionId]] = {
        "Questions or golds changed": [n for n, mark, at in now if at is not None and old.question_digests[at] != mark],
        "Questions added": [question_id for question_id, _, at in now if at is None],
        "Questions removed": [question_id for at, question_id in enumerate(old.question_ids) if at not in kept],
        "Systems added": [name for name in present if name not in before],
        "Systems removed": [name for name in before if name not in present],
        "Predictions changed": [
            name for name, own in present.items() if same_questions and own and before.get(name) not in (None, own)
        ],
    }
    sentences = [f"{name.capitalize()} changed: {was} → {after}." for name, (was, after) in parts.items()]
    return sentences + [f"{title}: {listed(names, 40)}." for title, names in lists.items() if names]
