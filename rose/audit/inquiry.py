"""What each layer of the audit is given about one question, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rose.analysis.side import Side
from rose.cases import Case
from rose.runs.result import Preview, Result


@dataclass(frozen=True)
class Inquiry:
    case: Case
    gold: Side  # the first gold, which may have failed or be a bare table
    run: Callable[[str], Side]  # any other query, on the same database, limits and clock
    submissions: Mapping[str, Side] = field(default_factory=dict)  # by system; equal texts share a side
    judged: Sequence[Result] = ()  # what model judges have said of predictions for this question and gold


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    layer: Literal["check", "pool", "model"]
    kind: str
    text: str  # one plain sentence for the curator
    suggests: Literal["GoldX", "AmbQ"] | None  # None is a warning: nothing shows that the answer changes
    sql: str | None = None  # the query that demonstrates it
    rows: Preview | None = None  # what that query returned
    setup_sql: str | None = None  # a small database to run it on, where the real one shows no difference
    fix: str | None = None  # a query to replace the gold, which has been run
    strength: float = 0.0  # from 0 to 1: how likely this alone makes what it suggests
