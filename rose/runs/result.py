"""What a user is told about one case."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self

from rose.cases import Case, Cell, QuestionId, Row, Table
from rose.judging.verdict import CellChange, Difference, Mistake, Stage, Step
from rose.phrases import encodable

Status = Literal[
    "ok",
    "prediction-missing",
    "prediction-error",
    "prediction-timeout",
    "system-error",
    "system-timeout",
    "no-gold",
    "gold-error",
    "gold-timeout",
    "database-missing",
    "database-changed",
    "judge-error",
    "budget-spent",
    "waiting",
    "cancelled",
    "worker-error",
]
_HARMLESS = ("clock", "own-clock", "fenced", "extracted", "skipped-check")  # kinds of note
_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_CHARACTERS = 5, 20, 120


@dataclass(frozen=True, slots=True)
class Preview:
    """The start of a result, fit for JSON."""

    columns: list[str]
    rows: list[list[int | float | str | None]]
    row_count: int

    @classmethod
    def of(cls, table: Table, rows: int = _PREVIEW_ROWS) -> Self:
        return cls(list(_names(table.columns)), list(map(list, _first_rows(table.rows, rows))), len(table.rows))


def printable(difference: Difference) -> Difference:
    """The difference, cut as a preview is and fit for JSON."""
    changed = (
        CellChange(
            str(printable_cell(c.key)),
            str(printable_cell(c.column)),
            printable_cell(c.gold),
            printable_cell(c.predicted),
        )
        for c in difference.changed[:_PREVIEW_ROWS]
    )
    return replace(
        difference,
        steps=tuple(map(encodable, difference.steps)),
        missing_columns=_names(difference.missing_columns),
        missing_rows=_first_rows(difference.missing_rows),
        extra_rows=_first_rows(difference.extra_rows),
        changed=tuple(changed),
    )


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(printable_cell(name)) for name in names[:_PREVIEW_COLUMNS])


def _first_rows(rows: Sequence[Row], most: int = _PREVIEW_ROWS) -> tuple[tuple[int | float | str | None, ...], ...]:
    return tuple(tuple(map(printable_cell, row[:_PREVIEW_COLUMNS])) for row in rows[:most])


def printable_cell(cell: Cell, characters: int = _PREVIEW_CHARACTERS) -> int | float | str | None:
    if isinstance(cell, bytes):
        return f"x'{cell[: characters // 2].hex()}'"
    if isinstance(cell, str):
        return encodable(cell[:characters])
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


@dataclass(frozen=True, slots=True)
class Note:
    """A mechanical fact about the prediction or a gold, such as a tie that LIMIT cuts."""

    side: Literal["prediction", "gold"]
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Ruled:
    """The ruling that gave a result its verdict, and what the judge had said."""

    binds: bool  # it is about this query, and not about another with the same answer
    by: str
    sql: str  # the query that was ruled on
    judge_score: int | None  # None if the judge was not asked, or could not decide
    judge_reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """A score of None means unscored: the failure was ours, not the submitter's."""

    question_id: QuestionId
    db_id: str
    difficulty: str | None = None
    score: int | None = None
    sure: bool | None = None  # whether the judge stands behind the score, presuming that the gold is right
    mistake: Mistake | None = None  # of a case that scores 0
    declined: bool = False  # the system gave no answer, or asked back
    ex: int | None = None
    metrics: dict[str, float] = field(default_factory=dict)  # the other comparisons that were asked for
    status: Status
    stage: Stage | None = None
    tags: tuple[str, ...] = ()
    reason: str
    probability: float | None = None
    confusable: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    steps: tuple[Step, ...] = ()
    difference: Difference | None = None
    predicted_result: Preview | None = None
    gold_result: Preview | None = None
    query_digest: str | None = None  # the same for equivalent spellings of the prediction
    rows_digest: str | None = None  # of the rows of which a response spoke
    ruling: Ruled | None = None
    rulings_digest: str | None = None  # of all the rulings on the question, if it has any
    latency: float | None = None  # the seconds that the system took, if ROSE asked it
    repeat: int | None = None  # from 1, if each question was asked several times

    @property
    def system_failed(self) -> bool:
        return self.status in ("system-error", "system-timeout")

    @property
    def judge_score(self) -> int | None:
        """The score with no rulings."""
        return self.ruling.judge_score if self.ruling else self.score

    @property
    def reads_clock(self) -> bool:
        """Whether the prediction or a gold depends on the pinned clock."""
        return any(note.kind == "clock" for note in self.notes)

    @property
    def symptoms(self) -> dict[str, str]:
        """By kind, what speaks against a prediction that has no gold to be compared with."""
        if self.ex is not None:
            return {}
        if self.stage == "syntax":
            return {"does-not-run" if self.mistake == "invalid-sql" else "no-query": self.reason}
        if self.declined and self.score is None:
            return {"no-query": "gives words and no rows"}
        notes = (note for note in self.notes if note.side == "prediction" and note.kind not in _HARMLESS)
        return {note.kind: note.text for note in notes}

    @property
    def timed_out(self) -> bool:
        return self.status == "prediction-timeout" or any(note.kind == "timeout" for note in self.notes)

    def to_dict(self) -> dict[str, Any]:
        return _plain(self) | {
            "tags": list(self.tags),
            "confusable": list(self.confusable),
            "notes": [_plain(note) for note in self.notes],
            "steps": [_plain(step) for step in self.steps],
            "difference": self.difference and json.loads(json.dumps(asdict(self.difference))),  # lists, not tuples
            "ruling": self.ruling and _plain(self.ruling),
            "predicted_result": self.predicted_result and _plain(self.predicted_result),
            "gold_result": self.gold_result and _plain(self.gold_result),
        }


