"""Where a visitor can go on from a page that was refused."""

import re
from contextlib import suppress
from http import HTTPStatus

from rose.errors import RoseError
from rose_api.documents import NAME
from rose_api.pages.visit import Visit
from rose_api.service.boards import Boards
from rose_api.service.keys import Key
from rose_api.service.renaming import present_name
from rose_api.service.service import Service

SECTIONS = ("runs", "datasets", "leaderboards", "judges", "databases", "keys")
_ITEM = re.compile(rf"/(runs|datasets|leaderboards)/({NAME})(?![^/?])")


def nearest(service: Service, visit: Visit, status: int) -> dict[str, str]:
    """Addresses with their words: the run, dataset or board if the visitor can open it, and then its section."""
    links, key = {}, visit.key
    # A visitor who is over the limit, or a service that is failing, gets no further query.
    if status < HTTPStatus.TOO_MANY_REQUESTS and (item := _ITEM.match(visit.page)):
        with suppress(RoseError):
            links = _item(service, key, item[1], item[2])
    if key:
        is_open = visit.section in SECTIONS and (visit.section != "keys" or key.acts_as("admin"))
        section = visit.section if is_open else "runs"
        links[f"/{section}"] = f"Go to the {section}"
    return links


def _item(service: Service, key: Key | None, section: str, name: str) -> dict[str, str]:
    if section == "leaderboards":
        boards = Boards(service.store, public_only=not (key and key.acts_as("curator")))
        return {f"/leaderboards/{boards.newest(name).board}": "Go to the leaderboard"}
    if key is None:
        return {}
    if section == "runs":
        return {f"/runs/{service.run_for(key, name).id}": "Go to the run"}
    name = service.datasets.find(present_name(service, name)).name
    return {f"/datasets/{name}": f"Go to {name}"}
