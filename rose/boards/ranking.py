"""The ranks that systems could hold, from a paired test of every two of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

from rose.boards.significance import LEVEL, PairedTest, holm, paired_counts, sign_test
from rose.errors import InputError
from rose.phrases import listed, shown


@dataclass(frozen=True, slots=True)
class Pair:
    """Two systems of a board, the first against the second."""

    system: str
    other: str
    test: PairedTest  # as if no other pair had been tested
    pairs: int  # how many were tested
    p_corrected: float  # for their number
    separated: bool  # by the corrected test, on which the ranges rest


def bits(marks: str, mark: str = "1") -> int:
    """The questions that have this mark, as a set that is quick to intersect and count."""
    return int("0" + marks.translate({ord(each): "01"[each == mark] for each in "01-"}), 2)


def check_pair(system: str, other: str, names: Collection[str]) -> None:
    for name in (system, other):
        if name not in names:
            raise InputError(f"the board has no system {shown(name)}", mend=f"It has {listed(names, 40)}.")
    if system == other:
        raise InputError(f"{shown(system)} is named twice", mend="Choose two different systems.")


class Ranking:
    """Takes each system's scores, as a `BoardEntry` has them. A system with an unscored case is left out."""

    def __init__(self, scores: Mapping[str, str]) -> None:
        self._scores = scores
        self._passed = {name: bits(own) for name, own in scores.items() if "-" not in own}
        totals = {name: passed.bit_count() for name, passed in self._passed.items()}
        best_first = sorted(totals, key=lambda name: (-totals[name], name))
        self.ranks = {name: 1 + sum(total > totals[name] for total in totals.values()) for name in best_first}
        # The keys have the better system first.
        self._p = {pair: sign_test(*self._only(*pair)) for pair in combinations(best_first, 2)}
        self._corrected = holm(self._p)

    def rank_range(self, name: str) -> tuple[int, int]:
        """A system is below all that beat it, and above all that it beats. Any place between is open."""
        beaten_by = sum(self._corrected.get((other, name), 1) < LEVEL for other in self.ranks)
        beats = sum(self._corrected.get((name, other), 1) < LEVEL for other in self.ranks)
        return 1 + beaten_by, len(self.ranks) - beats

    def p_next(self, name: str) -> float | None:
        """Not corrected. Every system at either rank is tested, so that it does not depend on how names sort."""
        names = list(self.ranks)
        if name == names[-1]:
            return None
        own, following = self.ranks[name], self.ranks[names[names.index(name) + 1]]
        upper, lower = ([each for each in names if self.ranks[each] == rank] for rank in (own, following))
        return 1.0 if own == following else max(self._p[one, other] for one in upper for other in lower)

    def pair(self, system: str, other: str) -> Pair:
        check_pair(system, other, self._scores)
        for name in (system, other):
            if name not in self.ranks:
                raise InputError(f"{shown(name)} has unscored cases, so it cannot be compared yet")
        corrected = self._corrected.get((system, other), self._corrected.get((other, system), 1.0))
        test = paired_counts(len(self._scores[system]), *self._only(system, other))
        return Pair(system, other, test, len(self._p), round(corrected, 4), corrected < LEVEL)

    def _only(self, one: str, other: str) -> tuple[int, int]:
        """How many questions only the one passes, and how many only the other."""
        ours, theirs = self._passed[one], self._passed[other]
        return (ours & ~theirs).bit_count(), (theirs & ~ours).bit_count()
