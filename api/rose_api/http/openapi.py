"""Adds to the OpenAPI document what the middleware does, which FastAPI cannot see."""

from typing import Any

from fastapi import FastAPI

from rose_api.http.problems import MEDIA_TYPE, Problem

PROBLEMS: dict[int | str, dict[str, Any]] = {
    statuses: {"model": Problem, "description": "An RFC 9457 problem document."} for statuses in ("4XX", "5XX")
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes it safe to send this request again: a repeat gets the first response.",
    "schema": {"type": "string"},
}


def describe(app: FastAPI) -> dict[str, Any]:
    document = app.openapi()  # FastAPI caches it, so each step here must be safe to repeat
    for operations in document["paths"].values():
        for method, operation in operations.items():
            for statuses in PROBLEMS:
                content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
                operation["responses"][statuses]["content"] = content
            if method == "post" and _IDEMPOTENCY_KEY not in operation.setdefault("parameters", []):
                operation["parameters"].append(_IDEMPOTENCY_KEY)
    _plain_arrays(document["components"])
    return document


def _plain_arrays(node: object) -> None:
    """Describes a pair of like values with `items`, since some tools cannot read `prefixItems`."""
    if isinstance(node, dict):
        if (items := node.get("prefixItems")) and all(item == items[0] for item in items):
            node["items"] = node.pop("prefixItems")[0]
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _plain_arrays(child)
