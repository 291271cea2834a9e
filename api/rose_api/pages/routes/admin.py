"""Databases and keys."""

import hmac
import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from rose.errors import InputError
from rose_api.documents import KeyChange, KeyIn
from rose_api.http.access import Admin, Curator, Submitter, TheService
from rose_api.http.idempotency import RunId
from rose_api.http.routes import connections, data, keys
from rose_api.http.shared import Id
from rose_api.pages.forms import Fields, read
from rose_api.pages.sessions import go_to, page, set_cookie
from rose_api.service.keys import ROLES, secret_from

router = APIRouter()
_SEED_COOKIE = "rose_seed"
_OUTLINED_DATABASES, _OUTLINED_TABLES = 3, 20


@router.get("/databases")
def databases_page(
    request: Request, key: Submitter, service: TheService, added: Annotated[list[str] | None, Query()] = None
) -> Response:
    databases = data.list_databases(key, service).items
    new = [each.db_id for each in databases if each.db_id in (added or ())]
    outlined = new[:_OUTLINED_DATABASES] if key.acts_as("curator") else []
    outlines = {db_id: service.databases.outline(db_id, _OUTLINED_TABLES) for db_id in outlined}
    return page(request, "databases", databases=databases, new=new, outlines=outlines)


@router.post("/databases")
def upload_database(fields: Fields, key: Curator, service: TheService) -> Response:
    added = data.upload_databases(read(data.DatabaseUpload, fields), key, service).items
    return go_to("/databases?" + "&".join(f"added={each.db_id}" for each in added[:200]))


@router.post("/databases/connections")
def add_connection(fields: Fields, key: Admin, service: TheService) -> Response:
    added = connections.add_connection(read(connections.ConnectionIn, fields), key, service)
    return go_to(f"/databases?added={added.db_id}")


@router.get("/keys")
def keys_page(request: Request, key: Admin, service: TheService, new: str = "") -> Response:
    secret = secret_from(seed) if new and (seed := _seed(request, new)) else None
    made = service.keys.find(secret) if secret else None
    shown: dict[str, Any] = {"made": made, "secret": made and secret, "is_shown_already": bool(new and not made)}
    response = page(request, "keys", keys=keys.list_keys(key, service).items, roles=ROLES, **shown)
    if made or _SEED_COOKIE not in request.cookies:
        set_cookie(request, response, _SEED_COOKIE, secrets.token_urlsafe())
    return response


@router.post("/keys")
def create_key(request: Request, fields: Fields, _: Admin, service: TheService, form_id: RunId) -> Response:
    body, new = read(KeyIn, fields), form_id or secrets.token_hex(16)
    if not (seed := _seed(request, new)):
        raise InputError("no key was made, because the page was out of date", mend="Send the form again.")
    service.keys.create(seed, **body.model_dump())
    return go_to(f"/keys?new={new}")


def _seed(request: Request, new: str) -> bytes | None:
    """A new key's secret is made from a random cookie, which is replaced as soon as the secret has been shown.

    So the page after a redirect, or after a double click, can show it once, and it is never stored or in an address.
    """
    if cookie := request.cookies.get(_SEED_COOKIE):
        return hmac.digest(f"{cookie} {request.state.visit.cookie}".encode(), new.encode(), "sha256")
    return None


@router.post("/keys/{id}")
def change_key(id: Id, fields: Fields, key: Admin, service: TheService) -> Response:
    """An empty field lifts that limit."""
    keys.change_key(id, read(KeyChange, {name: value or None for name, value in fields.items()}), key, service)
    return go_to(f"/keys#key-{id}")


@router.post("/keys/{id}/revoke")
def revoke_key(id: Id, key: Admin, service: TheService) -> Response:
    keys.revoke_key(id, key, service)
    return go_to("/keys")
