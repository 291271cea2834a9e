"""Judges, their validation figures, and the history of promotions."""

from typing import NamedTuple

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose_api.http.access import Submitter, TheService
from rose_api.http.routes import judges as api
from rose_api.pages.sessions import page
from rose_validation.validations import describe_history

router = APIRouter()


class Documented(NamedTuple):
    cases: str
    labelled_by: str
    kappa: float
    ex_kappa: float
    interval: tuple[float, float] | None = None
    unseen: bool = False  # the cases played no part in designing the judge


# The offline judge's figures in docs/accuracy.md. A test keeps the two the same.
DOCUMENTED = (
    Documented("240 answers to business questions", "Models", 80.3, 4.8, (71.6, 87.9), unseen=True),
    Documented("304 answers to defog's business questions, on PostgreSQL", "Models", 92.6, 25.4),
    Documented("356 of NL2SQL-BUGs", "Its experts", 90.1, 97.7),
    Documented("182 of ROSE-VEC", "Its experts", 63.8, 24.4),
    Documented("19 systems on 190 Mini-Dev questions", "o3", 69.9, 63.1),
)


@router.get("/judges")
def judges_page(request: Request, key: Submitter, service: TheService) -> Response:
    judges = sorted(api.list_judges(key, service).items, key=lambda judge: (not judge.default, not judge.official))
    return page(request, "judges", judges=judges, documented=DOCUMENTED, history=describe_history(service.store)[::-1])
