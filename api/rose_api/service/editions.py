"""The end of an edition: it is ranked once, when all its runs are complete, or it says why it cannot be."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from rose.boards.board import NO_RESULT, Board, BoardQuestion, Marks, board_of_marks
from rose.boards.changes import since
from rose.cases import QuestionId, question_digest
from rose.errors import InputError
from rose.phrases import encodable, listed
from rose.runs.plan import shared_signature, without_rulings
from rose.runs.trouble import trouble_from
from rose.store.locks import lock_out_removal
from rose.store.tables import editions, run_cases, standings
from rose_api.service.boards import FIGURES, UNFINISHED, Boards, Edition, Settings, Standing, named, named_among
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import NotFound
from rose_api.service.marks import marks_of
from rose_api.service.runs import ACTIVE, StoredRun
from rose_api.service.service import Service

LINKED_QUESTIONS = 40  # of those that a system gained or lost, a page names this many
_ranking = threading.RLock()  # so that those who ask meanwhile wait for the result, and do not all work it out
_NO_VERDICT = (
    "The dataset has golds that are missing or do not run",
    "No system is at fault, and a retry would end the same way. Correct or drop those questions in a new version of "
    "the dataset, and re-score on that. Or re-score with a model judge, or with more time if a gold timed out.",
)
_ONLY_RULED = "The judge gave no verdict on some cases that have a ruling", "Retrying asks it again."
_UNLIKE = "The runs were not all scored alike", "Retrying re-scores those that differ."
_CANCELLED = "The edition was cancelled", "Retrying keeps what is done, and pays for nothing twice."


@dataclass(frozen=True)
class FaultyQuestion:
    question_id: QuestionId
    position: int


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why an edition is not complete."""

    cause: str
    mend: str
    systems: list[str]
    details: tuple[str, ...] = ()  # these may quote a question
    questions: list[FaultyQuestion] = field(default_factory=list)  # if the fault is the dataset's
    retryable: bool = True


class _Overtaken(Exception):
    """A run was ruled on or retried while it was being read. Its edition is settled when that ends."""


def settle(service: Service, any_id: str | None = None) -> None:
    """Ranks the editions that are ready, of one board or of all."""
    for edition in Boards(service.store).open(any_id):
        _settle(service, edition)


def settle_after(service: Service, run_id: str) -> None:
    """A worker does this when a run ends, so that no request has to."""
    with suppress(NotFound):  # it has been removed already
        run = service.runs.get(run_id)
        if run.dataset and run.kind == "score" and marks_of(service, run):
            for edition in Boards(service.store).open(run=run_id):
                _settle(service, edition)


def _settle(service: Service, edition: Edition) -> None:
    boards = Boards(service.store)
    if not edition.is_open or _is_waiting(boards.standings(edition)):
        return
    with _ranking:
        if (now := boards.get(edition.id)) is None or not now.is_open or _is_waiting(systems := boards.standings(now)):
            return
        contents, complete = boards.contents(now), [each.unscored == 0 for each in systems]
        board = None if contents.settings else boards.ranking(now)
        if contents.settings and (any if _may_have_gaps(now) else all)(complete):
            try:
                board = _ranked(service, now, contents.settings, systems)
            except _Overtaken:
                return
        if board:
            _seal(service, now, replace(board, warnings=board.warnings + contents.notes))
        elif now.state != "failed":
            with service.store.writing() as connection:
                connection.execute(_unfinished(now.id).values(state="failed"))


def _is_waiting(systems: Sequence[Standing]) -> bool:
    return any(standing.is_active for standing in systems)


def _may_have_gaps(edition: Edition) -> bool:
    """Before editions, a board ranked its complete systems and listed the others. A private re-score is reopened."""
    return edition.author is None and (edition.public or not edition.previous)


