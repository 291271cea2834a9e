"""A typed client for the service."""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx2
from pydantic import TypeAdapter, ValidationError

from rose.cases import Case, File
from rose.errors import InputError, Outage, RoseError
from rose.formats.fields import Submitted
from rose.formats.glossary import read_glossary
from rose.formats.python_values import cell_of, columns_and_rows
from rose.formats.reading import Columns, Reading
from rose.formats.writing import prediction_record, record_of
from rose.glossary import Glossary
from rose.runs.options import RunOptions
from rose_api.comparison_documents import ComparisonOut, HistoryPoint
from rose_api.documents import DatabaseOut, DatasetOut, Items, Page, ResultDetail, ResultOut, RunOut, ScoreOut

__all__ = ["Client", "ServiceError"]

T = TypeVar("T")
_PASSING_FAULTS = (429, 502, 503, 504)


class ServiceError(RoseError):
    """The service refused a request or could not be reached. `status` is None in the second case."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _ServiceOutage(ServiceError, Outage):
    pass


class Client:
    """Tries each request again for up to `patience` seconds while the service is busy or down.

    Every POST has an Idempotency-Key, so that is safe. `key` defaults to ROSE_API_KEY. The `choices` of the
    methods are `judge`, `now`, `timeout_seconds`, `retry_timeouts`, `rulings`, `glossary`, `no_execute`,
    `dialect`, `schema` and, for a run, `name`. A glossary and a schema are paths, which are read here.
    """

    def __init__(self, url: str, key: str | None = None, *, patience: float = 60) -> None:
        key = (key or os.environ.get("ROSE_API_KEY", "")).strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError("the service needs a key", mend="Set ROSE_API_KEY.")
        try:
            self._http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=600)
            if self._http.base_url.scheme not in ("http", "https"):
                raise httpx2.InvalidURL(url)
        except httpx2.InvalidURL:
            raise InputError("is not a URL such as http://localhost:8000", source="--server") from None
        self._patience = patience
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def score(self, case: Case | Mapping[str, Any], **choices: Any) -> ScoreOut:
        return self._call(ScoreOut, "POST", "/v1/score", json=_record(case), params=_given(choices))

    def submit(self, cases: Iterable[Case | Mapping[str, Any]], **choices: Any) -> RunOut:
        given = list(cases)
        body: dict[str, Any] = {"cases": list(map(_record, given))}
        ready = [case for case in given if isinstance(case, Case)]
        if len(ready) == len(given):
            # By position, so that a question that a benchmark repeats keeps each of its predictions.
            questions = [record_of(Submitted().to(case)) for case in ready]
            body = {"questions": questions, "predictions": list(map(prediction_record, ready))}
        return self._call(RunOut, "POST", "/v1/runs", json=body | _given(choices))

    def submit_file(
        self, predictions: File, dataset: str | None = None, *, field: Columns = None, **choices: Any
    ) -> RunOut:
        """`dataset` is a stored one's NAME or NAME@VERSION."""
        form = _given(choices | {"dataset": dataset, "field": _pairs(field)})
        # A form's plain fields are limited in size.
        files = {name: (name, form.pop(name).encode()) for name in ("glossary", "schema") if name in form}
        return self._call(RunOut, "POST", "/v1/runs/upload", files={"file": _file(predictions), **files}, data=form)

    def run(self, run_id: str) -> RunOut:
        return self._call(RunOut, "GET", f"/v1/runs/{run_id}")

    def wait(self, run_id: str, progress: Callable[[int, int], None] | None = None) -> RunOut:
        """Returns the run once it has ended."""
        pause = 0.05
        while (run := self.run(run_id)).summary is None:
            if progress:
                progress(run.finished_cases, run.cases)
            time.sleep(pause := min(1.5 * pause, 1))
        return run

    def cancel(self, run_id: str) -> RunOut:
        return self._call(RunOut, "POST", f"/v1/runs/{run_id}/cancel")

    def retry(self, run_id: str) -> RunOut:
        return self._call(RunOut, "POST", f"/v1/runs/{run_id}/retry")

    def results(self, run_id: str, **filters: Any) -> Iterator[ResultOut]:
        return self._paged(Page[ResultOut], f"/v1/runs/{run_id}/results", _given(filters))

    def compare(self, run_id: str, baseline: str | None = None, **filters: Any) -> ComparisonOut:
        """By default with the system's previous run. `change`, `offset` and `limit` choose the cases listed."""
        params = _given(filters | {"baseline": baseline})
        return self._call(ComparisonOut, "GET", f"/v1/runs/{run_id}/comparison", params=params)

    def history(self, run_id: str) -> Iterator[HistoryPoint]:
        """The runs of this run's system, the newest first."""
        return self._paged(Page[HistoryPoint], f"/v1/runs/{run_id}/history", {})

    def result(self, run_id: str, position: int) -> ResultDetail:
        return self._call(ResultDetail, "GET", f"/v1/runs/{run_id}/results/{position}")

    def upload_databases(self, file: File, db_id: str | None = None) -> list[DatabaseOut]:
        form = _given({"db_id": db_id})
        return self._call(Items[DatabaseOut], "POST", "/v1/databases", files={"file": _file(file)}, data=form).items

    def databases(self) -> list[DatabaseOut]:
        return self._call(Items[DatabaseOut], "GET", "/v1/databases").items

    def upload_dataset(self, name: str, file: File, *, hidden: bool | None = None, field: Columns = None) -> DatasetOut:
        form = _given({"name": name, "hidden": hidden, "field": _pairs(field)})
        return self._call(DatasetOut, "POST", "/v1/datasets", files={"file": _file(file)}, data=form)

    def _paged(self, kind: type[Page[T]], path: str, params: dict[str, Any]) -> Iterator[T]:
        offset: int | None = 0
        while offset is not None:
            page = self._call(kind, "GET", path, params=params | {"offset": offset, "limit": 1000})
            yield from page.items
            offset = page.next_offset

    def _call(self, kind: type[T], method: str, path: str, **content: Any) -> T:
        response = self._send(method, path, content)
        try:
            if response.is_success:
                return TypeAdapter(kind).validate_json(response.content)
            detail = response.json()["detail"]
        except (ValidationError, ValueError, LookupError, TypeError):
            detail = "the reply is not one of a ROSE service"
        error = _ServiceOutage if response.status_code == 429 or response.is_server_error else ServiceError
        raise error(f"The service answered {response.status_code}: {detail}", response.status_code)

    def _send(self, method: str, path: str, content: dict[str, Any]) -> httpx2.Response:
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        if "json" in content:  # the library's own encoder fails on NaN and lone surrogates, which predictions do hold
            headers["Content-Type"] = "application/json"
            content["content"] = json.dumps(content.pop("json"), default=_plain)
        started = time.monotonic()
        while True:
            waited = time.monotonic() - started
            try:
                response = self._http.request(method, path, headers=headers, **content)
            except httpx2.TransportError as error:
                # An address that has never answered is more likely mistyped than restarting.
                if waited >= (self._patience if self._has_answered else min(self._patience, 3)):
                    raise _ServiceOutage(f"The service cannot be reached: {error}") from error
                time.sleep(0.5)
                continue
            self._has_answered = True
            if response.status_code not in _PASSING_FAULTS or waited >= self._patience:
                return response
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked) if asked.isdecimal() else 1, self._patience - waited))


def _record(case: Case | Mapping[str, Any]) -> Mapping[str, Any]:
    return record_of(case) if isinstance(case, Case) else case


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    texts = {name: value.isoformat() for name, value in values.items() if hasattr(value, "isoformat")}
    if glossary := values.get("glossary"):
        definitions = (glossary if isinstance(glossary, Glossary) else read_glossary(glossary)).definitions
        texts["glossary"] = json.dumps(list(map(asdict, definitions)))
    if values.get("schema"):
        recorded = {name: values.get(name) for name in ("no_execute", "dialect", "schema")}
        texts["schema"] = json.dumps(RunOptions.of(recorded).schema)
    return {name: value for name, value in values.items() if value is not None} | texts


def _pairs(columns: Columns) -> list[str] | None:
    return [f"{name}={column}" for name, column in Reading.of(columns).columns.items()] or None


def _plain(value: object) -> object:
    """What JSON lacks, and a result that was built in Python may hold."""
    if table := columns_and_rows(value):
        return {"columns": table[0], "rows": table[1]}
    return cell.hex() if isinstance(cell := cell_of(value), bytes) else cell


def _file(file: File) -> tuple[str, bytes]:
    try:
        return Path(file).name, Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", source=file, mend="Check the path.") from error
