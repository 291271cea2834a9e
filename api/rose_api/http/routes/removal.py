"""Renaming and removing. Each `removal` says what a DELETE would remove, or why it would be refused."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from rose_api.documents import DatasetName, FilledName, Strict
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.shared import Id
from rose_api.service import renaming
from rose_api.service.removal import Removal, of_board, of_database, of_dataset, of_run, preview, remove
from rose_api.service.uploads import DB_ID

router = APIRouter(tags=["removal"])
DbId = Annotated[str, Path(max_length=200, pattern=r"^[^\x00-\x1f]+$")]  # a folder's database may have any name
AgreedRuns = Annotated[int, Query(ge=0, description="How many runs it has, if they are to be removed with it.")]


class NewName(Strict):
    name: FilledName = Field(examples=["final"])


class NewDatasetName(Strict):
    name: DatasetName


class NewDatabaseName(Strict):
    name: Annotated[str, Field(pattern=DB_ID, examples=["shop"])]


class Renamed(BaseModel):
    name: str


@router.post("/runs/{id}/rename")
def rename_run(id: Id, body: NewName, key: Submitter, service: TheService) -> Renamed:
    """Its entries on leaderboards keep their names."""
    renaming.rename_run(service, service.run_for(key, id, to_change=True), body.name)
    return Renamed(name=body.name)


@router.get("/runs/{id}/removal")
def preview_run_removal(id: Id, key: Submitter, service: TheService) -> Removal:
    return preview(service, partial(of_run, key, service.run_for(key, id, to_change=True)))


@router.delete("/runs/{id}")
def remove_run(id: Id, key: Submitter, service: TheService) -> Removal:
    """Remove a run that has ended, with the results and replies that nothing else uses."""
    return remove(service, partial(of_run, key, service.run_for(key, id, to_change=True)))


@router.post("/leaderboards/{id}/rename")
def rename_leaderboard(id: Id, body: NewName, key: Curator, service: TheService) -> Renamed:
    renaming.rename_board(service, key, id, body.name)
    return Renamed(name=body.name)


@router.get("/leaderboards/{id}/removal")
def preview_leaderboard_removal(id: Id, key: Curator, service: TheService) -> Removal:
    return preview(service, partial(of_board, key, id))


@router.delete("/leaderboards/{id}")
def remove_leaderboard(id: Id, key: Curator, service: TheService) -> Removal:
    """Remove every edition, and the copies of runs that were re-scored for them."""
    return remove(service, partial(of_board, key, id))


@router.post("/datasets/{name}/rename")
def rename_dataset(name: DatasetName, body: NewDatasetName, _: Curator, service: TheService) -> Renamed:
    """Its runs, leaderboards, decisions and rulings follow it. The old name answers 404, and gives the new one."""
    renaming.rename_dataset(service, service.datasets.find(name).name, body.name)
    return Renamed(name=body.name)


@router.get("/datasets/{name}/removal")
def preview_dataset_removal(name: DatasetName, key: Curator, service: TheService) -> Removal:
    """What would go if its runs were removed with it."""
    return preview(service, partial(of_dataset, key, service.datasets.find(name).name, None))


@router.delete("/datasets/{name}")
def remove_dataset(name: DatasetName, key: Curator, service: TheService, runs: AgreedRuns = 0) -> Removal:
    """Remove every version, with its findings, decisions and rulings."""
    return remove(service, partial(of_dataset, key, service.datasets.find(name).name, runs))


@router.post("/databases/{db_id}/rename")
def rename_database(db_id: DbId, body: NewDatabaseName, _: Admin, service: TheService) -> Renamed:
    """Only while no dataset or run names it."""
    renaming.rename_database(service, db_id, body.name)
    return Renamed(name=body.name)


@router.get("/databases/{db_id}/removal")
def preview_database_removal(db_id: DbId, _: Admin, service: TheService) -> Removal:
    return preview(service, partial(of_database, db_id, db_id in service.databases.in_folder()))


@router.delete("/databases/{db_id}")
def remove_database(db_id: DbId, _: Admin, service: TheService) -> Removal:
    """Remove every upload under this id, or forget its server. One in the service's folder cannot be removed."""
    return remove(service, partial(of_database, db_id, db_id in service.databases.in_folder()))
