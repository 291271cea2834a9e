"""Finds each system's prediction file in a folder, by its name."""

from collections.abc import Sequence
from pathlib import Path

from rose.errors import InputError

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".sql")


def system_files(folder: Path, but_for: Sequence[Path | None] = ()) -> dict[str, Path]:
    """Each system's prediction file in a folder, by name. The command's other files, `but_for`, are skipped."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "no such folder"
        raise InputError(problem, source=folder, mend="Give a folder with one prediction file for each system.")
    files: dict[str, Path] = {}
    others = {path.resolve() for path in but_for if path}
    for path in sorted(path for path in folder.iterdir() if path.resolve() not in others):
        wanted = path.is_file() and path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~$"))
        if wanted and files.setdefault(path.stem, path) != path:
            raise InputError(f"names the same system as {files[path.stem].name}", source=path, mend="Rename one.")
    if not files:
        raise InputError("holds no prediction files", source=folder, mend=f"They end in {', '.join(_SUFFIXES)}.")
    return files
