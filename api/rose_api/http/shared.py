"""Parameters and conversions that several routes use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Annotated, Any, TypeVar

from fastapi import Path, Query

from rose.errors import InputError
from rose.formats.reading import Reading
from rose.formats.records import ItemList, Record, records_of
from rose.formats.submission import Submission, read_submission
from rose.runs.report import Report
from rose.runs.result import Result
from rose_api.documents import CaseIn, Page

T = TypeVar("T")
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Id = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


def page(items: list[T], offset: int, total: int) -> Page[T]:
    end = offset + len(items)
    return Page(items=items, total=total, next_offset=end if end < total else None)


def whole_cases(cases: Sequence[CaseIn], reading: Reading, field: str = "cases") -> Submission:
    with blaming(field, "predictions"):
        return read_submission([case.record() for case in cases], reading=reading)


@contextmanager
def blaming(field: str, instead_of: str | None = None) -> Iterator[None]:
    """Names the request's field in an error that names no source, or the library's word for it."""
    try:
        yield
    except InputError as error:
        if error.source not in (None, instead_of):
            raise
        raise InputError(error.problem, source=field, record=error.record, mend=error.mend) from None


def as_records(items: Sequence[object], field: str) -> list[Record]:
    return records_of(ItemList(field, [(f"record {number}", item) for number, item in enumerate(items, 1)]))


def result_fields(result: Result) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result)}


def run_fields(report: Report) -> dict[str, Any]:
    """What a reply says beside its results."""
    return {name: getattr(report, name) for name in ("judge", "validated", "signature", "usage", "warnings")}
