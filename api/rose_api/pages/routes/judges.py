"""Judges, their validation figures, and the history of promotions."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose_api.http.access import Submitter, TheService
from rose_api.http.routes import judges as api
from rose_api.pages.sessions import page
from rose_validation.validations import describe_history

router = APIRouter()


@router.get("/judges")
def judges_page(request: Request, key: Submitter, service: TheService) -> Response:
    judges = api.list_judges(key, service).items
    return page(request, "judges", judges=judges, history=describe_history(service.store)[::-1])
