"""The page on which a run, leaderboard, dataset or database is renamed or removed."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, NonNegativeInt
from starlette.responses import Response

from rose_api.documents import DatasetName
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.routes import removal as api
from rose_api.http.shared import Id
from rose_api.pages.forms import Fields, read
from rose_api.pages.sessions import go_to, page

router = APIRouter()


class _Agreed(BaseModel):
    runs: NonNegativeInt = 0


@router.get("/runs/{id}/manage")
def run_page(request: Request, id: Id, key: Submitter, service: TheService) -> Response:
    return page(request, "manage", kind="run", id=id, removal=api.preview_run_removal(id, key, service))


@router.post("/runs/{id}/rename")
def rename_run(id: Id, fields: Fields, key: Submitter, service: TheService) -> Response:
    api.rename_run(id, read(api.NewName, fields), key, service)
    return go_to(f"/runs/{id}")


@router.post("/runs/{id}/remove")
def remove_run(id: Id, key: Submitter, service: TheService) -> Response:
    api.remove_run(id, key, service)
    return go_to("/runs")


@router.get("/leaderboards/{id}/manage")
def board_page(request: Request, id: Id, key: Curator, service: TheService) -> Response:
    return page(request, "manage", kind="leaderboard", id=id, removal=api.preview_leaderboard_removal(id, key, service))


@router.post("/leaderboards/{id}/rename")
def rename_board(id: Id, fields: Fields, key: Curator, service: TheService) -> Response:
    api.rename_leaderboard(id, read(api.NewName, fields), key, service)
    return go_to(f"/leaderboards/{id}")


@router.post("/leaderboards/{id}/remove")
def remove_board(id: Id, key: Curator, service: TheService) -> Response:
    api.remove_leaderboard(id, key, service)
    return go_to("/leaderboards")


@router.get("/datasets/{name}/manage")
def dataset_page(request: Request, name: DatasetName, key: Curator, service: TheService) -> Response:
    return page(request, "manage", kind="dataset", id=name, removal=api.preview_dataset_removal(name, key, service))


@router.post("/datasets/{name}/rename")
def rename_dataset(name: DatasetName, fields: Fields, key: Curator, service: TheService) -> Response:
    renamed = api.rename_dataset(name, read(api.NewDatasetName, fields), key, service)
    return go_to(f"/datasets/{renamed.name}")


@router.post("/datasets/{name}/remove")
def remove_dataset(name: DatasetName, fields: Fields, key: Curator, service: TheService) -> Response:
    api.remove_dataset(name, key, service, read(_Agreed, fields).runs)
    return go_to("/datasets")


@router.get("/databases/{db_id}/manage")
def database_page(request: Request, db_id: api.DbId, key: Admin, service: TheService) -> Response:
    return page(request, "manage", kind="database", id=db_id, removal=api.preview_database_removal(db_id, key, service))


@router.post("/databases/{db_id}/rename")
def rename_database(db_id: api.DbId, fields: Fields, key: Admin, service: TheService) -> Response:
    renamed = api.rename_database(db_id, read(api.NewDatabaseName, fields), key, service)
    return go_to(f"/databases?added={renamed.name}")


@router.post("/databases/{db_id}/remove")
def remove_database(db_id: api.DbId, key: Admin, service: TheService) -> Response:
    api.remove_database(db_id, key, service)
    return go_to("/databases")
