"""Reads a folder that holds one prediction file for each system."""

from collections.abc import Sequence
from pathlib import Path

from rose.cases import Case
from rose.errors import InputError
from rose.formats.submission import Submission, read_submission

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".sql")


def read_submissions(folder: Path, questions: Sequence[Case], *, subset: bool = False) -> dict[str, Submission]:
    """By the files' names. With `subset`, predictions for other questions are passed over."""
    return {name: read_submission(path, questions, subset=subset) for name, path in system_files(folder).items()}


def system_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "no such folder"
        raise InputError(problem, source=folder, mend="Give a folder with one prediction file for each system.")
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        wanted = path.is_file() and path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~$"))
        if wanted and files.setdefault(path.stem, path) != path:
            raise InputError(f"names the same system as {files[path.stem].name}", source=path, mend="Rename one.")
    if not files:
        raise InputError("holds no prediction files", source=folder, mend=f"They end in {', '.join(_SUFFIXES)}.")
    return files
