"""Cases that share a gold share its result and often their calls, so they are kept together."""

from collections import defaultdict
from collections.abc import Sequence

from rose.cases import Case

_LARGEST = 64


def batches(cases: Sequence[Case], least: int) -> list[list[int]]:
    """Positions, a database at a time. A batch of `least` cases goes on to the end of its last gold."""
    sharing: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, case in enumerate(cases):
        gold = case.golds[0] if case.golds else None
        sharing[case.db_id, gold if isinstance(gold, str) else case.question].append(position)
    made: list[list[int]] = []
    for key in sorted(sharing, key=lambda key: key[0]):
        for index, position in enumerate(sorted(sharing[key], key=lambda position: cases[position].question)):
            if not made or len(made[-1]) >= (_LARGEST if index else least):
                made.append([])
            made[-1].append(position)
    return made
