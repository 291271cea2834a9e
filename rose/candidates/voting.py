"""FlexSQL's majority vote. It sees results only: no gold and no verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rose.candidates.agreement import Ballot
from rose.cases import Table


@dataclass(frozen=True, slots=True)
class Vote:
    """The groups of candidates that agree, and the winner. A candidate is identified by its position."""

    groups: list[list[int]]
    chosen: int | None  # None if no candidate has a result to vote with
    votes: int


def vote(tables: Sequence[Table | None], with_sql: Collection[int]) -> Vote:
    """Each result joins the first group whose widest result it agrees with, so their order matters."""
    ballots = {position: ballot for position, table in enumerate(tables) if table and (ballot := Ballot.of(table))}

    def widest(group: list[int]) -> Ballot:
        return max((ballots[position] for position in group), key=lambda ballot: ballot.width)

    groups: list[list[int]] = []
    for position, ballot in ballots.items():
        if joined := next((group for group in groups if ballot.agrees(widest(group))), None):
            joined.append(position)
        else:
            groups.append([position])
    if not groups:
        return Vote([], None, 0)
    # `max` keeps the first of equals, which is the earliest candidate.
    winners = max(groups, key=lambda group: (len(group), widest(group).width))
    return Vote(
        groups, max(winners, key=lambda position: (position in with_sql, ballots[position].width)), len(winners)
    )
