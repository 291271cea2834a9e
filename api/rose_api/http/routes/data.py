"""Databases."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from rose_api.documents import DatabaseOut, Items, Label, Strict
from rose_api.http.access import Curator, Submitter, TheService

router = APIRouter(tags=["data"])


class DatabaseUpload(Strict):
    file: UploadFile
    db_id: Label | None = None


@router.get("/databases")
def list_databases(_: Submitter, service: TheService) -> Items[DatabaseOut]:
    return Items(items=[DatabaseOut(**entry) for entry in service.databases.listing()])


@router.post("/databases", status_code=201)
def upload_databases(
    form: Annotated[DatabaseUpload, Form(media_type="multipart/form-data")], _: Curator, service: TheService
) -> Items[DatabaseOut]:
    """A SQLite, DuckDB, CSV or Parquet file, or a ZIP archive of tables, or of folders as BIRD and Spider have."""
    added = service.databases.add(form.file.file, form.file.filename or "", form.db_id, service.settings.unpacked_bytes)
    return Items(items=[DatabaseOut(**entry) for entry in added])
