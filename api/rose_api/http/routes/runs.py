"""Runs: many cases, scored in the background."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, UploadFile
from pydantic import Field
from starlette.responses import StreamingResponse

from rose.errors import InputError
from rose.formats.reading import Reading
from rose.formats.submission import PredictionSource, Submission, read_submission
from rose.formats.text import read_text, without_gzip
from rose.formats.writing import record_of
from rose.runs.result import Status
from rose.store.cache import StoredReplies
from rose_api.documents import (
    SCHEMA,
    Also,
    Columns,
    DatasetReference,
    Exchange,
    Label,
    OptionsIn,
    Page,
    RecordedIn,
    ResultDetail,
    ResultOut,
    RunIn,
    RunOut,
    State,
    UseRulings,
)
from rose_api.http.access import Submitter, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.idempotency import RunId
from rose_api.http.shared import Id, Limit, Offset, blaming, page, result_fields, whole_cases
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import NotFound
from rose_api.service.keys import Key
from rose_api.service.runs import RunCase, StoredRun
from rose_api.service.service import Service, is_hidden_from

router = APIRouter(prefix="/runs", tags=["runs"])
_AGGREGATES = ("cases", "scored", "unscored", "passed", "rose", "ex", "interval", "unsure", "range", "ruled")
_EVENT_SECONDS, _QUIET_SECONDS = 0.25, 10


class RunUpload(OptionsIn, RecordedIn):
    file: UploadFile
    glossary: UploadFile | None = Field(None, description="Business definitions, as text.")  # type: ignore[assignment]
    schema_text: UploadFile | None = Field(None, alias="schema", description=SCHEMA)  # type: ignore[assignment]
    field: Columns = Field(default_factory=list)
    also: Also = Field(default_factory=list)
    rulings: UseRulings = True
    dataset: DatasetReference | None = None
    name: Label = Field("", description="The system's, on leaderboards. By default the file's.")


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
    return shown(service, key, service.submit(key, run, submission.cases, run_id, name=body.name, dataset=dataset))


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
    name = (
        form.name or "".join(filter(str.isprintable, without_gzip(PurePosixPath(form.file.filename or "")).stem))[:200]
    )
    run = service.prepare(key, submission, asked)
    return shown(service, key, service.submit(key, run, submission.cases, run_id, name=name, dataset=dataset))


def _paired(
    service: Service, key: Key, predictions: PredictionSource, reference: str, field: str, reading: Reading
) -> tuple[DatasetVersion, Submission]:
    dataset = service.datasets.named(reference)
    try:
        return dataset, read_submission(predictions, service.datasets.cases(dataset), reading=reading)
    except InputError as error:
        if not is_hidden_from(dataset, key):
            raise
        problem = f"the predictions are unreadable, or do not fit the dataset's {dataset.size:,} questions"
        raise InputError(problem, source=field, record=error.record, mend="The dataset is hidden.") from None


@router.get("")
def list_runs(
    key: Submitter, service: TheService, state: State | None = None, offset: Offset = 0, limit: Limit = 50
) -> Page[RunOut]:
    """The newest first. A submitter sees only its own."""
    runs, total = service.runs.page(offset, limit, state=state, key_id=None if key.acts_as("curator") else key.id)
    return page([shown(service, key, run) for run in runs], offset, total)


@router.get("/{id}")
def get_run(id: Id, key: Submitter, service: TheService) -> RunOut:
    return shown(service, key, service.run_for(key, id))


@router.get("/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def follow_run(id: Id, key: Submitter, service: TheService, request: Request) -> StreamingResponse:
    """Server-sent events, each holding the run: `progress` when it changes, and `end` at last."""
    await asyncio.to_thread(service.run_for, key, id)

    async def events() -> AsyncIterator[str]:
        last, quiet = None, 0.0
        while not request.app.state.stopping.is_set():
            if (await asyncio.to_thread(service.keys.get, key.id)).revoked:
                return
            run = await asyncio.to_thread(get_run, id, key, service)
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
    )
    return page([ResultOut(**_entry_fields(entry)) for entry in entries], offset, total)


@router.get("/{id}/results/{position}")
def get_result(id: Id, position: int, key: Submitter, service: TheService) -> ResultDetail:
    """One result, with all that was sent to the judge and all that it answered."""
    run = service.run_for(key, id, in_detail=True)
    if not 0 <= position < run.cases:
        raise NotFound(f"The run's positions go from 0 to {run.cases - 1}.")
    (entry,), _ = service.runs.entries(run, position=position)
    exchanges = [StoredReplies(service.store).exchange(step.request) for step in entry.result.steps]
    return ResultDetail(**_entry_fields(entry), exchanges=[Exchange(**exchange) for exchange in exchanges])


def _entry_fields(entry: RunCase) -> dict[str, Any]:
    return result_fields(entry.result) | {"position": entry.position, "case": record_of(entry.case)}


def shown(service: Service, key: Key, run: StoredRun) -> RunOut:
    hidden = is_hidden_from(run, key)
    validated = service.registry.standing(service.registry.resolve(run.judge))[0]
    fields = vars(run) | {"aggregates_only": hidden, "validated": validated, "now": run.plan.now}
    fields["trouble"] = service.runs.trouble(run, hidden=hidden)
    if hidden:
        # Even a warning tells: it names the cases whose submitted gold is not the dataset's.
        summary = run.summary and {name: run.summary[name] for name in _AGGREGATES if name in run.summary}
        fields |= {"summary": summary, "warnings": [], "usage": None}
    return RunOut.model_validate(fields)
