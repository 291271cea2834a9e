"""What is judged: a question about a database, a prediction, and any number of golds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from os import PathLike
from typing import TypeAlias

from rose.digests import digest

Cell: TypeAlias = int | float | str | bytes | None
Row: TypeAlias = tuple[Cell, ...]
QuestionId: TypeAlias = int | str
File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True, slots=True)
class Table:
    """The rows that a query returned, or an answer given with no SQL."""

    columns: tuple[str, ...]
    rows: Sequence[Row]


@dataclass(frozen=True, slots=True)
class MarkedTable(Table):
    """A driver's result, with what EX needs to know of the values from which its cells were made."""

    marks: Sequence[int]  # equal rows had equal values if their marks are equal. Those left out at the end are 0
    comparable: bool  # False if a value equals nothing in BIRD's script


# One statement, the statements of a declared write task, or a bare result.
Answer: TypeAlias = str | tuple[str, ...] | Table


@dataclass(frozen=True, slots=True)
class Context:
    """What the judge needs beside the question and the hint."""

    dialogue: tuple[tuple[str, str], ...] = ()  # earlier turns, as (speaker, text)
    documents: tuple[str, ...] = ()
    setup_sql: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """One prediction to judge. A prediction of ``None`` is a missing one, and scores 0."""

    question_id: QuestionId
    db_id: str
    question: str
    prediction: Answer | None = None
    golds: tuple[Answer, ...] = ()
    evidence: str = ""
    difficulty: str | None = None
    context: Context = Context()
    writes: bool = False
    answerable: bool | None = None  # False if the data cannot answer the question; None if the dataset does not say
    response: str | None = None  # the text that the user was shown
    now: datetime | None = None  # when the question was asked, in UTC; None for the run's clock
    error: str | None = None  # why the system gave nothing, such as that its file has no record
    predicted_result: Table | None = None  # the rows that a prediction in SQL gave elsewhere, for --no-execute

    def __post_init__(self) -> None:
        golds: object = self.golds  # a lone query or data frame must not be taken for a list of its parts
        is_lone = isinstance(golds, str) or hasattr(golds, "columns")
        object.__setattr__(self, "golds", (golds,) if is_lone else tuple(self.golds))
        if self.now is not None:
            object.__setattr__(self, "now", utc_moment(self.now))


def utc_moment(value: str | date) -> datetime:
    """A date or a time, in UTC and to the second. Raises ValueError or OverflowError."""
    moment = datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
    return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None, microsecond=0)


def script_of(statements: Sequence[str]) -> str:
    """Each semicolon has a line of its own, since a statement may end in a comment."""
    return "\n;\n".join(statements)


def earlier_writes(case: Case) -> set[str]:
    """The set-up SQL that the system itself gave as answers, earlier in the dialogue."""
    return {text for speaker, text in case.context.dialogue if speaker == "assistant"} & {*case.context.setup_sql}


def question_digest(case: Case) -> str:
    """A digest of all that a dataset says about a case, except its id and difficulty."""
    # Optional fields count only when set, so that stored results and rulings keep their keys.
    optional = {"answerable": case.answerable, "now": case.now and case.now.isoformat()}
    given = [item for item in optional.items() if item[1] is not None]
    return digest(case.db_id, case.question, case.evidence, case.golds, case.context, case.writes, *given)


def prediction_key(case: Case) -> object:
    """All that the system under test gave, fit for a digest. A bare prediction keeps its stored keys."""
    others = case.response, case.error, case.predicted_result
    return case.prediction if others == (None, None, None) else (case.prediction, *others)


def dataset_digest(cases: Iterable[Case]) -> str:
    """A digest of the questions and golds. It does not depend on their order, file format or predictions."""
    return digest(sorted(map(question_digest, cases)))
