"""A ``rose.toml`` is committed and cloned, so it holds no secret, and cannot send the user's own elsewhere."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from rose.errors import InputError

_NAMES = r"(api|access|private|admin|auth)[_-]?key|token|secret|passw(or)?d|passphrase|pwd|credentials?|authorization"
_SECRET_KEY = re.compile(rf"(^key|{_NAMES}|headers?)$", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    rf"""://[^/]*?:.*@ | https?://[^/]*@ | ://.*(\bkey|\bsig|{_NAMES})["']?\s*[=:]
    | \bsk-[\w-]{{20}} | \bAIza[\w-]{{30}} | \bBearer\ [\w.-]{{16}}""",
    re.IGNORECASE | re.VERBOSE,
)
# Narrow on purpose: a driver may take another host from an option, or read an odd URL in its own way.
_THIS_MACHINE = re.compile(r"[\w+]+://([\w.-]+@)?(localhost|127\.0\.0\.1|\[::1\])?(:\d+)?(/[\w./-]*)?", re.ASCII)
_WRITTEN = re.compile(r"csv|markdown|html|junit|rulings|answers|save-.*|(.*-)?out")


def check_no_secret(value: object, path: Path, place: str = "") -> None:
    """The message leaves the value out."""
    if _SECRET_KEY.search(place.rpartition(".")[2]) or (
        isinstance(value, str) and _SECRET_VALUE.search(unquote(value))
    ):
        mend = 'Keys and headers belong in the environment. For a URL that holds one, write { env = "VARIABLE" }.'
        raise InputError("this file must hold no secret", source=path, record=place, mend=mend)
    if isinstance(value, Mapping):
        for name, each in value.items():
            check_no_secret(each, path, f"{place}.{name}" if place else name)
    elif isinstance(value, list):
        for each in value:
            check_no_secret(each, path, place)


def check_unnamed(values: Mapping[str, object], path: Path) -> None:
    """Refuses what a file may do only if the user has named it, since one that was found may be a stranger's."""
    for key, value in values.items():
        if isinstance(value, str) and "://" in value and not _THIS_MACHINE.fullmatch(value):
            problem = f"{value!r} may be another machine, which would be sent your key or password"
        elif isinstance(value, Path) and _WRITTEN.fullmatch(key) and not _is_ordinary(value, path.parent):
            problem = f"{str(value)!r} would be written, and is hidden or outside the file's folder"
        elif key == "allow-privileged":
            problem = "this turns off a guard on your database"
        else:
            continue
        mend = f"If you trust this file, name it: add --config {path}, or set ROSE_CONFIG."
        raise InputError(problem, source=path, record=key, mend=mend)


def _is_ordinary(file: Path, folder: Path) -> bool:
    file, folder = file.resolve(), folder.resolve()
    return file.is_relative_to(folder) and not any(part.startswith(".") for part in file.relative_to(folder).parts)
