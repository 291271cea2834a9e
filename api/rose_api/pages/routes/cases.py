"""One case of a run, and the ruling on it. Every link keeps the filter under which the case was found."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from rose.errors import InputError
from rose.phrases import shown
from rose.store.cache import StoredReplies
from rose_api.documents import Label
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.routes import rulings
from rose_api.http.routes import runs as api
from rose_api.http.shared import Id, Offset
from rose_api.pages.forms import Fields, read
from rose_api.pages.sessions import go_to, page
from rose_api.service import browsing, overruling
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.rerunning import Costly, whole_results
from rose_api.service.views import VIEWS

router = APIRouter(prefix="/runs/{id}/cases/{position}")
CASES_A_PAGE, _ROWS_A_PAGE = 50, 25
_UNASKED_SECONDS = 3  # opening a page should not wait longer for a query
Was = Literal["sure", "unsure"] | None  # before a ruling, which would otherwise move the case in its list


@dataclass(frozen=True)
class Choice:
    """A filter on a run's cases, as an address holds it."""

    view: str = "all"
    db: Label = ""
    words: Label = ""

    def __post_init__(self) -> None:
        if self.view not in VIEWS:
            raise InputError(f"{shown(self.view)} is no filter", source="view", mend=f"Choose from {', '.join(VIEWS)}.")

    @property
    def filters(self) -> dict[str, Any]:
        return {"view": self.view, "db_id": self.db or None, "words": self.words}

    def asked(self, **changes: object) -> dict[str, object]:
        return {name: v for name, v in (vars(self) | changes).items() if v and (name, v) != ("view", "all")}

    def query(self, **changes: object) -> str:
        return f"?{urlencode(asked)}" if (asked := self.asked(**changes)) else ""


Chosen = Annotated[Choice, Depends()]


@router.get("")
def case_page(
    request: Request,
    id: Id,
    position: int,
    key: Submitter,
    service: TheService,
    chosen: Chosen,
    was: Was = None,
    later: bool = False,
    gold: api.GoldNumber = None,
    differing: bool = False,
    offset: Offset = 0,
    wait: bool = False,
) -> Response:
    run, entry = api.find_case(service, key, id, position)
    if run.kind == "audit":
        raise NotFound("The run has no such case.")
    case, result = entry.case, entry.result
    stood = was or ("unsure" if result.sure is False or chosen.view == "unsure" else "sure")
    place = browsing.place(service.store, run, position, unsure=stood == "unsure", filters=chosen.filters)
    whole, why_not, is_costly = None, "", False
    if result.predicted_result or result.gold_result:
        window, within = slice(offset, offset + _ROWS_A_PAGE), None if wait else _UNASKED_SECONDS
        try:
            whole = whole_results(service, run, entry, window, gold=gold, differing=differing, within=within)
        except Costly:
            is_costly = True
        except Conflict as error:
            why_not = str(error)
    has_answer = result.predicted_result or (result.declined and (case.prediction or case.response))
    is_curating = key.acts_as("curator") and run.kind == "score" and run.summary
    path = f"/runs/{id}/cases/{position}"
    viewing = {"was": was, "gold": gold, "differing": differing, "wait": wait}
    return page(
        request,
        "case",
        run=run,
        entry=entry,
        exchanges=[StoredReplies(service.store).exchange(step.request) for step in result.steps],
        chosen=chosen,
        place=place,
        back=f"/runs/{id}{_in_the_list(chosen, place, position)}",
        whole=whole,
        window={"offset": offset, "size": _ROWS_A_PAGE, "differing": differing},
        rows_link=lambda **changes: f"{path}{chosen.query(**viewing | changes)}#results",
        why_not=why_not,
        is_costly=is_costly,
        is_curating=is_curating,
        may_rule=is_curating and has_answer,
        seen=is_curating and overruling.rulings_seen(service, run, case),
        ruling_path=f"{path}/ruling{chosen.query(was=stood)}",
        later=later,
    )


def _in_the_list(chosen: Choice, place: browsing.Place, position: int) -> str:
    """The case's own row or, once it has left the list, its neighbour's."""
    rows = position if place.is_listed else place.next, place.previous, position
    row = next(each for each in rows if each is not None)
    rank = min(place.before, max(place.total - 1, 0))
    return f"{chosen.query(offset=rank - rank % CASES_A_PAGE)}#row-{row}"


@router.post("/ruling")
async def rule(
    id: Id, position: int, fields: Fields, key: Curator, service: TheService, chosen: Chosen, was: Was = None
) -> Response:
    if seen := fields.pop("seen", None):
        await asyncio.to_thread(overruling.check_seen, service, key, id, position, seen)
    if fields.get("ruling") == "none":
        # The case goes back to the place that the judge's verdict gives it.
        outcome, was = await rulings.take_back_ruling(id, position, key, service), None
    else:
        outcome = await rulings.rule(id, position, read(rulings.RulingIn, fields), key, service)
    return go_to(f"/runs/{id}/cases/{position}{chosen.query(was=was, later=not outcome.applied)}")
