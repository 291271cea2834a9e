"""Content digests, which key the store and make up signatures."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from pathlib import Path


def digest(*parts: object) -> str:
    """SHA-256 of JSON-like values, bytes and dataclasses; the same in every process."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(f"cannot digest {type(value).__name__}")
