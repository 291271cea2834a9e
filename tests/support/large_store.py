"""Fills a running service with data of any size, and measures what each GET page and route loads from the store."""

import asyncio
import json
import re
import time
import uuid
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi.openapi.utils import get_openapi
from starlette.testclient import TestClient

from rose.runs.summary import summarize
from rose.store.store import Store, utc_now
from rose.store.tables import run_cases, runs
from rose_api.pages import routes as page_routes
from rose_api.service.runs import Runs
from rose_api.service.service import Service
from rose_api.service.settings import ServiceSettings
from rose_api.site import create_app
from support.deployment import ADMIN_KEY

PATIENCE = 3600


def fill(deployment, db_id, *, cases, questions, systems):
    """Returns what the routes' paths take: the ids in each section, and the other values."""
    name = f"large-{uuid.uuid4().hex[:8]}"

    def post(path, **request):
        response = deployment.admin.post(path, timeout=PATIENCE, **request)
        assert response.is_success, response.text
        return response.json()

    def finished(path, **body):
        return deployment.finished(post(path, json=body)["id"], PATIENCE)["id"]

    def asked(n):
        # The audit flags every other gold, which does not run.
        gold = f"SELECT {n}" + " FROM nowhere" * (n % 2)
        return {"question_id": n, "db_id": db_id, "question": f"What is number {n}?", "SQL": gold}

    plain = [asked(n) | {"SQL": f"SELECT {n}"} for n in range(max(cases, questions))]
    for records in (plain[:questions], list(map(asked, range(questions))), plain[:questions]):
        post("/v1/datasets", data={"name": name}, files={"file": ("dev.json", json.dumps(records))})
    audit = finished("/v1/audits", dataset=f"{name}@2")
    right, wrong = (
        finished("/v1/runs", dataset=name, name="best", predictions=[f"SELECT ({n + by})" for n in range(questions)])
        for by in (0, 1)
    )
    for slip in (0, 1):  # the second run breaks half of what the first passed
        whole = [case | {"predicted_sql": f"SELECT {n + slip * n % 2}"} for n, case in enumerate(plain[:cases])]
        large = finished("/v1/runs", name=name, cases=whole)
    with Store(deployment.store_url) as store:
        _blend(store, right, wrong, systems - 1)
    board = post("/v1/leaderboards", json={"name": name, "dataset": name})["id"]
    ids = {"runs": [large, wrong], "audits": [audit], "leaderboards": [board]}
    places = {"version": 2, "position": 1, "identity": "1-1", "number": 1, "db_id": db_id}
    return ids, {"name": name, "system": "system-0", "other": "system-1", **places}


def _blend(store, right, wrong, count):
    """Adds systems of rising skill, each with some rows of one run and the rest of the other. Scoring is too slow."""
    sources = [Runs(store).get(run_id) for run_id in (right, wrong)]
    results = [[entry.result for entry in Runs(store).entries(source)[0]] for source in sources]
    for system in range(count):
        run_id, skill = uuid.uuid4().hex, 400 + 400 * system // count

        def passes(position, system=system, skill=skill):
            return (position * 7919 + 31 * system) * (system + 1) % 1009 < skill

        summary = summarize([results[not passes(at)][at] for at in range(sources[0].cases)])
        own = {"id": run_id, "name": f"system-{system}", "summary": asdict(summary), "created": utc_now()}
        taken = run_cases.c.run_id == sa.case((passes(run_cases.c.position), right), else_=wrong)
        columns = [sa.literal(run_id) if column.name == "run_id" else column for column in run_cases.c]
        rows = sa.select(*columns).where(run_cases.c.run_id.in_([right, wrong]), taken)
        with store.writing() as connection:
            head = connection.execute(runs.select().where(runs.c.id == right)).mappings().one()
            connection.execute(runs.insert().values({**head, **own}))
            connection.execute(run_cases.insert().from_select(list(run_cases.c), rows))


class Load(NamedTuple):
    status: int
    seconds: float
    rows: int  # fetched from the store
    fetched: int  # characters of text in those rows
    sent: int  # bytes


def addresses(app, ids, values, **optional):
    """Every GET page and route that the data gives an address, by its path. A run's are there for each run."""
    modules = [module for module in vars(page_routes).values() if hasattr(module, "router")]
    pages = get_openapi(title="Pages", version="1", routes=[route for each in modules for route in each.router.routes])
    found = {}
    for path, methods in (pages["paths"] | app.openapi()["paths"]).items():
        if "get" not in methods:
            continue
        taken = [each for each in methods["get"].get("parameters", ()) if each["in"] == "query"]
        query = {each["name"]: values[each["name"]] for each in taken if each["required"]}
        query |= {each["name"]: optional[each["name"]] for each in taken if each["name"] in optional}
        section = path.removeprefix("/v1").split("/")[1]
        for place, own in enumerate(ids.get(section, ()) if "{id}" in path else [None]):
            given = values | {"id": own} | ({"name": "offline"} if section == "judges" else {})
            found[path + " (on the dataset)" * place] = f"{path.format(**given)}?{urlencode(query)}"
    return found


@contextmanager
def measuring(deployment, databases):
    """A second server on the same store, in this process so that its rows can be counted, and its way to measure."""
    counts = [0, 0]

    def count(_, row):
        counts[0] += 1
        counts[1] += sum(len(cell) for cell in row if isinstance(cell, str))
        return row

    def measure(address):
        counts[:], started = (0, 0), time.perf_counter()
        response = client.get(address, follow_redirects=False)
        return Load(response.status_code, time.perf_counter() - started, *counts, len(response.content))

    with Store(deployment.store_url) as store:
        sa.event.listen(store.engine, "checkout", lambda connection, *_: setattr(connection, "row_factory", count))
        service = Service(ServiceSettings(databases=Path(databases)), store)
        app = create_app(service, asyncio.Event())
        client = TestClient(app, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
        with client, client.portal.wrap_async_context_manager(service):
            token = re.search(r'name="token" value="(\w+)"', client.get("/sign-in").text)[1]
            client.post("/sign-in", data={"token": token, "key": ADMIN_KEY}).raise_for_status()
            yield app, measure