def unscored(case: Case, status: Status, reason: str) -> Result:
    return Result(
        question_id=case.question_id, db_id=case.db_id, difficulty=case.difficulty, status=status, reason=reason
    )


def relabelled(result: Result, case: Case) -> Result:
    """The same outcome, for a case that differs only in its labels."""
    if (result.question_id, result.difficulty) == (case.question_id, case.difficulty):
        return result
    return replace(result, question_id=case.question_id, difficulty=case.difficulty)


def result_of(stored: dict[str, Any]) -> Result:
    """The reverse of `Result.to_dict`."""
    nested: dict[str, Any] = {
        "tags": tuple(stored["tags"]),
        "confusable": tuple(stored["confusable"]),
        "notes": tuple(Note(**note) for note in stored["notes"]),
        "steps": tuple(Step(**step) for step in stored["steps"]),
        **{name: stored[name] and Preview(**stored[name]) for name in ("predicted_result", "gold_result")},
    }
    if "sure" not in stored and stored["score"] is not None:  # from the first release, whose offline judge never said
        nested["sure"] = None if stored["stage"] == "offline" else True
        nested["mistake"] = None if stored["score"] else "invalid-sql" if stored["stage"] == "syntax" else "other"
    if stored.get("ruling"):
        nested["ruling"] = Ruled(**stored["ruling"])
    if stored.get("difference"):
        nested["difference"] = _difference_of(stored["difference"])
    return Result(**stored | nested)


def _difference_of(stored: dict[str, Any]) -> Difference:
    nested: dict[str, Any] = {
        **{name: tuple(stored[name]) for name in ("columns", "steps", "missing_columns")},
        **{name: tuple(map(tuple, stored[name])) for name in ("missing_rows", "extra_rows")},
        "changed": tuple(CellChange(**change) for change in stored["changed"]),
    }
    return Difference(**stored | nested)


def _plain(value: Result | Note | Step | Preview | Ruled) -> dict[str, Any]:
    """One level of `dataclasses.asdict`, which is ten times slower for copying every cell."""
    return {each.name: getattr(value, each.name) for each in fields(value)}
