"""Hands an uploaded file to the readers, under a name of our own."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from fastapi import UploadFile

from rose.errors import InputError
from rose_api.http.bodies import Depth

_JSON = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_JSON, ".csv", ".tsv")


class Saved:
    """Uploaded files, saved under names of our own. Messages name the form's field, never a path on the server."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._fields: dict[str, str] = {}

    def path(self, field: str, upload: UploadFile) -> Path:
        suffix = PurePosixPath(upload.filename or "").suffix.lower()
        path = self._folder / (field + (suffix if suffix in _SUFFIXES else ".txt"))
        depth = Depth() if suffix in _JSON else None
        with path.open("wb") as file:
            while piece := upload.file.read(1 << 16):
                if depth:
                    depth.check(piece, field)
                file.write(piece)
        self._fields[str(path)] = field
        return path

    def reworded(self, messages: Sequence[str]) -> list[str]:
        for path, field in self._fields.items():
            messages = [message.replace(path, field) for message in messages]
        return list(messages)


@contextmanager
def saving() -> Iterator[Saved]:
    with tempfile.TemporaryDirectory(prefix="rose-upload-") as folder:
        saved = Saved(Path(folder))
        try:
            yield saved
        except InputError as error:
            problem, source = saved.reworded([error.problem, error.source or "file"])
            raise InputError(problem, source=source, record=error.record, mend=error.mend) from None
