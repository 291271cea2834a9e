"""Saves request bodies and uploaded files to disk, checking size and depth so that a bad one never fills memory."""

import gzip
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath

from fastapi import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.errors import InputError
from rose.formats.records import BINARY_SUFFIXES, CSV_SUFFIXES, JSON_SUFFIXES, Content, suffix_of
from rose.formats.text import is_gzip, refusing_bad_gzip
from rose_api.http.unpacking import too_large, unpacked
from rose_api.service.errors import TooLarge

MOST_DEPTH = 64
_PIECE_BYTES = 1 << 20
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(set(range(256)) - set(_STEPS))
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_TEXT_SUFFIXES = (*JSON_SUFFIXES, *CSV_SUFFIXES)


class JsonDepth:
    """Follows the nesting of JSON text that arrives in pieces."""

    def __init__(self) -> None:
        self.deepest = self._depth = 0
        self._in_string = False
        self._half_escape = b""

    def feed(self, piece: bytes) -> None:
        text = _ESCAPE.sub(b"", self._half_escape + piece)
        self._half_escape = b"\\" if text.endswith(b"\\") else b""
        parts = text.split(b'"')
        brackets = b"".join(parts[self._in_string :: 2]).translate(None, _NOT_BRACKETS)
        self._in_string ^= len(parts) % 2 == 0
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        self._depth, self.deepest = depths[-1], max(self.deepest, max(depths))

    def check(self, piece: bytes, field: str) -> None:
        self.feed(piece)
        if self.deepest > MOST_DEPTH:
            raise InputError(f"is nested more than {MOST_DEPTH} levels deep", source=field)


@dataclass
class BodyLimitMiddleware:
    app: ASGIApp
    most_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        self._check_size(int(request.headers.get("content-length", 0)))
        depth = None if request.headers.get("content-type", "").lower().startswith("multipart/") else JsonDepth()
        with tempfile.SpooledTemporaryFile(_PIECE_BYTES) as body:
            try:
                async for piece in request.stream():
                    self._check_size(body.tell() + len(piece))
                    body.write(piece)
                    if depth:
                        if b"\0" in piece:  # UTF-16, which the JSON parser would read and JsonDepth cannot
                            raise InputError("is not JSON in UTF-8", source="body")
                        depth.check(piece, "body")
            except ClientDisconnect:
                return None
            size, more = body.tell(), True
            body.seek(0)
            request.state.body = body

            async def replay() -> Message:
                nonlocal more
                if not more:
                    return await receive()
                piece = body.read(_PIECE_BYTES)
                more = body.tell() < size
                return {"type": "http.request", "body": piece, "more_body": more}

            return await self.app(scope, replay, send)

    def _check_size(self, size: int) -> None:
        if size > self.most_bytes:
            raise TooLarge(f"The body is larger than the limit of {self.most_bytes:,} bytes.")


class UploadedFiles:
    """Uploaded files, saved under names of our own. Messages name the form's field, never a path on the server."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._fields: dict[str, str] = {}

    def path(self, field: str, upload: UploadFile, suffixes: Collection[str] = _TEXT_SUFFIXES) -> Path:
        """Saves the file, and unpacks it if it is gzip. With any other suffix than these, it is read as text."""
        name = PurePosixPath(upload.filename or "")
        suffix = suffix_of(name)
        path = self._folder / (field + (suffix if suffix in suffixes else ".txt"))
        depth = JsonDepth() if suffix in JSON_SUFFIXES else None
        given = gzip.GzipFile(fileobj=upload.file, mode="rb") if is_gzip(name) else upload.file
        with path.open("wb") as file, refusing_bad_gzip(field):
            while piece := given.read(1 << 16):
                if file.tell() + len(piece) > self._most_bytes:
                    raise too_large(self._most_bytes)
                if depth:
                    depth.check(piece, field)
                file.write(piece)
        self._fields[str(path)] = field
        return path

    def content(self, field: str, upload: UploadFile, columns: Collection[str]) -> Content | Path:
        """What the readers of records take: the file's path or, if it is not safe to read here, its content."""
        path = self.path(field, upload, _TEXT_SUFFIXES + BINARY_SUFFIXES)
        return unpacked(path, columns, self._most_bytes) if path.suffix in BINARY_SUFFIXES else path

    def reworded(self, messages: Sequence[str]) -> list[str]:
        for path, field in self._fields.items():
            messages = [message.replace(path, field) for message in messages]
        return list(messages)


@contextmanager
def uploaded_files(most_bytes: int) -> Iterator[UploadedFiles]:
    with tempfile.TemporaryDirectory(prefix="rose-upload-") as folder:
        saved = UploadedFiles(Path(folder), most_bytes)
        try:
            yield saved
        except InputError as error:
            problem, source = saved.reworded([error.problem, error.source or "file"])
            raise InputError(problem, source=source, record=error.record, mend=error.mend) from None
