"""Databases and datasets."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, UploadFile
from pydantic import Field

from rose.formats.submission import read_dataset
from rose.formats.writing import record_of
from rose.runs.run import check_cases
from rose_api.documents import Columns, DatabaseOut, DatasetChange, DatasetName, DatasetOut, Items, Label, Page, Strict
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.shared import Limit, Offset, page
from rose_api.service.errors import Forbidden
from rose_api.service.service import is_hidden_from

router = APIRouter(tags=["data"])
Version = Annotated[int, Path(ge=1, le=10**9)]


class DatabaseUpload(Strict):
    file: UploadFile
    db_id: Label | None = None


class DatasetUpload(Strict):
    name: DatasetName
    file: UploadFile
    gold: UploadFile | None = None
    hidden: bool | None = None
    field: Columns = Field(default_factory=list)


@router.get("/databases")
def list_databases(_: Submitter, service: TheService) -> Items[DatabaseOut]:
    return Items(items=[DatabaseOut(**entry) for entry in service.databases.listing()])


@router.post("/databases", status_code=201)
def upload_databases(
    form: Annotated[DatabaseUpload, Form(media_type="multipart/form-data")], _: Curator, service: TheService
) -> Items[DatabaseOut]:
    """A SQLite file, named by `db_id` or its own name, or a ZIP archive of folders as BIRD and Spider lay them out."""
    added = service.databases.add(form.file.file, form.file.filename or "", form.db_id, service.settings.unpacked_bytes)
    return Items(items=[DatabaseOut(**entry) for entry in added])


@router.get("/datasets")
def list_datasets(_: Submitter, service: TheService) -> Items[DatasetOut]:
    """Every version of every dataset."""
    return Items(items=[DatasetOut(**asdict(dataset)) for dataset in service.datasets.all()])


@router.post("/datasets", status_code=201)
def upload_dataset(
    form: Annotated[DatasetUpload, Form(media_type="multipart/form-data")], key: Curator, service: TheService
) -> DatasetOut:
    """Add the next version of a dataset, from a file of questions and perhaps one of gold lines."""
    reading = service.reading(dict(form))
    with uploaded_files(service.settings.request_bytes) as saved:
        content = saved.content("file", form.file, reading.columns.values())
        read = read_dataset(content, gold=saved.path("gold", form.gold) if form.gold else None, reading=reading)
        check_cases(read.cases, service.settings.limits.run_cases)
    dataset = service.datasets.publish(form.name, read.cases, read.others, key.name, form.hidden)
    return DatasetOut(**asdict(dataset), warnings=saved.reworded(read.warnings))


@router.patch("/datasets/{name}")
def change_dataset(name: DatasetName, change: DatasetChange, _: Curator, service: TheService) -> DatasetOut:
    """Hide or show every version, for runs past and future."""
    return DatasetOut(**asdict(service.datasets.hide(name, change.hidden)))


@router.get("/datasets/{name}/{version}/cases")
def list_dataset_cases(
    name: DatasetName, version: Version, key: Submitter, service: TheService, offset: Offset = 0, limit: Limit = 100
) -> Page[dict[str, Any]]:
    dataset = service.datasets.find(name, version)
    if is_hidden_from(dataset, key):
        raise Forbidden("The dataset is hidden.")
    questions, total = service.datasets.page(dataset, offset, limit)
    return page([record_of(question.case) for question in questions], offset, total)
