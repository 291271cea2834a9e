"""API keys."""

from dataclasses import asdict

from fastapi import APIRouter

from rose_api.documents import Items, KeyChange, KeyIn, KeyOut, NewKey
from rose_api.http.access import Admin, Submitter, TheService
from rose_api.http.shared import Id

router = APIRouter(tags=["keys"])


@router.get("/me")
def get_own_key(key: Submitter) -> KeyOut:
    """The calling key's role, limits and spending."""
    return KeyOut(**asdict(key))


@router.get("/keys")
def list_keys(_: Admin, service: TheService) -> Items[KeyOut]:
    return Items(items=[KeyOut(**asdict(key)) for key in service.keys.all()])


@router.post("/keys", status_code=201)
def create_key(body: KeyIn, _: Admin, service: TheService) -> NewKey:
    key, secret = service.keys.create(**body.model_dump())
    return NewKey(**asdict(key), secret=secret)


@router.patch("/keys/{id}")
def change_key(id: Id, change: KeyChange, _: Admin, service: TheService) -> KeyOut:
    return KeyOut(**asdict(service.keys.change(id, **change.model_dump(exclude_unset=True))))


@router.delete("/keys/{id}")
def revoke_key(id: Id, _: Admin, service: TheService) -> KeyOut:
    """Revoke a key at once and for good. Its runs make no further priced call."""
    return KeyOut(**asdict(service.keys.change(id, revoked=True)))
