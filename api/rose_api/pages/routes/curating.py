"""A version of a dataset as its curators see it: the queue of questions, the audit, and the corrections."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from rose_api.documents import DatasetName
from rose_api.http.access import Curator, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes import audits, questions
from rose_api.http.routes.datasets import Version
from rose_api.http.routes.questions import Words
from rose_api.http.shared import Offset
from rose_api.pages.forms import Fields, judge_choices, paging, read
from rose_api.pages.sessions import go_to, page, show_again
from rose_api.service import curation
from rose_api.service.reviews import Reviews, Show
from rose_api.service.runs import ACTIVE

router = APIRouter(prefix="/datasets/{name}/{version}")
_A_PAGE = 25


@dataclass(frozen=True)
class Place:
    """Where a curator is in the queue. Every form and link carries it, so that nobody loses their place."""

    name: DatasetName
    version: Version
    show: Show | None = None
    words: Words = ""
    db_id: Words = ""
    offset: Offset = 0

    @property
    def path(self) -> str:
        return f"/datasets/{self.name}/{self.version}"

    def query(self, **changed: object) -> str:
        kept = {"show": self.show, "words": self.words, "db_id": self.db_id, "offset": self.offset} | changed
        return urlencode({name: value for name, value in kept.items() if value})

    def card(self, index: int, **more: object) -> str:
        """The address of the queue's card with this index."""
        return f"{self.path}?{self.query(offset=index - index % _A_PAGE, **more)}#finding-{index}"


ThePlace = Annotated[Place, Depends()]


@router.get("")
def queue_page(
    request: Request, _: Curator, place: ThePlace, service: TheService, decided: Offset = 0, was_at: Offset = 0
) -> Response:
    """`decided` is the position, from 1, of the question just decided on, and `was_at` the index that its card had."""
    dataset = service.datasets.find(place.name, place.version)
    reviews, before = Reviews(service.store, dataset), curation.previous_reviews(service, dataset)
    runs, _count = service.runs.page(0, 1, dataset=dataset.name, dataset_version=dataset.version, kind="audit")
    audit, counts = next(iter(runs), None), reviews.counts()
    auditing = bool(audit and audit.state in ACTIVE)
    has_findings = counts.audited or counts.proposed or auditing
    show = place.show or ("flagged" if has_findings and not (place.words or place.db_id) else "all")
    total = reviews.total(show, place.words, place.db_id)
    offset = min(place.offset, max(0, total - 1) // _A_PAGE * _A_PAGE)  # decisions can shorten the list
    kept = {name: value for name in ("words", "db_id") if (value := getattr(place, name))}
    return page(
        request,
        "queue",
        dataset=dataset,
        newest=service.datasets.find(dataset.name).version,
        place=replace(place, show=show, offset=offset),
        counts=counts,
        fates=before.fates() if before else {},
        entries=reviews.page(show, offset, _A_PAGE, place.words, place.db_id),
        paging=paging(place.path, offset, _A_PAGE, total, show=show, **kept),
        decided=reviews.at(decided - 1) if decided else None,
        was_at=was_at,
        audit=audit,
        auditing=auditing,
        trouble=audit and service.runs.trouble(audit),
        db_ids=service.datasets.db_ids(dataset),
        judges=judge_choices(service),
    )


@router.post("/audit")
def audit(place: ThePlace, fields: Fields, key: Curator, service: TheService, run_id: RunId) -> Response:
    audits.create_audit(
        read(audits.AuditIn, fields | {"dataset": f"{place.name}@{place.version}"}), key, service, run_id
    )
    return go_to(place.path)


@router.post("/proposals")
def proposals(request: Request, place: ThePlace, fields: Fields, key: Curator, service: TheService) -> Response:
    form = read(questions.ProposalsUpload, fields)
    return show_again(request, added=questions.upload_proposals(place.name, place.version, form, key, service))


@router.get("/publish")
def corrections_page(
    request: Request,
    name: DatasetName,
    version: Version,
    _: Curator,
    service: TheService,
    show: Literal["corrected", "lapsed"] = "corrected",
    offset: Offset = 0,
    revision: Words = "",
) -> Response:
    """The links to further pages keep the first page's revision, which is what a publish must match."""
    reviews = Reviews(service.store, dataset := service.datasets.find(name, version))
    counts, fates = reviews.counts(), reviews.fates()
    total, revision = fates.get("lapsed", 0) if show == "lapsed" else counts.corrected, revision or counts.revision
    return page(
        request,
        "publish",
        dataset=dataset,
        newest=service.datasets.find(name).version,
        show=show,
        counts=counts,
        fates=fates,
        revision=revision,
        entries=reviews.page(show, offset, _A_PAGE),
        paging=paging(f"/datasets/{name}/{version}/publish", offset, _A_PAGE, total, show=show, revision=revision),
    )


@router.post("/publish")
def publish(name: DatasetName, version: Version, fields: Fields, key: Curator, service: TheService) -> Response:
    published = questions.publish_dataset(name, version, key, service, None, read(questions.PublishIn, fields))
    return go_to(f"/datasets/{name}/{published.version}")
