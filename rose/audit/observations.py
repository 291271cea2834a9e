"""What each layer of the audit is given about one question, and the observations that it returns.

A question's observations are its evidence. A noisy-or over a prior turns them into probabilities.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rose.analysis.side import Side
from rose.cases import Case, Table
from rose.runs.result import Preview, Result

THRESHOLD = 0.5
CONFIRMED = "confirmed"  # the one kind that speaks for the gold; its strength is the share of systems that agree
GOLD_FAILS = "gold-fails"
_PRIOR_WRONG, _PRIOR_AMBIGUOUS = 0.1, 0.05
_MOST_FROM_WARNINGS = 0.3  # warnings move a gold up the list, but cannot flag it on their own


@dataclass(frozen=True)
class Inquiry:
    case: Case
    gold: Side  # the first gold, which may have failed or be a bare table
    run: Callable[[str], Side]  # any other query, on the same database, limits and clock
    submissions: Mapping[str, Side] = field(default_factory=dict)  # by system; equal texts share a side
    judged: Sequence[Result] = ()  # what model judges have said of predictions for this question and gold


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    layer: Literal["check", "pool", "model"]
    kind: str
    text: str  # one plain sentence for the curator
    suggests: Literal["GoldX", "AmbQ"] | None  # None is a warning: nothing shows that the answer changes
    sql: str | None = None  # the query that demonstrates it
    rows: Preview | None = None  # what that query returned
    setup_sql: str | None = None  # a small database to run it on, where the real one shows no difference
    fix: str | None = None  # a query to replace the gold, which the auditor checks before it reports it
    strength: float = 0.0  # from 0 to 1: how likely this alone makes what it suggests


def is_blank(table: Table) -> bool:
    """No rows, or one of nothing but NULL and zero: what most broken queries return."""
    return len(table.rows) < 2 and not any(cell for row in table.rows for cell in row)


def p_gold_wrong(evidence: Sequence[Observation]) -> float:
    against = [item for item in evidence if item.suggests == "GoldX"]
    warnings = (item for item in evidence if item.suggests is None and item.kind != CONFIRMED)
    suspicion = _any_of([_PRIOR_WRONG, min(_together(warnings), _MOST_FROM_WARNINGS)])
    # Systems often share a gold's mistake, so their agreement lowers suspicion and leaves a proof standing.
    suspicion *= 1 - _together(item for item in evidence if item.kind == CONFIRMED)
    return _any_of([suspicion, _together(against)])


def p_ambiguous(evidence: Sequence[Observation]) -> float:
    return _any_of([_PRIOR_AMBIGUOUS, _together(item for item in evidence if item.suggests == "AmbQ")])


def _together(evidence: Iterable[Observation]) -> float:
    """A kind counts once, at its strongest: three ties in one query are one mistake."""
    strongest = {item.kind: item.strength for item in sorted(evidence, key=lambda item: item.strength)}
    return _any_of(strongest.values())


def _any_of(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)
