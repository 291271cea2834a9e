"""Reads a file as text, and parses JSON and JSON Lines, with errors that say where and what to fix.

The parser keeps the line numbers and repeated keys that ``json.loads`` forgets.
"""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from rose.errors import InputError
from rose.phrases import shown

# Joining files with `cat` leaves their byte-order marks between the values.
_GAP = re.compile(r"[\s\ufeff]*")


def is_gzip(path: PurePath) -> bool:
    return path.suffix.lower() == ".gz"


def without_gzip(path: PurePath) -> PurePath:
    """The name whose stem and suffix tell what a file holds."""
    return path.with_suffix("") if is_gzip(path) else path


@contextmanager
def refusing_bad_gzip(source: object) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        mend = "Check that it was written in full, or take .gz off its name."
        raise InputError(f"the file cannot be read as gzip ({error})", source=source, mend=mend) from None


@contextmanager
def opened(path: Path) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    """A file's bytes, unpacked if its name ends in .gz. A fault in reading them becomes an InputError."""
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file, refusing_bad_gzip(path):
            yield file
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"the file is not UTF-8 (byte 0x{error.object[error.start]:02x})"
        raise InputError(problem, source=path, record=f"line {line}", mend="Save it as UTF-8.") from None
    except FileNotFoundError:
        raise InputError("no such file", source=path, mend="Check the path.") from None
    except IsADirectoryError:
        raise InputError("this is a folder", source=path, mend="Name a file in it.") from None
    except (OSError, ValueError) as error:
        problem = f"the file cannot be read ({getattr(error, 'strerror', None) or error})"
        raise InputError(problem, source=path, mend="Check the path and its permissions.") from None


def read_text(path: Path, *, may_be_empty: bool = False, keep_endings: bool = False) -> str:
    """The text of a file, with every line ending as a line feed unless they are to be kept."""
    with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="" if keep_endings else None) as decoded:
        text = decoded.read()
    if not may_be_empty and (not text or text.isspace()):
        raise InputError("the file is empty", source=path, mend="Check that it was written in full.")
    return text


def has_byte_order_mark(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with opened(path) as file:
        return file.read(3) == codecs.BOM_UTF8


def split_lines(text: str) -> list[str]:
    """Splits at line feeds only: ``str.splitlines`` would also cut a string literal at U+2028."""
    return text.removesuffix("\n").split("\n")


class RepeatingObject(dict[str, Any]):
    """A JSON object in which some key occurs more than once."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else RepeatingObject(pairs)


# Not strict, because SQL pasted into a string often brings its tabs and line breaks along.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def parse_json_values(text: str, source: str) -> list[tuple[int, Any]]:
    """Each top-level value with the line on which it starts: one for JSON, many for JSON Lines."""
    values: list[tuple[int, Any]] = []
    line, counted, end = 1, 0, 0
    while (start := _after_gap(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(error, source) from None
        except (RecursionError, ValueError) as error:
            fault = "is nested too deeply" if isinstance(error, RecursionError) else "holds too long a number"
            mend = "Give a list of objects whose fields are text."
            raise InputError(f"the JSON {fault}", source=source, record=f"line {line}", mend=mend) from None
        values.append((line, value))
    return values


def refuse_conflicting_keys(value: object, source: str, place: str | None) -> None:
    """Refuses an object that gives one key two values, of which a parser would keep only the last."""
    if isinstance(value, RepeatingObject):
        for key, given in value.pairs:
            if given is not value[key] and given != value[key]:
                problem = f"the key {shown(key)} occurs twice with different values"
                raise InputError(problem, source=source, record=place, mend="Keep one of them.")


def _after_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _syntax_error(error: json.JSONDecodeError, source: str) -> InputError:
    rest = error.doc[error.pos :].lstrip()
    if not rest or error.msg.startswith("Unterminated"):
        mend = "The text ends too soon: check that the file was written in full."
    elif rest[0] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        mend = "Remove the comma before the closing bracket."
    elif rest.startswith("```"):
        mend = "Remove the Markdown fence around the JSON."
    elif rest[0] in "/#":
        mend = "Remove the comment: JSON has none."
    elif rest[0] in "'\u201c\u201d":
        mend = "Put keys and text in straight double quotes."
    else:
        mend = "Mend the syntax there, or write the file with a JSON library."
    problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return InputError(problem, source=source, record=f"line {error.lineno}", mend=mend)
