"""API keys. Only a hash of each is kept."""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa

from rose.store.store import Store, utc_now
from rose.store.tables import keys
from rose_api.documents import Role
from rose_api.service.errors import Conflict, NotFound

ROLES = get_args(Role)  # each may do what those before it may
FIRST = "first"
_PUBLIC = [column for column in keys.c if column.name != "hash"]
_BY_HASH = sa.select(*_PUBLIC).where(keys.c.hash == sa.bindparam("hash"), ~keys.c.revoked)


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    name: str
    role: Role
    requests_per_minute: int | None
    cap_usd: float | None
    spent_usd: float
    revoked: bool
    created: datetime

    def acts_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Keys:
    def __init__(self, store: Store) -> None:
        self._store = store

    def ensure_first(self, given: str | None) -> str | None:
        """Sets the first admin key. Returns it only if it was made up here, and so must be shown now."""
        secret = given or secret_from(secrets.token_bytes(32))
        with self._store.writing() as connection:
            self._store.insert_new(connection, keys, [_row(FIRST, secret, name="admin", role="admin")])
            first = keys.c.id == FIRST
            if given and not connection.scalar(sa.select(keys.c.id).where(keys.c.hash == _hash(given))):
                connection.execute(keys.update().where(first).values(hash=_hash(given), revoked=False))
            ours = connection.scalar(sa.select(keys.c.hash).where(first)) == _hash(secret)
        return secret if ours and not given else None

    def create(self, seed: bytes | None = None, **fields: Any) -> tuple[Key, str]:
        """A seed that is given must be random and secret. The same one again gives the same key."""
        secret = secret_from(seed or secrets.token_bytes(32))
        with self._store.writing() as connection:
            self._store.insert_new(connection, keys, [_row(secrets.token_hex(8), secret, **fields)])
            row = connection.execute(sa.select(*_PUBLIC).where(keys.c.hash == _hash(secret))).one()
        return Key(**row._mapping), secret

    def find(self, secret: str) -> Key | None:
        with self._store.reading() as connection:
            row = connection.execute(_BY_HASH, {"hash": _hash(secret)}).first()
        return Key(**row._mapping) if row else None

    def get(self, key_id: str) -> Key:
        with self._store.reading() as connection:
            row = connection.execute(sa.select(*_PUBLIC).where(keys.c.id == key_id)).first()
        if row is None:
            raise NotFound("There is no such key.")
        return Key(**row._mapping)

    def all(self) -> list[Key]:
        with self._store.reading() as connection:
            return [Key(**row._mapping) for row in connection.execute(sa.select(*_PUBLIC).order_by(keys.c.created))]

    def change(self, key_id: str, **fields: Any) -> Key:
        admins = sa.select(keys.c.id).where(keys.c.role == "admin", ~keys.c.revoked).order_by(keys.c.id)
        with self._store.writing() as connection:
            if fields.get("revoked") and connection.scalars(admins.with_for_update()).all() == [key_id]:
                raise Conflict("This is the only admin key. Make another before revoking it.")
            if fields:
                connection.execute(keys.update().where(keys.c.id == key_id).values(fields))
        return self.get(key_id)


def _row(key_id: str, secret: str, **fields: Any) -> dict[str, Any]:
    return {"id": key_id, "hash": _hash(secret), "spent_usd": 0.0, "revoked": False, "created": utc_now(), **fields}


def secret_from(seed: bytes) -> str:
    return f"rose_{base64.urlsafe_b64encode(seed).decode().rstrip('=')}"


def _hash(secret: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
