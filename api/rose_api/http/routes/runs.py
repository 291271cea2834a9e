"""Runs: many cases, scored in the background."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, UploadFile
from pydantic import Field
from starlette.responses import StreamingResponse

from rose.cases import Case
from rose.errors import InputError
from rose.formats.mismatches import OUT_OF_STEP
from rose.formats.reading import Reading
from rose.formats.submission import PredictionSource, Submission, read_submission
from rose.formats.text import read_text, without_gzip
from rose.formats.writing import record_of
from rose.phrases import trimmed
from rose.runs.result import Status
from rose.store.cache import StoredReplies
from rose_api.documents import (
    SCHEMA,
    Also,
    Columns,
    DatasetName,
    DatasetReference,
    Exchange,
    Label,
    Name,
    OptionsIn,
    Page,
    RecordedIn,
    ResultDetail,
    ResultOut,
    RowsOut,
    RunIn,
    RunOut,
    State,
    UseRulings,
)
from rose_api.http.access import Submitter, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.downloads import as_csv, as_json
from rose_api.http.idempotency import RunId
from rose_api.http.shared import Id, Limit, Offset, blaming, page, result_fields, whole_cases
from rose_api.service import browsing
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.rerunning import whole_results
from rose_api.service.runs import RunCase, StoredRun, warnings_told
from rose_api.service.service import Service, is_hidden_from
from rose_api.service.views import VIEWS

router = APIRouter(prefix="/runs", tags=["runs"])
_AGGREGATES = ("cases", "scored", "unscored", "passed", "rose", "ex", "interval", "unsure", "range", "ruled")
_EVENT_SECONDS, _QUIET_SECONDS = 0.25, 10
_FILES = {"application/json": {"schema": {"type": "object"}}, "text/csv": {"schema": {"type": "string"}}}
ViewName = Annotated[str, Field(pattern=f"^({'|'.join(VIEWS)})$", description=f"One of {', '.join(VIEWS)}.")]
Words = Annotated[Label | None, Query(description="An id, or words of the question, its hint or its database.")]
GoldNumber = Annotated[int | None, Query(ge=1, description="From 1. By default the nearest to the prediction.")]


class RunUpload(OptionsIn, RecordedIn):
    file: UploadFile
    glossary: UploadFile | None = Field(None, description="Business definitions, as text.")  # type: ignore[assignment]
    schema_text: UploadFile | None = Field(None, alias="schema", description=SCHEMA)  # type: ignore[assignment]
    field: Columns = Field(default_factory=list)
    also: Also = Field(default_factory=list)
    rulings: UseRulings = True
    dataset: DatasetReference | None = None
    name: Name = Field("", description="The system's, on leaderboards. By default the file's.")


@router.post("", status_code=202)
def create_run(body: RunIn, key: Submitter, service: TheService, run_id: RunId) -> RunOut:
    """Start a run. Once accepted, it is finished even if the service is killed."""
    given = {name for name in ("cases", "dataset", "questions", "predictions") if getattr(body, name) is not None}
    if given not in ({"cases"}, {"dataset", "predictions"}, {"questions", "predictions"}):
        raise InputError("give cases, or predictions with either a dataset or questions", source="cases")
    dataset, reading = None, service.reading(dict(body))
    if body.dataset:
        dataset, submission = _paired(service, key, body.predictions or [], body.dataset, "predictions", reading)
    elif body.questions is not None:
        with blaming("questions", "dataset"):
            submission = read_submission(
                body.predictions or [], [case.record() for case in body.questions], reading=reading
            )
    else:
        submission = whole_cases(body.cases or [], reading)
    run = service.prepare(key, submission, dict(body))
    about = {"name": body.name, "dataset": dataset, "by_id": submission.by_id}
    return shown(service, key, service.submit(key, run, submission.cases, run_id, **about))


@router.post("/upload", status_code=202)
def upload_run(
    form: Annotated[RunUpload, Form(media_type="multipart/form-data")],
    key: Submitter,
    service: TheService,
    run_id: RunId,
) -> RunOut:
    """Start a run from a file in any format that `rose score` reads: predictions for a dataset, or whole cases."""
    with uploaded_files(service.settings.request_bytes) as saved:
        asked = dict(form) | {
            "glossary": form.glossary and read_text(saved.path("glossary", form.glossary)),
            "schema_text": form.schema_text and read_text(saved.path("schema", form.schema_text)),
        }
        reading = service.reading(asked)
        content = saved.content("file", form.file, reading.columns.values())
        if form.dataset:
            dataset, read = _paired(service, key, content, form.dataset, "file", reading)
        else:
            dataset, read = None, read_submission(content, reading=reading)
        submission = replace(read, warnings=saved.reworded(read.warnings))
    stem = without_gzip(PurePosixPath(form.file.filename or "")).stem
    name = form.name or trimmed("".join(filter(str.isprintable, stem))[:200])
    run = service.prepare(key, submission, asked)
    about = {"name": name, "dataset": dataset, "by_id": submission.by_id}
    return shown(service, key, service.submit(key, run, submission.cases, run_id, **about))


def _paired(
    service: Service, key: Key, predictions: PredictionSource, reference: str, field: str, reading: Reading
) -> tuple[DatasetVersion, Submission]:
    dataset = service.datasets.named(reference)
    try:
        submission = read_submission(predictions, service.datasets.cases(dataset), reading=reading)
    except InputError as error:
        if is_hidden_from(dataset, key) and _refusal_in_the_dark(predictions, dataset.size, reading) != str(error):
            problem = f"this does not fit the dataset's {dataset.size:,} questions"
            mend = "An id or a database may be wrong, or an id be given twice. The dataset is hidden."
            error = InputError(problem, source=field, record=error.record, mend=mend)
        whole = "The file holds whole cases. To score those, choose no dataset."
        mends = [error.mend, whole if field == "file" and _are_whole_cases(predictions, reading) else None]
        mend = service.datasets.fitting(dataset, predictions, reading) or " ".join(filter(None, mends))
        raise InputError(error.problem, source=error.source, record=error.record, mend=mend) from None
    is_astray = any(OUT_OF_STEP in warning for warning in submission.warnings)
    if is_astray and (mend := service.datasets.fitting(dataset, predictions, reading)):
        raise InputError(OUT_OF_STEP, source=field, mend=mend)
    return dataset, submission


def _are_whole_cases(predictions: PredictionSource, reading: Reading) -> bool:
    """Whether they bring their own questions and golds, even if they name no database."""
    try:
        cases = read_submission(predictions, reading=replace(reading, databases=lambda: ["any"])).cases
    except InputError:
        return False
    return any(case.golds for case in cases)


def _refusal_in_the_dark(predictions: PredictionSource, size: int, reading: Reading) -> str | None:
    """What would be said against the predictions whatever the questions were, which gives none of them away."""
    blanks = [Case(question_id=f"?{n}", db_id="?", question="?") for n in range(size)]
    try:
        read_submission(predictions, blanks, reading=reading)
    except InputError as error:
        return str(error)
    return None


@router.get("")
def list_runs(
    key: Submitter,
    service: TheService,
    state: State | None = None,
    dataset: DatasetName | None = None,
    system: Annotated[Label | None, Query(description="A part of the run's name.")] = None,
    copies: Annotated[bool, Query(description="Whether to list the runs that re-scoring a board made.")] = True,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Page[RunOut]:
    """The newest first. A submitter sees only its own."""
    wanted = {"state": state, "dataset": dataset, "key_id": None if key.acts_as("curator") else key.id}
    runs, total = service.runs.page(offset, limit, system=system, copies=copies, **wanted)
    return page([shown(service, key, run) for run in runs], offset, total)


@router.get("/{id}")
def get_run(id: Id, key: Submitter, service: TheService) -> RunOut:
    run = service.run_for(key, id)
    out = shown(service, key, run)
    if run.summary and run.kind == "score":
        out.flaws = browsing.flaws(service.store, run, hidden=out.aggregates_only)
    return out


@router.get("/{id}/report", response_class=StreamingResponse, responses={200: {"content": _FILES}})
def download_run(
    id: Id, key: Submitter, service: TheService, format: Literal["json", "csv"] = "json"
) -> StreamingResponse:
    """What `rose score --json` gives, or a row for each case. Of a hidden dataset, a submitter gets the aggregates."""
    run = service.run_for(key, id)
    if run.kind != "score":
        raise Conflict("Only a run that scores predictions has a report.")
    if run.summary is None:
        raise Conflict("The run is still in progress.")
    write, media_type = (as_json, "application/json") if format == "json" else (as_csv, "text/csv")
    parts = (part.encode(errors="replace") for part in write(service.runs, run, shown(service, key, run)))
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", f"{run.name}-{run.id[:8]}").lstrip(".-")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(parts, media_type=media_type, headers=headers)


@router.get("/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def follow_run(id: Id, key: Submitter, service: TheService, request: Request) -> StreamingResponse:
    """Server-sent events, each holding the run: `progress` when it changes, and `end` at last."""
    await asyncio.to_thread(service.run_for, key, id)

    async def events() -> AsyncIterator[str]:
        last, quiet = None, 0.0
        while not request.app.state.stopping.is_set():
            if (await asyncio.to_thread(service.keys.get, key.id)).revoked:
                return
            try:
                run = await asyncio.to_thread(get_run, id, key, service)
            except NotFound:  # it has been removed
                return
            if run != last or quiet > _QUIET_SECONDS:  # proxies drop a silent stream
                yield f"event: {'end' if run.summary else 'progress'}\ndata: {run.model_dump_json()}\n\n"
                last, quiet = run, 0.0
            if run.summary:
                return
            await asyncio.sleep(_EVENT_SECONDS)
            quiet += _EVENT_SECONDS

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), media_type="text/event-stream", headers=headers)


@router.post("/{id}/cancel")
def cancel_run(id: Id, key: Submitter, service: TheService) -> RunOut:
    """Stop a run. Its finished cases keep their results, and the others are unscored."""
    return shown(service, key, service.cancel(service.run_for(key, id, to_change=True)))


@router.post("/{id}/retry", status_code=202)
def retry_run(id: Id, key: Submitter, service: TheService) -> RunOut:
    """Score the unscored cases of a run that has ended."""
    return shown(service, key, service.retry(service.run_for(key, id, to_change=True)))


@router.get("/{id}/results")
def list_results(
    id: Id,
    key: Submitter,
    service: TheService,
    score: Annotated[int | None, Query(ge=0, le=1)] = None,
    scored: bool | None = None,
    sure: bool | None = None,
    disagree: Annotated[bool | None, Query(description="Whether ROSE and EX differ.")] = None,
    status: Status | None = None,
    tag: Label | None = None,
    db_id: Label | None = None,
    view: ViewName | None = None,
    words: Words = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[ResultOut]:
    """In the order of the cases."""
    run = service.run_for(key, id, in_detail=True)
    entries, total = service.runs.entries(
        run,
        offset,
        limit,
        score=score,
        scored=scored,
        sure=sure,
        disagree=disagree,
        status=status,
        tag=tag,
        db_id=db_id,
        view=view,
        words=words,
    )
    return page([ResultOut(**_entry_fields(entry)) for entry in entries], offset, total)


@router.get("/{id}/counts")
def count_results(
    id: Id, key: Submitter, service: TheService, db_id: Label | None = None, words: Words = None
) -> dict[str, int]:
    """How many results each `view` holds."""
    return browsing.counts(service.store, service.run_for(key, id, in_detail=True), db_id=db_id, words=words)


@router.get("/{id}/results/{position}")
def get_result(id: Id, position: int, key: Submitter, service: TheService) -> ResultDetail:
    """One result, with all that was sent to the judge and all that it answered."""
    _, entry = find_case(service, key, id, position)
    exchanges = [StoredReplies(service.store).exchange(step.request) for step in entry.result.steps]
    return ResultDetail(**_entry_fields(entry), exchanges=[Exchange(**exchange) for exchange in exchanges])


@router.get("/{id}/results/{position}/rows")
def get_rows(
    id: Id,
    position: int,
    key: Submitter,
    service: TheService,
    gold: GoldNumber = None,
    differing: Annotated[bool, Query(description="Whether to leave out the rows that agree.")] = False,
    offset: Offset = 0,
    limit: Limit = 100,
) -> RowsOut:
    """A stretch of both whole results, with the differences marked. This runs the queries again, as the run did."""
    run, entry = find_case(service, key, id, position)
    return whole_results(service, run, entry, slice(offset, offset + limit), gold=gold, differing=differing)


def find_case(service: Service, key: Key, run_id: str, position: int) -> tuple[StoredRun, RunCase]:
    run = service.run_for(key, run_id, in_detail=True)
    if not 0 <= position < run.cases:
        raise NotFound(f"The run's positions go from 0 to {run.cases - 1}.")
    return run, service.runs.entries(run, position=position)[0][0]


def _entry_fields(entry: RunCase) -> dict[str, Any]:
    return result_fields(entry.result) | {"position": entry.position, "case": record_of(entry.case)}


def shown(service: Service, key: Key, run: StoredRun) -> RunOut:
    hidden = is_hidden_from(run, key)
    validated = service.registry.standing(service.registry.resolve(run.judge))[0]
    fields = vars(run) | {"aggregates_only": hidden, "validated": validated, "now": run.plan.now}
    fields["trouble"] = service.runs.trouble(run, hidden=hidden)
    fields["warnings"] = warnings_told(run.warnings, hidden=hidden)
    if hidden:
        summary = run.summary and {name: run.summary[name] for name in _AGGREGATES if name in run.summary}
        fields |= {"summary": summary, "usage": None}
    return RunOut.model_validate(fields)