def _ranked(service: Service, edition: Edition, settings: Settings, standing: Sequence[Standing]) -> Board | None:
    """None if the runs turn out not to be fit for it."""
    runs = {each.system: service.runs.get(str(each.run)) for each in standing}
    signatures = [run.signature or "" for run in runs.values() if not (run.summary or {}).get("unscored")]
    try:
        signature = shared_signature(
            [each if settings.rulings else without_rulings(each) for each in signatures] or [""]
        )
    except InputError:
        return None
    systems, tags = {}, defaultdict(set)
    for system, run in runs.items():
        if (own := marks_of(service, run)) is None:
            raise _Overtaken
        summary, scores = run.summary or {}, own.scores if settings.rulings else own.judge_scores
        no_result = sum(summary.get("statuses", {}).get(status, 0) for status in NO_RESULT)
        systems[system] = Marks(scores, own.ex, unsure=summary.get("unsure"), no_result=no_result)
        for tag, positions in own.tags.items():
            for position in positions:
                tags[position].add(tag)
    lacking = {system: own.scores.count("-") for system, own in systems.items() if "-" in own.scores}
    if lacking and not _may_have_gaps(edition):
        with service.store.writing() as connection:
            for system, count in lacking.items():
                connection.execute(_standing(edition, system).values(lacking=count))
        return None
    questions = [
        BoardQuestion(case.question_id, question_digest(case), case.difficulty, tags[position])
        for position, case in enumerate(service.datasets.cases(_version(service, edition)))
    ]
    warnings = _warnings(runs)
    if not settings.rulings and any((run.summary or {}).get("ruled") for run in runs.values()):
        warnings.append("The board leaves out rulings, so a score here may differ from its run's.")
    about = {"judge": settings.judge, "signature": signature, "now": settings.now.isoformat()}
    return board_of_marks(systems, questions, **about, warnings=warnings)


def _warnings(runs: Mapping[str, StoredRun]) -> list[str]:
    """Each once, with the systems that have it."""
    systems = defaultdict(list)
    for system, run in runs.items():
        for warning in run.warnings:
            systems[warning.removeprefix("file: ").removeprefix("predictions: ")].append(system)
    return [f"{named_among(names, len(runs), 10)}: {warning}" for warning, names in systems.items()]


def _version(service: Service, edition: Edition) -> DatasetVersion:
    return service.datasets.find(str(edition.dataset), edition.version)


def _unfinished(*ids: str) -> sa.Update:
    return editions.update().where(editions.c.id.in_(ids), UNFINISHED)


def _standing(edition: Edition, system: str) -> sa.Update:
    return standings.update().where(standings.c.edition == edition.id, standings.c.system == encodable(system))


def _seal(service: Service, edition: Edition, board: Board) -> None:
    entries = [replace(entry, scores="") for entry in board.entries]
    summary = asdict(replace(board, question_ids=[], question_digests=[], question_prints=[], entries=entries))
    values = {"state": "done", "ranking": asdict(board), "summary": summary | {"cases": len(board.question_ids)}}
    values["signature"] = board.signature
    if previous := _previous(service, edition):
        values |= _changes(service, previous, edition, board)
    rows = [{"edition": edition.id, "system": encodable(entry.name), "lacking": 0} for entry in entries]
    with service.store.writing() as connection:
        lock_out_removal(connection)
        if connection.execute(_unfinished(edition.id).values(**values, previous=previous and previous.id)).rowcount:
            service.store.insert_new(connection, standings, rows)  # one that was ranked elsewhere has none yet
            for entry in entries:
                figures = {name: entry.rank and getattr(entry, name) for name in FIGURES}
                connection.execute(_standing(edition, entry.name).values(figures))


def _previous(service: Service, edition: Edition) -> Edition | None:
    """The nearest complete edition from which this one comes."""
    boards = Boards(service.store)
    while earlier := boards.get(edition.previous):
        _settle(service, earlier)
        if (edition := boards.get(earlier.id) or earlier).state == "done":
            return edition
    return None


