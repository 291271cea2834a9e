"""A dataset's questions under review: findings, proposals, trials, decisions and the next version. For curators."""

from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from rose.audit.finding import Finding
from rose.audit.proposal_files import read_proposals
from rose.audit.review import Action, Decision, State, Trial
from rose.formats.writing import record_of
from rose_api.documents import DatasetName, DatasetOut, Page, Strict
from rose_api.http.access import Curator, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.idempotency import RunId
from rose_api.http.routes.datasets import Version
from rose_api.http.shared import Limit, Offset, page
from rose_api.service import curation
from rose_api.service.reviews import Entry, Fate, Reviews, Show

router = APIRouter(prefix="/datasets/{name}/{version}", tags=["audits"])
Text = Annotated[str, Field(max_length=100_000)]
Words = Annotated[str, Query(max_length=500)]


class TrialIn(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question_id": 7, "sql": "SELECT name FROM port"}]})

    question_id: int | str
    sql: Text
    number: int | None = Field(None, ge=1, description="Of the gold that it would replace. With none, it is added.")


class DecisionIn(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question_id": 7, "action": "accept"}]})

    question_id: int | str
    action: Action
    sql: Text | None = Field(
        None, description="For edit, add-gold and accepting a proposed gold. Without it, accept takes the newest fix."
    )
    number: int | None = Field(None, ge=1, description="Of the gold, for edit and remove-gold. By default the first.")
    question: Text | None = Field(None, description="For rewrite, like hint.")
    hint: Text | None = None
    note: Text = ""
    revision: Text | None = Field(None, description="The question's, as you read it. If it has changed, you get 409.")


class ProposalsUpload(Strict):
    file: UploadFile


class PublishIn(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    revision: Text | None = Field(None, description="That of the list of questions. If it has changed, you get 409.")


@dataclass(frozen=True, kw_only=True)
class FindingOut(Finding):
    decisions: list[Decision]
    revision: str


class EarlierDecision(BaseModel):
    version: int
    decision: Decision


class QuestionOut(BaseModel):
    question_id: int | str
    case: dict[str, Any] = Field(description="As this version has it.")
    revised: dict[str, Any] = Field(description="With the decisions applied.")
    state: State
    dropped: bool = Field(description="The next version will not have it. Its state is then corrected.")
    doubts: list[str] = Field(description="Warnings about its new golds, and about a flagged gold that stays.")
    finding: Finding | None
    decisions: list[Decision]
    earlier: list[EarlierDecision] = Field(description="Decisions that were published, or have lapsed.")
    fate: Fate | None = Field(description="What became of its correction in the next version.")
    revision: str


class QuestionsOut(Page[QuestionOut]):
    revision: str = Field(description="Of all the version's corrections.")


@router.get("/findings")
def list_findings(
    name: DatasetName, version: Version, _: Curator, service: TheService, offset: Offset = 0, limit: Limit = 100
) -> Page[FindingOut]:
    """Each audited question's newest finding and its decisions, the likeliest wrong gold first."""
    reviews = Reviews(service.store, service.datasets.find(name, version))
    return page(list(map(_finding_out, reviews.page("audited", offset, limit))), offset, reviews.total("audited"))


def _finding_out(entry: Entry) -> FindingOut:
    finding = {field.name: getattr(entry.review.finding, field.name) for field in fields(Finding)}
    return FindingOut(**finding, decisions=list(entry.review.decisions), revision=entry.revision)


@router.get("/questions")
def list_questions(
    name: DatasetName,
    version: Version,
    _: Curator,
    service: TheService,
    show: Show = "all",
    words: Words = "",
    db_id: Words = "",
    offset: Offset = 0,
    limit: Limit = 100,
) -> QuestionsOut:
    """Search the questions, audited or not. `show=corrected` is what publishing would change."""
    reviews = Reviews(service.store, service.datasets.find(name, version))
    revision = reviews.counts().revision  # read first, so that it is never newer than the list
    items = list(map(_question_out, reviews.page(show, offset, limit, words, db_id)))
    return QuestionsOut(**dict(page(items, offset, reviews.total(show, words, db_id))), revision=revision)


def _question_out(entry: Entry) -> QuestionOut:
    review = entry.review
    return QuestionOut(
        question_id=review.case.question_id,
        case=record_of(review.case),
        revised=record_of(review.revised),
        state=review.state,
        dropped=review.is_dropped,
        doubts=review.doubts,
        finding=review.finding if review.finding.audited or review.finding.proposal else None,
        decisions=list(review.decisions),
        earlier=[EarlierDecision(version=version, decision=decision) for version, decision in entry.earlier],
        fate=entry.fate,
        revision=entry.revision,
    )


@router.post("/proposals")
def upload_proposals(
    name: DatasetName,
    version: Version,
    form: Annotated[ProposalsUpload, Form(media_type="multipart/form-data")],
    _: Curator,
    service: TheService,
) -> curation.ProposalsAdded:
    """Queue the proposed golds in a file of `rose solve --out`. Each waits for a curator's decision."""
    dataset = service.datasets.find(name, version)
    with uploaded_files(service.settings.request_bytes) as saved:
        offers = read_proposals(saved.path("file", form.file))
    return curation.add_proposals(service, dataset, offers)


@router.post("/trials")
def try_query(name: DatasetName, version: Version, body: TrialIn, _: Curator, service: TheService) -> Trial:
    """Run a query as a question's gold, and save nothing. One that fails gives 422."""
    return curation.try_query(service, service.datasets.find(name, version), body.question_id, body.sql, body.number)


@router.post("/decisions", status_code=201)
def create_decision(
    name: DatasetName, version: Version, body: DecisionIn, key: Curator, service: TheService
) -> Decision:
    """Decide on a question. A new gold must run. `undo` takes back the last decision, and `dismiss` all of them."""
    decision = Decision(**body.model_dump(exclude={"question_id", "revision"}), author=key.name)
    dataset = service.datasets.find(name, version)
    return curation.record_decision(service, dataset, body.question_id, decision, body.revision)


@router.post("/publish", status_code=201)
def publish_dataset(
    name: DatasetName, version: Version, key: Curator, service: TheService, _: RunId, body: PublishIn | None = None
) -> DatasetOut:
    """Make the next version, with the decisions applied."""
    dataset = service.datasets.find(name, version)
    return DatasetOut(**asdict(curation.publish(service, key, dataset, body.revision if body else None)))
