"""Datasets: their versions, what changed between them, and their files."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Path, Query, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import Response

from rose.formats.layout import Layout
from rose.formats.records import Content, ItemList, read_content
from rose.formats.submission import read_dataset
from rose.formats.writing import dataset_json, gold_lines, record_of
from rose.runs.run import check_cases
from rose_api.documents import Columns, DatasetChange, DatasetName, DatasetOut, Items, Page, Strict
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.shared import Limit, Offset, page
from rose_api.service import curation
from rose_api.service.datasets import Change
from rose_api.service.errors import Forbidden, NotFound
from rose_api.service.service import is_hidden_from

router = APIRouter(prefix="/datasets", tags=["data"])
Version = Annotated[int, Path(ge=1, le=10**9)]
Since = Annotated[int | None, Query(ge=1, le=10**9, description="Another version. By default the one before.")]
Format = Literal["uploaded", "bird", "spider", "gold"]
_MEDIA = {"json": "application/json", "jsonl": "application/x-ndjson", "csv": "text/csv", "sql": "text/plain"}
_FILES = {
    media: {"schema": {"type": ["object", "array"] if kind == "json" else "string"}} for kind, media in _MEDIA.items()
}


class DatasetUpload(Strict):
    name: DatasetName
    file: UploadFile
    gold: UploadFile | None = None
    hidden: bool | None = None
    field: Columns = Field(default_factory=list)


class DatasetAdded(DatasetOut):
    changes: dict[Change, int] | None = Field(description="Numbers of questions, since the version before.")


class ChangeOut(BaseModel):
    change: Change
    before: dict[str, Any] | None
    after: dict[str, Any] | None


@router.get("")
def list_datasets(_: Submitter, service: TheService) -> Items[DatasetOut]:
    """Every version of every dataset."""
    return Items(items=[DatasetOut(**asdict(dataset)) for dataset in service.datasets.all()])


@router.post("", status_code=201)
def upload_dataset(
    form: Annotated[DatasetUpload, Form(media_type="multipart/form-data")], key: Curator, service: TheService
) -> DatasetAdded:
    """Add the next version of a dataset, from a file of questions and perhaps one of gold lines."""
    reading, datasets = service.reading(dict(form)), service.datasets
    with uploaded_files(service.settings.request_bytes) as saved:
        source = saved.content("file", form.file, reading.columns.values())
        read = read_dataset(source, gold=saved.path("gold", form.gold) if form.gold else None, reading=reading)
        check_cases(read.cases, service.settings.limits.run_cases)
        content = source if isinstance(source, Content) else read_content(source, reading.columns.values())
    assert isinstance(content, ItemList)  # nothing else can be read as a dataset
    layout = Layout.of(content, reading.columns, gold_file=bool(form.gold))
    dataset = datasets.publish(form.name, read.cases, read.others, key.name, form.hidden, layout=layout)
    warnings = saved.reworded(read.warnings) + service.rulings.in_force(dataset.name, read.cases)[1]
    warnings += curation.upload_warnings(service, dataset)
    datasets.keep_warnings(dataset, warnings)
    changes = None
    if dataset.version > 1:
        changes = datasets.changes(datasets.find(dataset.name, dataset.version - 1), dataset)
    return DatasetAdded(**asdict(dataset), warnings=warnings, changes=changes)


@router.patch("/{name}")
def change_dataset(name: DatasetName, change: DatasetChange, _: Curator, service: TheService) -> DatasetOut:
    """Hide or show every version, for runs past and future."""
    return DatasetOut(**asdict(service.datasets.hide(name, change.hidden)))


@router.get("/{name}/{version}/cases")
def list_dataset_cases(
    name: DatasetName, version: Version, key: Submitter, service: TheService, offset: Offset = 0, limit: Limit = 100
) -> Page[dict[str, Any]]:
    dataset = service.datasets.find(name, version)
    if is_hidden_from(dataset, key):
        raise Forbidden("The dataset is hidden.")
    questions, total = service.datasets.page(dataset, offset, limit)
    return page([record_of(question.case) for question in questions], offset, total)


@router.get("/{name}/{version}/changes")
def list_dataset_changes(
    name: DatasetName,
    version: Version,
    _: Curator,
    service: TheService,
    since: Since = None,
    change: Change | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[ChangeOut]:
    """The questions that another version does not have as they are here, and those that only it has."""
    new = service.datasets.find(name, version)
    if not (since := since or version - 1):
        raise NotFound("This is the first version, so there is none before it.")
    old = service.datasets.find(name, since)
    counts = service.datasets.changes(old, new)
    items = [
        ChangeOut(change=kind, before=record_of(was.case) if was else None, after=record_of(now.case) if now else None)
        for kind, was, now in service.datasets.changed(old, new, offset, limit, change)
    ]
    return page(items, offset, counts[change] if change else sum(counts.values()) - counts["same"])


@router.get("/{name}/{version}/export", responses={200: {"content": _FILES}})
def export_dataset(
    name: DatasetName, version: Version, _: Curator, service: TheService, format: Format | None = None
) -> Response:
    """The file as it was `uploaded`, its `gold` lines, or a dev.json. By default that is Spider's if the upload was."""
    dataset = service.datasets.find(name, version)
    cases, others = service.datasets.cases(dataset), service.datasets.others(dataset)
    layout = service.datasets.layout(dataset) or Layout.guessed(cases, others)
    if format == "gold":
        text, kind, ending = gold_lines(cases), "sql", "-gold.sql"
    elif format == "uploaded":
        text, kind, ending = layout.text(map(record_of, cases), others), layout.file.kind, f".{layout.file.suffix}"
    else:
        text, kind, ending = dataset_json(cases, format or layout.benchmark, others), "json", ".json"
    headers = {"Content-Disposition": f'attachment; filename="{name}-{version}{ending}"'}
    return Response(text, media_type=_MEDIA[kind], headers=headers)
