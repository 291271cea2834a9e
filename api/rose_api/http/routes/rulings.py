"""Rulings: verdicts that overrule the judge. All these routes are for curators."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import Response

from rose.errors import InputError
from rose.formats.rulings import asked_digest, read_rulings, rulings_text
from rose.formats.text import read_text
from rose.phrases import counted, listed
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
    replace: bool = Field(False, description="Remove the rulings that the file lacks. `[]` removes them all.")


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
        path = saved.path("file", form.file)
        if not read_text(path, may_be_empty=True).strip():  # as a failed export leaves it
            mend = "Check that it was written in full. To remove every ruling, send [] with replace."
            raise InputError("the file is empty", source=path, mend=mend)
        rulings = read_rulings(path)
    replaced = service.rulings.all(form.dataset) if form.replace else []
    service.rulings.add(form.dataset, rulings, alone=form.replace)
    warnings = service.rulings.in_force(form.dataset, questions)[1]
    if removed := {ruling.slot for ruling in replaced} - {ruling.slot for ruling in rulings}:
        warnings.append(f"Removed, since the file lacks them: {counted(len(removed), 'ruling')}.")
    asked = set(map(asked_digest, questions))
    if questions and (idle := [r.case.question_id for r in rulings if asked_digest(r.case) not in asked]):
        warnings.append(f"These rulings are on no question of the newest version: question_id {listed(idle)}.")
    return RulingsOut(imported=len(rulings), warnings=warnings)