def _changes(service: Service, previous: Edition, edition: Edition, board: Board) -> dict[str, Any]:
    boards, earlier = Boards(service.store), None
    if previous.version and edition.version:
        earlier = service.datasets.paired(_version(service, previous), _version(service, edition)).earlier
    changes = since(boards.ranking(previous), board, earlier)
    moves = [move for move in changes.moves if move.rank and move.rank_before]
    linked = {each for move in moves for each in move.gained[:LINKED_QUESTIONS] + move.lost[:LINKED_QUESTIONS]}
    was = {standing.system: standing.upload for standing in boards.standings(previous)}
    now = dict.fromkeys((entry.name for entry in board.entries), None) | {
        standing.system: standing.upload for standing in boards.standings(edition)
    }
    replaced = [system for system in now if was.get(system, now[system]) != now[system]]
    systems = {"Added": now.keys() - was, "Replaced": replaced, "Withdrew": was.keys() - now}
    gist = [f"{verb} {named(names, 5)}." for verb, names in systems.items() if names]
    return {
        "gist": gist if previous.board == edition.board else None,  # another board's systems may be private
        "changes": {
            "moves": list(map(asdict, moves)),
            "causes": changes.causes + [f"Predictions changed: {listed(replaced, 40)}."] * bool(replaced),
            "positions": [[each, position] for position, each in enumerate(board.question_ids) if each in linked],
        },
    }


def failures(service: Service, edition: Edition, systems: Sequence[Standing]) -> list[Failure]:
    """What stops an edition, as far as is known yet."""
    found = _failures(service, edition, systems)
    if found and (head := Boards(service.store).head(edition.board)).number > edition.number:
        return [replace(each, mend=f"Edition {head.number} has taken its place.", retryable=False) for each in found]
    return found


def _failures(service: Service, edition: Edition, systems: Sequence[Standing]) -> list[Failure]:
    """One run speaks for all that ended as it did."""
    if edition.state == "cancelled":
        return [Failure(cause=_CANCELLED[0], mend=_CANCELLED[1], systems=[])]
    groups: dict[object, list[tuple[str, StoredRun]]] = defaultdict(list)
    for standing in systems if edition.is_open else ():
        if standing.unscored and not standing.is_active:
            run = service.runs.get(str(standing.run))
            summary = run.summary or {}
            trouble = trouble_from(summary.get("statuses", {}), ())
            groups[trouble.status if trouble else bool(summary.get("unscored"))].append((standing.system, run))
    found = []
    for kind, members in groups.items():
        failure = partial(Failure, systems=[system for system, _ in members])
        if trouble := service.runs.trouble(members[0][1]):
            found.append(failure(cause=trouble.cause, mend=trouble.mend, details=trouble.details))
        elif kind:
            questions = _unscored(service, edition, [run.id for _, run in members])
            found.append(failure(cause=_NO_VERDICT[0], mend=_NO_VERDICT[1], questions=questions, retryable=False))
        else:
            found.append(failure(cause=_ONLY_RULED[0], mend=_ONLY_RULED[1]))
    if edition.state == "failed" and not found:
        return [Failure(cause=_UNLIKE[0], mend=_UNLIKE[1], systems=[])]
    return found


def _unscored(service: Service, edition: Edition, run_ids: Sequence[str]) -> list[FaultyQuestion]:
    """Of all the runs, because a prediction that does not run scores 0 whatever its gold."""
    query = sa.select(run_cases.c.position).where(run_cases.c.score.is_(None)).distinct()
    positions = {row.position for row in service.store.rows_among(query, run_cases.c.run_id, run_ids)}
    cases = service.datasets.cases(_version(service, edition))
    return [FaultyQuestion(cases[position].question_id, position) for position in sorted(positions)]


def cancel(service: Service, unwanted: Sequence[Edition]) -> None:
    """Stops the editions and their re-scoring. A run that a system sent goes on."""
    with service.store.writing() as connection:
        connection.execute(_unfinished(*(edition.id for edition in unwanted)).values(state="cancelled"))
    boards = Boards(service.store)
    stop_copies(service, {str(s.run) for edition in unwanted for s in boards.standings(edition) if s.is_active})


def stop_copies(service: Service, run_ids: Iterable[str]) -> None:
    """Cancels those of the runs that only re-score, and that no edition waits for."""
    for run in map(service.runs.get, run_ids):
        if run.copy_of and run.state in ACTIVE and not Boards(service.store).open(run=run.id):
            service.cancel(run)
