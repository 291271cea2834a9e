"""A session is a key sealed in a cookie, so any server can read it and a revoked key ends it at once.

The seal is made from the key's stored hash. Neither the cookie nor the store gives the key without the other.
"""

import base64
import hmac
import re

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken

from rose.store.tables import keys
from rose_api.service.keys import Key
from rose_api.service.service import Service

SESSION_SECONDS = 12 * 3600
_SESSION = re.compile(r"([a-z0-9]{1,32})\.([A-Za-z0-9_-]+)")


def open_session(service: Service, secret: str) -> str | None:
    key = service.keys.find(secret)
    seal = _seal(service, key.id) if key else None
    return f"{key.id}.{seal.encrypt(secret.encode()).decode().rstrip('=')}" if key and seal else None


def key_of(service: Service, session: str) -> Key | None:
    parts = _SESSION.fullmatch(session)
    if parts is None or (seal := _seal(service, parts[1])) is None:
        return None
    try:
        return service.keys.find(seal.decrypt(parts[2] + "=" * (-len(parts[2]) % 4), SESSION_SECONDS).decode())
    except InvalidToken:
        return None


def _seal(service: Service, key_id: str) -> Fernet | None:
    with service.store.reading() as connection:
        stored = connection.scalar(sa.select(keys.c.hash).where(keys.c.id == key_id))
    return Fernet(base64.urlsafe_b64encode(hmac.digest(stored.encode(), b"session", "sha256"))) if stored else None
