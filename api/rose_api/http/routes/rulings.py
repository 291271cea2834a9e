"""Rulings: verdicts that overrule the judge. All these routes are for curators."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import Response

from rose.formats.rulings import read_rulings, rulings_text
from rose.runs.rulings import in_force
from rose_api.documents import DatasetName, Strict
from rose_api.http.access import Curator, TheService
from rose_api.http.bodies import uploaded_files
from rose_api.http.shared import Id
from rose_api.service import overruling

router = APIRouter(tags=["rulings"])
_LINES = "application/x-ndjson"


class RulingIn(Strict):
    ruling: Literal["pass", "fail"] = Field(examples=["pass"])
    note: str = Field("", max_length=2000, description="Shown as the verdict's reason.")


class RulingOut(BaseModel):
    applied: bool = Field(description="To this run. False if its judge or data has changed. Later runs follow anyway.")


class RulingsUpload(Strict):
    file: UploadFile
    dataset: DatasetName | None = None
    replace: bool = Field(False, description="Remove the rulings that the file lacks.")


class RulingsOut(BaseModel):
    imported: int
    warnings: list[str]


@router.put("/runs/{id}/results/{position}/ruling")
async def rule(id: Id, position: int, body: RulingIn, key: Curator, service: TheService) -> RulingOut:
    """Overrule a verdict, in this run and in later runs on its dataset. No leaderboard changes."""
    score = int(body.ruling == "pass")
    return RulingOut(applied=await overruling.overrule(service, key, id, position, score, body.note))


@router.delete("/runs/{id}/results/{position}/ruling")
async def take_back_ruling(id: Id, position: int, key: Curator, service: TheService) -> RulingOut:
    """Remove the ruling that binds this case."""
    return RulingOut(applied=await overruling.take_back(service, key, id, position))


@router.get("/rulings", response_class=Response, responses={200: {"content": {_LINES: {"schema": {"type": "string"}}}}})
def export_rulings(_: Curator, service: TheService, dataset: DatasetName | None = None) -> Response:
    """A file for `--rulings`. With no dataset, the rulings on cases that were sent whole."""
    return Response(
        rulings_text(service.rulings.all(dataset and service.datasets.find(dataset).name)), media_type=_LINES
    )


@router.post("/rulings", status_code=201)
def import_rulings(
    form: Annotated[RulingsUpload, Form(media_type="multipart/form-data")], _: Curator, service: TheService
) -> RulingsOut:
    """Add the rulings in a file, for later runs. The warnings are about the dataset's newest version."""
    questions = service.datasets.cases(service.datasets.find(form.dataset)) if form.dataset else []
    with uploaded_files(service.settings.request_bytes) as saved:
        rulings = read_rulings(saved.path("file", form.file))
    service.rulings.add(form.dataset, rulings, alone=form.replace)
    return RulingsOut(imported=len(rulings), warnings=in_force(rulings, questions)[1])
