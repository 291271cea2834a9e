"""What a curator may ask of the service."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import sqlalchemy as sa

from rose.analysis.side import side_of
from rose.audit.auditor import plan_audit
from rose.audit.finding import Finding
from rose.audit.proposal_files import Offer, paired
from rose.audit.proposals import needs_gold, write_proposals
from rose.audit.review import Decision, Review, SideOf, Trial, checked, next_edition, pass_clock_on, tried
from rose.cases import Case, QuestionId
from rose.errors import InputError
from rose.execution.database import Database, DatabaseUnavailable
from rose.formats.submission import Submission
from rose.phrases import counted, listed
from rose.store.cache import first_seen
from rose.store.locks import still_there
from rose.store.tables import dataset_decisions, dataset_versions, datasets
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.reviews import Entry, Reviews
from rose_api.service.runs import StoredRun
from rose_api.service.service import Service

_TRIAL_ROWS = 50


@dataclass(frozen=True)
class ProposalsAdded:
    kept: list[QuestionId]
    unpaired: list[QuestionId]  # as the file has them
    needless: list[QuestionId]  # these have a gold by now, or need none
    warnings: list[str]


def start_audit(
    service: Service, key: Key, dataset: DatasetVersion, asked: Mapping[str, Any], run_id: str | None
) -> StoredRun:
    cases = service.datasets.cases(dataset)
    run = service.prepare(key, Submission(cases, []), asked, "audit")
    run = plan_audit(run, asked["threshold"], service.runs.by_system(dataset.name))
    return service.submit(key, run, cases, run_id, name=f"Audit of {dataset.name}@{dataset.version}", dataset=dataset)


def add_proposals(service: Service, dataset: DatasetVersion, offers: Sequence[Offer]) -> ProposalsAdded:
    """Nothing is run here. A query runs when a curator tries or accepts it."""
    cases, made = service.datasets.cases(dataset), Reviews(service.store, dataset).decisions()
    proposals, unpaired = paired(offers, cases)
    reviews = {at: Review(cases[at], Finding.blank(cases[at]), made.get(at, [])) for at in sorted(proposals)}
    wanted = {at: review for at, review in reviews.items() if needs_gold(review.revised) and not review.is_dropped}
    with service.store.writing() as connection:
        _lock_newest(connection, dataset)
        asked, answers = [cases[at] for at in wanted], [proposals[at] for at in wanted]
        write_proposals(service.store, connection, dataset.name, asked, answers)
    needless = [cases[at].question_id for at in reviews if at not in wanted]
    dismissed = [review.case.question_id for review in wanted.values() if review.state == "dismissed"]
    told = {
        "These were left out, as no single question here has their database, wording, hint and context": unpaired,
        "These were left out, as they have a gold by now or need none": needless,
        "These have their new proposal, and stay dismissed": dismissed,
    }
    warnings = [f"{text}: question_id {listed(ids)}." for text, ids in told.items() if ids]
    return ProposalsAdded([case.question_id for case in asked], unpaired, needless, warnings)


def try_query(
    service: Service, dataset: DatasetVersion, question_id: QuestionId, sql: str, number: int | None
) -> Trial:
    review = _entry(Reviews(service.store, dataset), question_id).review
    return tried(review, sql, number, _side_of(service, dataset, review.case), _TRIAL_ROWS)


def record_decision(
    service: Service, dataset: DatasetVersion, question_id: QuestionId, asked: Decision, revision: str | None
) -> Decision:
    """With a `revision`, the question must be as it was when the curator read it.

    What is returned also warns of a flagged gold that stays. That is not stored, since a later decision may mend it.
    """
    reviews = Reviews(service.store, dataset)
    _check_newest(dataset, service.datasets.find(dataset.name).version)
    entry = _entry(reviews, question_id)
    if revision not in (None, entry.revision):
        raise _overtaken(entry)
    decision = checked(entry.review, asked, _side_of(service, dataset, entry.review.case))
    if decision is None:
        return entry.review.standing[-1]
    review, question = entry.review.after(decision), entry.question
    row = {"dataset": dataset.name, "version": dataset.version, "identity": question.identity}
    row |= {"question": question.digest, "state": review.state, "doubted": bool(review.doubts)}
    with service.store.writing() as connection:
        _lock_newest(connection, dataset)
        if reviews.revision_of(connection, question) == entry.revision:  # the query may have run for a while
            connection.execute(dataset_decisions.insert().values(**row, decision=asdict(decision)))
            left = review.doubts_left if decision.action not in ("undo", "note") else []
            return replace(decision, doubts=(*decision.doubts, *left))
    raise _overtaken(_entry(reviews, question_id))


def publish(service: Service, key: Key, dataset: DatasetVersion, revision: str | None) -> DatasetVersion:
    """With a `revision`, the corrections must be those that the curator previewed."""
    _check_newest(dataset, service.datasets.find(dataset.name).version)
    reviews = Reviews(service.store, dataset)
    present = reviews.counts().revision
    changed = Conflict("The corrections have changed since you read them. Check them as they are now, then publish.")
    if revision not in (None, present):
        raise changed
    corrections = reviews.page("corrected", 0, None)
    if not corrections:
        raise Conflict("No decision changes this version.")
    cases, identities = service.datasets.cases(dataset), service.datasets.identities(dataset)
    decided = {entry.question.position: entry.review for entry in corrections}
    kept, revised, others = next_edition(cases, service.datasets.others(dataset), decided)
    pass_clock_on(service.store, cases, revised)
    made, marked = dataset_decisions.c, list[int]()
    theirs = made.identity == sa.bindparam("of"), made.question == sa.bindparam("text"), made.published.is_(None)

    def mark_published(connection: sa.Connection, number: int) -> None:
        """The dataset is locked by now, so what is checked here stays true."""
        _check_newest(dataset, number - 1)
        if reviews.counts(connection).revision != present:
            raise changed
        connection.execute(
            dataset_decisions.update().where(made.dataset == dataset.name, *theirs).values(published=number),
            [{"of": entry.question.identity, "text": entry.question.digest} for entry in corrections],
        )
        marked.append(number)

    added = service.datasets.publish(
        dataset.name, revised, others, key.name, identities=[identities[at] for at in kept], also=mark_published
    )
    if not marked:  # a colleague has just published the same
        _check_newest(dataset, added.version)
    return added


def previous_reviews(service: Service, dataset: DatasetVersion) -> Reviews | None:
    if dataset.version == 1:
        return None
    return Reviews(service.store, service.datasets.find(dataset.name, dataset.version - 1))


def upload_warnings(service: Service, dataset: DatasetVersion) -> list[str]:
    """What the curator may not have meant by uploading this version."""
    warnings = []
    if reverted := Reviews(service.store, dataset).reverted():
        undone = counted(len(reverted), "published correction")
        warnings.append(f"This version undoes {undone}: question_id {listed(reverted)}.")
    alike = service.datasets.first_alike(dataset)
    if alike < dataset.version and service.datasets.find(dataset.name, dataset.version - 1).digest != dataset.digest:
        warnings.append(f"This version has the same questions and golds as version {alike}.")
    known = {each["db_id"] for each in service.databases.listing()}
    if absent := [db_id for db_id in service.datasets.db_ids(dataset) if db_id not in known]:
        problem = f"The service has no database {listed(absent)}, so no query can run on it"
        warnings.append(f"{problem}. Check the spelling of db_id, or add the database.")
    return warnings + _lapse_warnings(service, dataset)


def _lapse_warnings(service: Service, dataset: DatasetVersion) -> list[str]:
    """Tells of the unpublished corrections that did not follow their questions into an uploaded version."""
    before = previous_reviews(service, dataset)
    if not before or not (count := before.fates().get("lapsed")):
        return []
    ids = listed(entry.review.case.question_id for entry in before.page("lapsed", 0, 10)) + ", ..." * (count > 10)
    lapsed = f"{counted(count, 'unpublished correction')} to version {before.dataset.version} lapsed"
    return [f"{lapsed}, because this version changes or drops the question: question_id {ids}."]


def _entry(reviews: Reviews, question_id: QuestionId) -> Entry:
    if entry := reviews.with_id(question_id):
        return entry
    raise InputError("the dataset has no such question", source="question_id")


def _side_of(service: Service, dataset: DatasetVersion, case: Case) -> SideOf:
    """Runs queries under the limits and the clock of any run on the dataset."""

    @cache
    def database() -> Database:
        opened = service.databases.pin([case.db_id])[0][case.db_id]
        if isinstance(opened, DatabaseUnavailable):
            raise Conflict(str(opened))
        return opened

    now = case.now or first_seen(service.store, dataset.digest)
    return lambda answer: side_of(answer, case, database(), service.settings.limits, now)


def _overtaken(entry: Entry) -> Conflict:
    who = entry.review.decisions[-1].author if entry.review.decisions else "Someone"
    return Conflict(
        f"{who} decided on this question after you read it, so nothing was saved. Check it, then try again."
    )


def _lock_newest(connection: sa.Connection, dataset: DatasetVersion) -> None:
    """Holds off other decisions and new versions until the transaction ends."""
    if not still_there(connection, datasets, name=dataset.name):
        raise NotFound(f"There is no dataset {dataset.name}.")
    connection.execute(datasets.select().filter_by(name=dataset.name).with_for_update())
    newest = sa.select(sa.func.max(dataset_versions.c.version)).filter_by(name=dataset.name)
    _check_newest(dataset, connection.execute(newest).scalar_one())


def _check_newest(dataset: DatasetVersion, newest: int) -> None:
    if newest != dataset.version:
        raise Conflict(f"Nothing was saved, because version {newest} has replaced this one.")
