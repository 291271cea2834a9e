"""Reads submitted forms as the API's request models, and refuses forms that another site sent."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData

from rose.errors import InputError
from rose.judging.offline import OfflineJudge
from rose_api.http.problems import message_of
from rose_api.pages.visit import OWN_FIELDS
from rose_api.service.errors import Forbidden
from rose_api.service.service import Service

Document = TypeVar("Document", bound=BaseModel)


def is_from_our_page(request: Request) -> bool:
    """A neighbour on the same site can plant a cookie, and so know its token. The browser's headers reveal that."""
    if "sec-fetch-site" not in request.headers and "origin" in request.headers:
        return request.headers["origin"].partition("://")[2] == request.headers.get("host")
    return request.headers.get("sec-fetch-site", "same-origin") == "same-origin"


def typed_in(form: FormData) -> dict[str, list[str]]:
    """Without the files, which no page can put back."""
    texts = {name: [v.replace("\r\n", "\n") for v in form.getlist(name) if isinstance(v, str)] for name in form}
    return {name: each for name, each in texts.items() if each}


async def check_sender(request: Request) -> None:
    if request.method == "GET":
        return
    form, is_ours = await request.form(), is_from_our_page(request)
    request.state.typed = typed_in(form) if is_ours else {}
    token = str(form.get("token")).encode(errors="replace")
    if not (is_ours and hmac.compare_digest(token, request.state.visit.token.encode())):
        raise Forbidden("This form did not come from your present session, so nothing was done. Send it again.")


async def _fields(request: Request) -> dict[str, Any]:
    given = ((name, v) for name, v in (await request.form()).items() if name not in OWN_FIELDS)
    return {name: v.replace("\r\n", "\n") if isinstance(v, str) else v for name, v in given}


Fields = Annotated[dict[str, Any], Depends(_fields)]


def read(document: type[Document], fields: Mapping[str, Any], *, may_be_empty: str = "") -> Document:
    """A field left empty counts as not given."""
    try:
        return document.model_validate({name: v for name, v in fields.items() if v != "" or name == may_be_empty})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(message_of(first), source=first["loc"][0] if first["loc"] else None) from None


def lines_of(fields: Mapping[str, Any], name: str) -> list[str]:
    """A text area that stands for a list."""
    return [line for line in str(fields.get(name, "")).splitlines() if line.strip()]


def dataset_choices(service: Service) -> list[str]:
    return [f"{dataset.name}@{dataset.version}" for dataset in service.datasets.all()]


def judge_choices(service: Service) -> list[str]:
    """The judges that can score, with the default first."""
    names = [OfflineJudge.name, *(judge.name for judge in service.registry.registered())]
    return list(dict.fromkeys([service.settings.judge or service.registry.official(), *names]))


@dataclass(frozen=True)
class Paging:
    first: int
    last: int
    total: int
    earlier: str | None
    later: str | None


def paging(path: str, offset: int, size: int, total: int, **kept: object) -> Paging:
    def link(start: int) -> str:
        return f"{path}?{urlencode(kept | {'offset': start})}"

    earlier = link(max(0, offset - size)) if offset else None
    later = link(offset + size) if offset + size < total else None
    return Paging(min(offset + 1, total), min(offset + size, total), total, earlier, later)
