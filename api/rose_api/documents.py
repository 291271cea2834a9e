"""The JSON that the service takes and gives. The routes and the client share these types."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from rose.glossary import Definition
from rose.phrases import trimmed
from rose.providers.usage import Usage
from rose.runs.options import Metric
from rose.runs.result import Result
from rose.runs.summary import Tally
from rose.runs.trouble import Trouble


def _not_blank(name: str) -> str:
    if not name:
        raise ValueError("must not be blank")
    return name


T = TypeVar("T")
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
Label = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[Label, AfterValidator(trimmed)]  # of a run, a system or a board
FilledName = Annotated[Name, AfterValidator(_not_blank)]
DatasetName = Annotated[str, Field(pattern=f"^{NAME}$", examples=["ferries"])]
REFERENCE = f"^{NAME}(@[1-9][0-9]{{0,8}})?$"
DatasetReference = Annotated[str, Field(pattern=REFERENCE, description="NAME, or NAME@VERSION", examples=["ferries@1"])]
# The store keeps UTC with no zone, which a caller would take for local time.
Moment = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Dollars = Annotated[float, Field(ge=0, le=1e9)]
PerMinute = Annotated[int, Field(ge=1, le=10**9)]
Also = Annotated[list[Metric], Field(description="Other comparisons to report.")]
UseRulings = Annotated[bool, Field(description="Whether to apply the rulings that the service keeps.")]
RetryTimeouts = Annotated[bool, Field(description="Whether to run again the stored cases that timed out.")]
GlossaryIn = Annotated[
    str | list[Definition] | None,
    Field(description="Business definitions for a model judge: text, or what the client makes of dbt's files."),
]
SCHEMA = "With no_execute: CREATE statements, or a JSON object, as text, with those of each db_id. Never a path."
Columns = Annotated[list[Label], Field(description="Each is NAME=COLUMN, and reads a field from another column.")]
Role = Literal["submitter", "curator", "admin"]
State = Literal["queued", "running", "done", "cancelled"]
Flaw = Literal["missing", "empty", "unparsable", "failing"]
Value = int | float | str | None

EXAMPLE_CASE: dict[str, Any] = {
    "question_id": 1,
    "db_id": "ferries",
    "question": "List each port's name and island.",
    "gold_sql": "SELECT name, island FROM port",
    "predicted_sql": "SELECT island, name FROM port",
}


class Strict(BaseModel):
    """A misspelt option is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CaseIn(BaseModel):
    """A case, as in a file. `SQL` and `query` also name the gold; a label and unknown fields reach no judge."""

    model_config = ConfigDict(extra="allow", json_schema_extra={"examples": [EXAMPLE_CASE]})

    question_id: int | str | None = None
    db_id: str | None = Field(None, description="It may be left out if the service has only one database.")
    question: str
    evidence: str | None = None
    difficulty: str | int | None = None
    gold_sql: str | list[str] | None = None
    predicted_sql: Any = Field(None, description="Anything but text is a missing prediction, and scores 0.")
    predicted_result: Any = Field(None, description="With columns and rows. Beside SQL, only no_execute reads it.")
    gold_result: Any = Field(None, description="With columns and rows, or a list of such results.")
    predicted_error: Any = Field(None, description="Why the system gave nothing or, with no_execute, its query failed.")
    response: Any = Field(None, description="The text that the user was shown.")
    answerable: Any = Field(None, description="false if the data cannot answer the question.")
    now: Any = Field(None, description="When the question was asked, such as 2025-06-30. By default the run's clock.")

    def record(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class OptionsIn(Strict):
    judge: Label | None = Field(None, description="offline or a registered name. By default the official judge.")
    now: datetime | date | None = Field(None, description="What date('now') gives.")
    timeout_seconds: float | None = Field(None, gt=0, description="For one query; at most the service's own limit.")
    retry_timeouts: RetryTimeouts = False
    glossary: str | None = Field(None, description="Business definitions for a model judge, as text. Never a path.")


class BodyOptionsIn(OptionsIn):
    """A JSON body has room for what an address has not."""

    glossary: GlossaryIn = None  # type: ignore[assignment]


class RecordedIn(Strict):
    no_execute: bool = Field(False, description="Run no SQL, and judge by predicted_result and gold_result.")
    dialect: Label | None = Field(None, description="With no_execute, of the SQL. By default standard SQL.")
    schema_text: str | None = Field(None, alias="schema", description=SCHEMA)  # pydantic has taken the plain name


class RunIn(BodyOptionsIn, RecordedIn):
    """Whole `cases`, or `predictions` for a stored `dataset` or for the `questions` given here."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"cases": [EXAMPLE_CASE]}]})

    name: Name = ""
    also: Also = []
    rulings: UseRulings = True
    cases: list[CaseIn] | None = None
    dataset: DatasetReference | None = None
    questions: list[CaseIn] | None = None
    predictions: list[Any] | dict[str, Any] | None = Field(
        None, description="Records with question_id and predicted_sql, SQL in the dataset's order, or BIRD's object."
    )


class SummaryOut(BaseModel):
    """Scores run from 0 to 100. An audit or a validation has only counts, and a hidden dataset has no breakdowns."""

    cases: int
    scored: int
    unscored: int
    passed: int
    rose: float | None = Field(description="Null if the scored cases are no fair sample, as when only failures are.")
    ex: float | None
    interval: tuple[float, float] | None
    unsure: int = Field(0, description="Verdicts that the offline judge cannot stand behind.")
    range: tuple[float, float] | None = Field(None, description="ROSE if all the unsure fail, and if all pass.")
    mistakes: dict[str, int] = {}
    outcomes: dict[str, int] = Field({}, description="How many were answered or declined, rightly or wrongly.")
    symptoms: dict[str, int] = Field({}, description="Signs of a mistake in the cases that have no gold, by kind.")
    ruled: int = Field(0, description="Verdicts that come from rulings.")
    by_difficulty: dict[str, Tally] = {}
    by_database: dict[str, Tally] = {}
    statuses: dict[str, int] = {}
    tags: dict[str, int] = {}
    metrics: dict[str, float] = {}


class FlawOut(BaseModel):
    flaw: Flaw
    count: int
    positions: list[int] = Field(description="Of the first ten.")
    question_ids: list[int | str] = Field(description="Theirs. On a hidden dataset, only ids that were sent.")


class RunOut(BaseModel):
    id: str
    name: str
    kind: Literal["score", "audit", "validation"] = Field("score", description="Only scoring has a score.")
    state: State
    trouble: Trouble | None = Field(None, description="Why a run that has ended is incomplete, and its score partial.")
    flaws: list[FlawOut] | None = Field(None, description="Of the predictions. Null in a list, and until the end.")
    key_id: str | None = Field(None, description="Of the key that sent the run.")
    key_name: str | None = None
    copy_of: str | None = Field(None, description="The run whose predictions a leaderboard re-scored to make this.")
    judge: str
    validated: bool
    dataset: str | None
    dataset_version: int | None
    aggregates_only: bool = Field(description="The dataset is hidden from this key.")
    cases: int
    finished_cases: int
    now: Moment
    summary: SummaryOut | None = Field(description="Once the run has ended.")
    signature: str | None = Field(description="Names all that can change the score. Once the run has ended.")
    usage: Usage | None
    warnings: list[str]
    created: Moment
    finished: Moment | None


@dataclass(frozen=True, kw_only=True)
class ScoreOut(Result):
    judge: str
    validated: bool
    signature: str
    usage: Usage
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class ResultOut(Result):
    position: int
    case: dict[str, Any]


class Exchange(BaseModel):
    stage: str
    instructions: str
    content: str
    reply: str
    model: str


@dataclass(frozen=True, kw_only=True)
class ResultDetail(ResultOut):
    exchanges: list[Exchange]


class RowOut(BaseModel):
    index: int
    cells: list[Value]
    mark: Literal["same", "changed", "only", "repeated", "summary"] | None = Field(description="Null if not compared.")
    partner: int | None = Field(description="The index of its counterpart in the other result.")
    changed: dict[int, Value] = Field(description="By the index of each cell that differs, the other result's value.")


class TableOut(BaseModel):
    failure: str | None = Field(default=None, description="Why the query gave no result.")
    columns: list[str] = []
    lone_columns: list[int] = Field(default=[], description="Those with no counterpart in the other result.")
    row_count: int = 0
    differing_count: int = 0
    rows: list[RowOut] = []


class RowsOut(BaseModel):
    prediction: TableOut
    gold: TableOut | None
    gold_count: int
    gold_number: int | None = Field(description="Which of the case's golds this is, from 1.")
    same: bool | None = Field(description="Whether they differ only in presentation. Null unless both ran.")
    reshaped: bool = Field(description="One has as columns what the other has as rows, so no row is marked.")
    first_difference: str | None
    presentation: list[str] = Field(description="The differences that are not marked.")
    notes: list[str]


class Items(BaseModel, Generic[T]):
    items: list[T]


class Page(Items[T], Generic[T]):
    total: int
    next_offset: int | None


class DatabaseOut(BaseModel):
    db_id: str
    source: Literal["folder", "upload", "connection"]
    digest: str | None = None
    size: int | None = None
    created: Moment | None = None


class DatasetOut(BaseModel):
    name: str
    version: int
    digest: str
    size: int
    hidden: bool
    author: str
    created: Moment
    warnings: list[str] = []


class DatasetChange(Strict):
    hidden: bool = Field(examples=[True])


class KeyChange(Strict):
    requests_per_minute: PerMinute | None = Field(None, description="null is no limit.", examples=[600])
    cap_usd: Dollars | None = Field(None, description="For all that the key ever spends. null is no limit.")


class KeyIn(KeyChange):
    name: Label = Field(examples=["nightly CI"])
    role: Role = "submitter"


class KeyOut(KeyIn):
    id: str
    spent_usd: float
    revoked: bool
    created: Moment


class NewKey(KeyOut):
    secret: str | None = Field(description="Shown once. null in a replayed response.")


class JudgeIn(Strict):
    model: Label = Field(examples=["openai/newmodel-2027-03-14"])
    parameters: dict[str, Any] = {}
    house_rules: list[str] = Field([], description="Short rules that are added to the prompts.")
    base_url: Label | None = None
    price: tuple[Dollars, Dollars] | None = Field(None, description="US dollars a million input and output tokens.")
    month: Label | None = None
    prover_prompt: str | None = Field(None, min_length=1)
    refuter_prompt: str | None = Field(None, min_length=1)

    @field_validator("parameters")
    @classmethod
    def _fit_to_send(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        """A judge is kept for good, so it may hold no NaN, lone surrogate or number too large for a float."""
        json.dumps(json.loads(json.dumps(parameters), parse_int=float), allow_nan=False, ensure_ascii=False).encode()
        return parameters


class JudgeOut(BaseModel):
    name: str
    kind: Literal["offline", "model", "recorded"]
    official: bool
    default: bool = Field(False, description="It scores the requests that name no judge.")
    validated: bool
    validations: list[dict[str, Any]]
    fingerprint: str | None = None
    model: str | None = None
    parameters: dict[str, Any] | None = Field(None, description="For admins only, like base_url.")
    base_url: str | None = None
    price: tuple[float, float] | None = None
    cascade: int | None = None
    prompts: dict[str, str] | None = None


class ValidationIn(BodyOptionsIn, RecordedIn):
    """Cases that each have a `label`. With `verdicts`, these are recorded under `judge` and nothing is run."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "ours", "cases": [EXAMPLE_CASE | {"label": 1}]}]}
    )

    name: Name = "labelled cases"
    cases: list[CaseIn]
    verdicts: list[dict[str, Any]] | None = None


class ValidationOut(BaseModel):
    id: str | None = Field(description="Of the run that judges the cases, if there is one.")
    state: str
    measurement: dict[str, Any] | None = Field(description="As `rose validate --json` gives it, once done.")


class PromotionIn(Strict):
    judge: Label = Field(examples=["ROSE-newmodel-2703"])
    against: Label | None = None
    force: Label | None = Field(None, description="A reason to promote whatever the gate says.")


class PromotionOut(BaseModel):
    judge: str
    promoted: bool
    forced: str | None
    gates: list[dict[str, Any]]


class RollbackIn(Strict):
    reason: Label | None = Field(None, examples=["The provider rerouted the model."])


class HistoryEntry(BaseModel):
    model_config = ConfigDict(extra="allow")

    action: Literal["promote", "rollback"]
    judge: str
    previous: str
    created: Moment
