"""Databases on a server."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from rose_api.documents import DatabaseOut, Strict
from rose_api.http.access import Admin, TheService
from rose_api.service.databases import URL_PREFIX
from rose_api.service.uploads import DB_ID

router = APIRouter(tags=["data"])


class ConnectionIn(Strict):
    db_id: Annotated[str, Field(pattern=DB_ID, examples=["shop"])]
    url_variable: Annotated[str, Field(pattern=f"^{URL_PREFIX}[A-Z0-9_]{{1,50}}$", examples=[f"{URL_PREFIX}SHOP"])]


@router.post("/connections", status_code=201)
def add_connection(body: ConnectionIn, _: Admin, service: TheService) -> DatabaseOut:
    """Offer a PostgreSQL, MySQL or DuckDB database, whose URL every server and worker has in its environment."""
    return DatabaseOut(**service.databases.connect(body.db_id, body.url_variable))
