"""Reads BIRD's ``database_description`` CSVs as one short note for each column."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rose.phrases import listed

_NAME = "originalcolumnname"
# BIRD sometimes puts a value description one cell too far, under no heading.
_NOTE_HEADINGS = ("columnname", "columndescription", "valuedescription", "")
_BOILERPLATE = re.compile(r"common\s*sense\s+(?:evidence|reasoning)\s*[:\uff1a]?", re.IGNORECASE)
# BIRD's bullets were decoded as Latin-1 at some point, which left control characters.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FILLER = frozenset({"the", "of"})


def read_descriptions(
    folder: Path, columns: Mapping[str, Sequence[str]]
) -> tuple[dict[tuple[str, str], str], list[str]]:
    """Returns notes by (table, column), spelt as in the schema, and warnings. A bad file gives only a warning.

    Args:
        folder: Holds one CSV for each table. Most databases have no such folder, which is no fault.
        columns: The names of each table's columns.
    """
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".csv")
    except FileNotFoundError:
        return {}, []
    except OSError as error:
        return {}, [f"{folder}: the descriptions cannot be read ({error.strerror})"]
    notes: dict[tuple[str, str], str] = {}
    warnings = []
    for path in paths:
        if path.name.startswith("."):  # macOS leaves "._table.csv" in archives
            continue
        table = _match(path.stem, columns)
        if table is None:
            warnings.append(f"{path}: ignored, because the database has no table of this name")
            continue
        unmatched = []
        try:
            for name, parts in _described_columns(path):
                column = _match(name, columns[table])
                if column is None:
                    unmatched.append(name)
                elif note := _note(column, parts):
                    notes[table, column] = note
        except (OSError, csv.Error) as error:
            warnings.append(f"{path}: the descriptions cannot be read ({error})")
        if unmatched:
            warnings.append(f"{path}: ignored columns that {table} does not have: {listed(unmatched)}")
    return notes, warnings


def _described_columns(path: Path) -> Iterator[tuple[str, list[str]]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headings = next((cells for row in rows if _NAME in (cells := [_letters(cell) for cell in row])), None)
        if headings and "\0" not in text[:100]:  # in UTF-16 the letters would match too
            break
    else:
        raise csv.Error("no header row with original_column_name; save it as UTF-8 CSV with BIRD's headings")
    at = headings.index(_NAME)
    for row in rows:
        if at < len(row) and row[at].strip():
            cells_by_heading = list(zip(headings + [""] * len(row), row, strict=False))
            parts = [cell for wanted in _NOTE_HEADINGS for name, cell in cells_by_heading if name == wanted]
            yield row[at].strip(), parts


def _match(name: str, real_names: Iterable[str]) -> str | None:
    """The one real name that is spelt the same or, failing that, nearly so."""
    for fold in (str, str.casefold, _letters):
        wanted = fold(name)
        matches = [real for real in real_names if fold(real) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def _note(column: str, cells: Sequence[str]) -> str:
    parts = [" ".join(_BOILERPLATE.sub(" ", _CONTROLS.sub(" ", cell)).split()).strip(";, ") for cell in cells]
    kept: list[str] = []
    for part in parts:
        if part and not _restates(part, column) and not any(_contains(other, part) for other in kept):
            kept = [*(other for other in kept if not _contains(part, other)), part]
    return "; ".join([*(part.removesuffix(".") for part in kept[:-1]), *kept[-1:]])


def _restates(part: str, column: str) -> bool:
    """Whether a part is only the column's name, as "the id of the account" is for account_id."""
    words = [word for word in _words(part) if word not in _FILLER]
    name = _words(column)
    return "".join(name) in ("".join(words), "".join(_words(part))) or sorted(words) == sorted(name)


def _contains(whole: str, part: str) -> bool:
    return f" {' '.join(_words(part))} " in f" {' '.join(_words(whole))} "


def _words(text: str) -> list[str]:
    # Signs count as words, since "< 5" and "> 5" say different things.
    return re.findall(r"[^\W_]+|[<>=+%#]", text.casefold())


def _letters(text: str) -> str:
    return "".join(_words(text))
