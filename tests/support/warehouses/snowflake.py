"""The emulator fakesnow, and what the present connector and ROSE need that it lacks."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

from support.conformance import DAY, MOMENT, SCRIPT, SHED, TIME, Engine
from support.servers import free_port
from support.warehouses.front import DUCKDB_ONLY, ENDLESS, TOOLS, Front, Request, forward, running, statements

SESSION = 4711
_PLANT = '"PUBLIC"."PLANT"'
_IN_BED = "SELECT 'PUBLIC' pk_schema_name, 'BED' pk_table_name, 'ID' pk_column_name, 'BED_ID' fk_column_name"


def failure(number, state, message):
    code = f"{number:06d}"
    return 200, {"data": {"errorCode": code, "sqlState": state}, "code": code, "message": message, "success": False}


class Snowflake(Front):
    def __init__(self, inner):
        super().__init__()
        self._inner, self._held = inner, []
        self.planned_bytes = {}  # for each query that is to have any
        login = {"data": {"SESSION_PARAMETERS": {}}}
        target = "/session/v1/login-request?databaseName=garden&schemaName=public"
        self._token = forward(Request("POST", target, {}, json.dumps(login).encode()), inner)[1]["data"]["token"]

    def execute(self, sql):
        request = Request(
            "POST", "/queries/v1/query-request", {"authorization": f'Snowflake Token="{self._token}"'}, b""
        )
        status, reply = self._run(request, sql)
        assert (status, reply["success"]) == (200, True), reply

    def _run(self, request, sql):
        return forward(replace(request, body=json.dumps({"sqlText": sql}).encode()), self._inner)

    def sql_in(self, request):
        return request.json.get("sqlText", "") if request.path.endswith("query-request") else ""

    def answer(self, request):
        sql = self.sql_in(request)
        if sql.startswith("EXPLAIN USING JSON "):
            return self._run(
                request,
                f"SELECT '{json.dumps({'GlobalStats': {'bytesAssigned': self.planned_bytes.get(sql[19:], 0)}})}'",
            )
        if sql.startswith("SHOW IMPORTED KEYS"):  # for which the emulator lists primary keys
            return self._run(request, f"{_IN_BED} WHERE {sql.endswith(_PLANT)}")
        if DUCKDB_ONLY.search(sql):
            return failure(1003, "42000", "SQL compilation error: syntax error")
        if ENDLESS in sql:  # the emulator could not be stopped
            self._held.append(cancelled := threading.Event())
            cancelled.wait(60)
            return failure(604, "57014", "SQL execution canceled")
        if sql == f"SELECT SYSTEM$CANCEL_ALL_QUERIES({SESSION})":
            while self._held:
                self._held.pop().set()
            return self._run(request, "SELECT 'cancelled'")
        status, reply = forward(request, self._inner)
        if request.path.endswith("login-request"):
            reply["data"] |= {"masterToken": "master", "sessionId": SESSION}
            reply["data"] |= {"validityInSeconds": 3600, "masterValidityInSeconds": 14400}
        if sql and status == 500:  # its answer to most SQL that it cannot run
            return failure(1003, "42000", re.sub(r"\s+", " ", reply["message"]))
        return status, reply

    def busy(self):
        return self._held


@contextmanager
def start(folder):
    port = free_port()
    command = [TOOLS / "fakesnow/bin/uvicorn", "fakesnow.server:app", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, port, folder), Snowflake(port) as server:
        shed = SHED.replace("SCHEMA shed;", "SCHEMA shed; USE SCHEMA public;")
        for sql in statements(SCRIPT + shed + "COMMENT ON TABLE plant IS 'What grows here'"):
            server.execute(sql)
        with suppress(AssertionError):  # the emulator does it, and then fails to describe the result
            server.execute("COMMENT ON COLUMN plant.price IS 'in euros, with tax'")
        moments = ("current_timestamp", "CURRENT_TIMESTAMP(3)", "localtimestamp()", "getdate()", "sysdate()")
        engine = Engine(
            "snowflake",
            f"snowflake://reader:hush-word@acme:{server.port}/garden/public?host=127.0.0.1&protocol=http&probes=on",
            busy=server.busy,
            change=server.execute,
            guarded=False,
            typed="""parse_json('{"b": 1, "a": [2]}'), parse_json('[1.50, 2]'), '2021-03-10'::TIMESTAMP_NTZ""",
            clocks={**dict.fromkeys(moments, MOMENT), "current_date()": DAY, "current_time": TIME},
        )
        yield server, engine
