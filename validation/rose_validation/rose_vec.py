"""Fetches ROSE-VEC and its authors' recorded verdicts, which state no licence and so cannot be shipped."""

import hashlib
import json
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.judging.registry import AUTHORS_JUDGE
from rose.store.store import home

NAME = "rose-vec"
COMMIT = "cdc64b93de4f01184e58fe5929ec9db8388ddc64"
ORIGIN = f"https://raw.githubusercontent.com/CedricPei/ROSE/{COMMIT}"
LABELS = "data/annotations/rose-vec-{}.json"
VERDICTS = "output/rose-vec/rose-vec-{}/o3/ROSE/eval_results.json"
DIGESTS = {
    LABELS.format("bird"): "996631db0bb24f36c19fbe3170d7209e3d613b9eb1b4426b2288db7a949a980f",
    LABELS.format("spider"): "2b82d468d63e618c29da71115f31b2003310d4f3494258ee467c751e157a41dc",
    VERDICTS.format("bird"): "ac897b0298562564c8cfcd4c0fd8026c2766853c4e6a5ce5738cb780a77e6a02",
    VERDICTS.format("spider"): "96933ac233a1a1434a59ea55ff200125e7c5d8022e9bd26929014bc0e0354e51",
}
WHERE_THE_DATABASES_ARE = (
    "The databases are not included. Get BIRD's dev databases from https://bird-bench.github.io and Spider's test "
    "databases from https://yale-lily.github.io/spider, and copy or link their folders into one folder."
)
_MOST_BYTES = 50_000_000


def labelled_path(given: Path) -> Path:
    """The fetched set, if it is asked for by name and no file has that name."""
    if str(given) != NAME or given.is_file():
        return given
    path = default_folder() / f"{NAME}.json"
    if not path.exists():
        raise InputError("has not been fetched", source=NAME, mend=f"Run `rose data fetch {NAME}`.")
    return path


def default_folder() -> Path:
    return home() / "data"


def fetch(origin: str, folder: Path) -> tuple[Path, Path]:
    """Writes the labelled cases and the verdicts, once every file has passed its check."""
    merged = {
        folder / f"{NAME}.json": _both_sets(origin, LABELS),
        folder / f"{AUTHORS_JUDGE}.json": _both_sets(origin, VERDICTS),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, records in merged.items():
            draft = path.with_suffix(".part")
            draft.write_text(json.dumps(records, indent=1), encoding="utf-8")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", source=folder) from error
    labelled, verdicts = merged
    return labelled, verdicts


def _both_sets(origin: str, template: str) -> list[dict[str, Any]]:
    """The two sets reuse ids, so each id gets its set's name."""
    return [
        record | {"question_id": f"{part}-{record['question_id']}"}
        for part in ("bird", "spider")
        for record in json.loads(_checked(origin, template.format(part)))
    ]


def _checked(origin: str, path: str) -> bytes:
    source = f"{origin.rstrip('/')}/{path}"
    mend = f"Give --from a clone of github.com/CedricPei/ROSE at commit {COMMIT[:7]}, with its line endings unchanged."
    try:
        if origin.startswith(("http://", "https://")):
            with urllib.request.urlopen(source, timeout=60) as response:
                content: bytes = response.read(_MOST_BYTES)
        else:
            content = Path(source).read_bytes()
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"cannot be fetched ({error})", source=source, mend=mend) from error
    if hashlib.sha256(content).hexdigest() != DIGESTS[path]:
        raise InputError("is not the pinned file: its SHA-256 differs", source=source, mend=mend)
    return content
