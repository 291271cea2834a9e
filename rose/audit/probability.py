"""Turns a question's evidence into probabilities, by a noisy-or over a prior."""

import math
from collections.abc import Iterable, Sequence

from rose.audit.inquiry import Evidence

THRESHOLD = 0.5
CONFIRMED = "confirmed"  # the one kind that speaks for the gold; its strength is the share of systems that agree
_PRIOR_WRONG, _PRIOR_AMBIGUOUS = 0.1, 0.05
_MOST_FROM_WARNINGS = 0.3  # warnings move a gold up the list, but cannot flag it on their own


def p_gold_wrong(evidence: Sequence[Evidence]) -> float:
    against = [item for item in evidence if item.suggests == "GoldX"]
    warnings = (item for item in evidence if item.suggests is None and item.kind != CONFIRMED)
    suspicion = _any_of([_PRIOR_WRONG, min(_together(warnings), _MOST_FROM_WARNINGS)])
    # Systems often share a gold's mistake, so their agreement lowers suspicion and leaves a proof standing.
    suspicion *= 1 - _together(item for item in evidence if item.kind == CONFIRMED)
    return _any_of([suspicion, _together(against)])


def p_ambiguous(evidence: Sequence[Evidence]) -> float:
    return _any_of([_PRIOR_AMBIGUOUS, _together(item for item in evidence if item.suggests == "AmbQ")])


def _together(evidence: Iterable[Evidence]) -> float:
    """A kind counts once, at its strongest: three ties in one query are one mistake."""
    strongest = {item.kind: item.strength for item in sorted(evidence, key=lambda item: item.strength)}
    return _any_of(strongest.values())


def _any_of(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)
