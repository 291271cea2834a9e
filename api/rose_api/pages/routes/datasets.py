"""The datasets, and the versions of each."""

from contextlib import suppress
from itertools import pairwise

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose.errors import InputError
from rose.formats.field_values import list_from
from rose_api.documents import DatasetChange, DatasetName
from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.routes import datasets as api
from rose_api.http.shared import Offset
from rose_api.pages.forms import Fields, lines_of, paging, read
from rose_api.pages.sessions import go_to, page
from rose_api.service.datasets import Change, golds_differ
from rose_api.service.errors import NotFound

router = APIRouter(prefix="/datasets")
_DATASETS_A_PAGE, _VERSIONS_A_PAGE, _CHANGES_A_PAGE = 50, 10, 25


@router.get("")
def datasets_page(request: Request, _: Submitter, service: TheService, offset: Offset = 0) -> Response:
    newest, total = service.datasets.listing(offset, _DATASETS_A_PAGE)
    return page(request, "datasets", datasets=newest, paging=paging("/datasets", offset, _DATASETS_A_PAGE, total))


@router.post("")
def upload(fields: Fields, key: Curator, service: TheService) -> Response:
    """Only a clear choice shows a new dataset's golds, and no upload shows those of a hidden one."""
    gold = fields.get("gold") if getattr(fields.get("gold"), "filename", None) else None
    form, last = read(api.DatasetUpload, fields | {"gold": gold, "field": lines_of(fields, "field")}), None
    with suppress(NotFound):
        last = service.datasets.find(form.name)
    if last and last.hidden and form.hidden is False:
        mend = "Choose Only aggregates. To show all its versions, use the dataset's own page."
        raise InputError(f"{last.name} is a hidden dataset", source="hidden", mend=mend)
    if not last and form.hidden is None:
        form = form.model_copy(update={"hidden": True})
    added = api.upload_dataset(form, key, service)
    return go_to(f"/datasets/{added.name}" + "?unchanged=true" * bool(last and last.version == added.version))


@router.get("/{name}")
def dataset_page(
    request: Request,
    name: DatasetName,
    key: Submitter,
    service: TheService,
    offset: Offset = 0,
    unchanged: bool = False,
) -> Response:
    datasets, curates = service.datasets, key.acts_as("curator")
    newest = datasets.find(name)
    versions, total = datasets.listing(offset, _VERSIONS_A_PAGE + 1, name)  # and the one that the last comes after
    listed = versions[:_VERSIONS_A_PAGE]
    return page(
        request,
        "dataset",
        dataset=newest,
        versions=listed,
        changes={new.version: datasets.changes(old, new) for new, old in pairwise(versions) if curates},
        changed_twice={new.version: datasets.changed_twice(old, new) for new, old in pairwise(versions) if curates},
        has_lines={each.version: datasets.has_all_queries(each) for each in listed if curates},
        layouts={each.version: datasets.layout(each) for each in listed if curates},
        upload_warnings=datasets.warnings(newest) if curates else [],
        unchanged=unchanged,
        paging=paging(f"/datasets/{name}", offset, _VERSIONS_A_PAGE, total),
    )


@router.post("/{name}/hiding")
def hide(name: DatasetName, fields: Fields, key: Curator, service: TheService) -> Response:
    api.change_dataset(name, read(DatasetChange, fields), key, service)
    return go_to(f"/datasets/{name}")


@router.get("/{name}/{version}/changes")
def changes_page(
    request: Request,
    name: DatasetName,
    version: api.Version,
    key: Curator,
    service: TheService,
    since: api.Since = None,
    change: Change | None = None,
    offset: Offset = 0,
) -> Response:
    found = api.list_dataset_changes(name, version, key, service, since, change, offset, _CHANGES_A_PAGE)
    old, new = (service.datasets.find(name, number) for number in (since or version - 1, version))
    kept = {"since": old.version} | ({"change": change} if change else {})
    return page(
        request,
        "dataset_changes",
        dataset=new,
        since=old.version,
        counts=service.datasets.changes(old, new),
        changed_twice=service.datasets.changed_twice(old, new),
        golds_differ=golds_differ,
        chosen=change,
        items=found.items,
        golds=lambda record: ";\n".join(list_from(record.get("gold_sql"))),
        paging=paging(f"/datasets/{name}/{version}/changes", offset, _CHANGES_A_PAGE, found.total, **kept),
    )


@router.get("/{name}/{version}/export")
def export(
    name: DatasetName, version: api.Version, key: Curator, service: TheService, format: api.Format = "uploaded"
) -> Response:
    return api.export_dataset(name, version, key, service, format)
