"""The emulator bqemulator, and what ROSE needs that it lacks."""

import json
import re
from contextlib import contextmanager
from dataclasses import replace

from support.conformance import DAY, MOMENT, SCRIPT, SHED, TIME, Engine
from support.servers import free_port
from support.warehouses.front import DUCKDB_ONLY, ENDLESS, TOOLS, Front, Request, forward, keyless, running, statements

# It would download DuckDB's extensions.
_SERVE = """
import sys
from bqemulator.config import Settings
from bqemulator.server import run_forever
from bqemulator.storage.engine import DuckDBEngine
DuckDBEngine._load_spatial = lambda engine: None
run_forever(Settings(rest_port=int(sys.argv[1]), grpc_port=0, enable_format_extensions=False))
"""
_PROJECT = "/bigquery/v2/projects/acme-data"
_IN_BED = {
    "name": "in_bed",
    "referencedTable": {"projectId": "acme-data", "datasetId": "garden", "tableId": "bed"},
    "columnReferences": [{"referencingColumn": "bed_id", "referencedColumn": "id"}],
}
_LACKING = {
    "dear": {"view": {"query": "SELECT name, bed_id FROM garden.plant WHERE price > 1"}},
    "bed": {"tableConstraints": {"primaryKey": {"columns": ["id"]}}},
    "plant": {"tableConstraints": {"primaryKey": {"columns": ["id"]}, "foreignKeys": [_IN_BED]}},
}
_TYPES = {"VARCHAR(20)": "STRING", "VARCHAR(8)": "STRING", "INTEGER": "INT64", "DECIMAL(6, 2)": "NUMERIC"}


def failure(status, reason, message):
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}}


def job_of(request):
    return request.json.get("configuration", {}) if request.path.endswith("/jobs") else {}


class Bigquery(Front):
    def __init__(self, inner):
        super().__init__()
        self._inner, self._held, self._writes = inner, {}, 0
        self.planned_bytes = {}  # for each query that is to have any
        self.state = "RUNNING"  # of the endless query

    def call(self, method, path, body):
        request = Request(method, _PROJECT + path, {"content-type": "application/json"}, json.dumps(body).encode())
        status, reply = forward(request, self._inner)
        assert status < 300 and not reply.get("errors"), reply
        return reply

    def execute(self, sql):
        self._writes += 1
        query = {"query": re.sub(r"(TABLE|INTO|VIEW|FROM) (?!shed)", r"\1 garden.", sql), "useLegacySql": False}
        self.call("POST", "/queries", query)

    def sql_in(self, request):
        return job_of(request).get("query", {}).get("query", "")

    def answer(self, request):
        job, held = job_of(request), next((name for name in self._held if name in request.path), None)
        if held:
            return 200, {"job": self._held.pop(held)} if request.path.endswith("/cancel") else self._held[held]
        if not job:
            status, reply = forward(request, self._inner)
            lacking = _LACKING.get(request.path.removeprefix(f"{_PROJECT}/datasets/garden/tables/"))
            return status, reply | lacking if lacking else reply
        body, sql = request.json, self.sql_in(request)
        if DUCKDB_ONLY.search(sql):
            return failure(400, "invalidQuery", "Syntax error")
        if "FROM PLANT" in sql:  # the emulator ignores letter case
            return failure(404, "notFound", "Not found: Table acme-data:garden.PLANT")
        kind = "SCRIPT" if "; DELETE" in sql else sql.split()[0].upper()
        if job.get("dryRun") and kind in ("SCRIPT", "COPY", "ATTACH"):  # which it would carry out in a dry run
            return 200, body | {"status": {"state": "DONE"}, "statistics": {"query": {"statementType": kind}}}
        if ENDLESS in sql and not job.get("dryRun"):  # the emulator could not be stopped
            return 200, self._held.setdefault(body["jobReference"]["jobId"], body | {"status": {"state": self.state}})
        if "__TABLES__" in sql:
            sql = f"SELECT 'bed' AS table_id, 2 AS row_count, {self._writes} AS last_modified_time"
        body["configuration"]["query"]["query"] = "SELECT 1" if ENDLESS in sql else sql
        status, reply = forward(replace(request, body=json.dumps(body).encode()), self._inner)
        if job.get("dryRun") and status == 200:
            reply["statistics"]["query"]["totalBytesProcessed"] = str(self.planned_bytes.get(sql, 0))
            if " UNION " in sql:  # whose type the emulator leaves out
                reply["statistics"]["query"]["statementType"] = "SELECT"
        return status, reply

    def busy(self):
        return self._held


@contextmanager
def start(folder):
    port = free_port()
    with running([TOOLS / "bqemulator/bin/python", "-c", _SERVE, str(port)], port, folder), Bigquery(port) as server:
        script = keyless(SCRIPT + SHED)
        for usual, own in _TYPES.items():
            script = script.replace(usual, own)
        for sql in statements("CREATE SCHEMA garden;" + script):
            server.execute(sql)
        plant = server.call("GET", "/datasets/garden/tables/plant", {}) | {"description": "What grows here"}
        plant["schema"]["fields"][3]["description"] = "in euros, with tax"
        server.call("PATCH", "/datasets/garden/tables/plant", plant)
        engine = Engine(
            "bigquery",
            f"bigquery://acme-data/garden?api_endpoint=http://127.0.0.1:{server.port}&access_token=hush-word&probes=on",
            busy=server.busy,
            change=server.execute,
            typed="STRUCT(1 AS b, [2] AS a), [1.50, 2], TIMESTAMP '2021-03-10 02:00:00+02'",
            clocks={
                **dict.fromkeys(("current_timestamp", "CURRENT_TIMESTAMP()", "current_datetime()"), MOMENT),
                **dict.fromkeys(("current_date", "current_date('Asia/Tokyo')"), DAY),
                "current_date('Pacific/Auckland')": "2021-03-21",
                "current_time()": TIME,
            },
        )
        yield server, engine
