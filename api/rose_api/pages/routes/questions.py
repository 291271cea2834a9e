"""One question of a dataset, and the forms that try a query or decide on it."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from starlette.responses import Response

from rose_api.http.access import Curator, TheService
from rose_api.http.routes import questions as api
from rose_api.pages.forms import Fields, read
from rose_api.pages.routes.curating import ThePlace
from rose_api.pages.sessions import go_to, page, show_again
from rose_api.service.errors import NotFound
from rose_api.service.reviews import Reviews

router = APIRouter(prefix="/datasets/{name}/{version}")


@router.get("/questions/{position}")
def question_page(
    request: Request, _: Curator, place: ThePlace, position: Annotated[int, Path(ge=0, le=10**9)], service: TheService
) -> Response:
    """A form comes back here and not to the queue, from which its card may have gone."""
    dataset = service.datasets.find(place.name, place.version)
    if not (entry := Reviews(service.store, dataset).at(position)):
        raise NotFound("This version of the dataset has no such question.")
    newest = service.datasets.find(dataset.name).version
    return page(request, "question", dataset=dataset, newest=newest, place=place, entry=entry)


@router.post("/trial")
def trial(request: Request, key: Curator, place: ThePlace, fields: Fields, service: TheService) -> Response:
    body = read(api.TrialIn, {name: value for name, value in fields.items() if name in api.TrialIn.model_fields})
    return show_again(request, trial=api.try_query(place.name, place.version, body, key, service))


@router.post("")
def decide(key: Curator, place: ThePlace, fields: Fields, service: TheService, alone: bool = False) -> Response:
    """Goes on to the next card, unless there is something to see on this one."""
    body = read(api.DecisionIn, fields, may_be_empty="hint")
    made = api.create_decision(place.name, place.version, body, key, service)
    reviews = Reviews(service.store, service.datasets.find(place.name, place.version))
    entry = reviews.with_id(body.question_id)
    if entry and (alone or made.doubts):
        return go_to(f"{place.path}/questions/{entry.question.position}?{place.query()}#finding-{place.offset}")
    shown = reviews.page(place.show or "all", place.offset, 2, place.words, place.db_id)
    listed = [each.review.case.question_id for each in shown]
    decides = made.action not in ("undo", "note")
    moves_on = decides and listed[1:] and str(listed[0]) == str(body.question_id)
    index = place.offset + 1 if moves_on else place.offset if listed else max(0, place.offset - 1)
    told = {"decided": entry.question.position + 1, "was_at": place.offset} if entry and decides else {}
    return go_to(place.card(index, **told))
