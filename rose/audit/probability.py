"""Turns a question's evidence into probabilities, by a noisy-or over a prior."""

import math
from collections.abc import Iterable, Sequence

from rose.audit.inquiry import Evidence

THRESHOLD = 0.5
_PRIOR_WRONG, _PRIOR_AMBIGUOUS = 0.1, 0.05


def p_gold_wrong(evidence: Sequence[Evidence]) -> float:
    return _any_of(_PRIOR_WRONG, (item for item in evidence if item.suggests == "GoldX"))


def p_ambiguous(evidence: Sequence[Evidence]) -> float:
    return _any_of(_PRIOR_AMBIGUOUS, (item for item in evidence if item.suggests == "AmbQ"))


def _any_of(prior: float, evidence: Iterable[Evidence]) -> float:
    """A kind counts once, at its strongest: three ties in one query are one mistake."""
    strongest = {item.kind: item.strength for item in sorted(evidence, key=lambda item: item.strength)}
    return 1 - (1 - prior) * math.prod(1 - strength for strength in strongest.values())
