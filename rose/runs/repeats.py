"""Finds the results that are repeats of one question. Only `rose run --repeats` numbers its results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from rose.cases import QuestionId


def by_question(labels: Iterable[tuple[QuestionId, int | None]]) -> list[list[int]]:
    """From each result's id and repeat, the positions of each question's results. A dataset may repeat an id too."""
    seen = Counter[tuple[str, int | None]]()
    groups = defaultdict(list)
    for position, (question_id, repeat) in enumerate(labels):
        seen[label := (str(question_id), repeat)] += 1
        groups[label[0], seen[label]].append(position)
    return list(groups.values())


def majority(scores: Sequence[int | None]) -> int | None:
    """1 if more than half pass. None if the unscored could turn that."""
    passed = scores.count(1)
    return 1 if 2 * passed > len(scores) else None if 2 * (passed + scores.count(None)) > len(scores) else 0


def share_passed(scores: Sequence[int | None]) -> str:
    """A sentence to put before a reason, unless the repeats agree."""
    return f"Passed {scores.count(1)} of {len(scores)} repeats. " * (len(set(scores)) > 1)
