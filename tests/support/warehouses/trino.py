"""A real Trino server, with a catalog in memory and one of Iceberg files."""

import json
from contextlib import contextmanager
from dataclasses import replace

from support.conformance import DAY, MOMENT, SCRIPT, SHED, TIME, Engine
from support.servers import free_port
from support.warehouses.front import TOOLS, Front, forward, keyless, running, statements

_RULES = {
    "catalogs": [{"user": "admin", "allow": "all"}, {"allow": "read-only"}],
    "tables": [
        {"user": "reader", "table": "private", "privileges": []},
        {"privileges": ["SELECT", "INSERT", "DELETE", "OWNERSHIP", "GRANT_SELECT"]},
    ],
}
_GROUPS = {
    "rootGroups": [
        {"name": "all", "softMemoryLimit": "100%", "hardConcurrencyLimit": 20, "maxQueued": 20},
        {"name": "full", "softMemoryLimit": "100%", "hardConcurrencyLimit": 0, "maxQueued": 20},
    ],
    "selectors": [{"source": "waiting", "group": "full"}, {"group": "all"}],
}


def failure(kind, name, message="It failed"):
    error = {"errorType": kind, "errorName": name, "message": message}
    return 200, {"id": "1", "infoUri": "", "stats": {"state": "FAILED"}, "error": error}


class Trino(Front):
    """The driver names this front as its host, so the server's later addresses lead here too."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.state = "RUNNING"  # or PENDING, to send each query to a group that has no room

    def answer(self, request):
        # The server takes no password without TLS.
        headers = {name: value for name, value in request.headers.items() if name != "authorization"}
        headers |= {"x-trino-source": "waiting"} if self.state == "PENDING" else {}
        return forward(replace(request, headers=headers), self.inner)

    def execute(self, sql):
        import trino

        with trino.dbapi.connect("127.0.0.1", self.inner, "admin", catalog="memory", schema="garden") as connection:
            return connection.cursor().execute(sql).fetchall()

    def busy(self):
        return self.execute("SELECT query FROM system.runtime.queries WHERE user = 'reader' AND \"end\" IS NULL")


def _configure(folder, port, home):
    files = {
        "config.properties": f"coordinator=true\nhttp-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\n"
        "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\nweb-ui.enabled=false\n"
        "task.concurrency=1\nquery.min-expire-age=1m",
        "etc/catalog/memory.properties": "connector.name=memory",
        "etc/catalog/lake.properties": "connector.name=iceberg\niceberg.catalog.type=TESTING_FILE_METASTORE\n"
        f"hive.metastore.catalog.dir=file://{folder}/lake",
        "etc/access-control.properties": "access-control.name=file\nsecurity.config-file=rules.json",
        "etc/resource-groups.properties": "resource-groups.configuration-manager=file\n"
        "resource-groups.config-file=groups.json",
        "rules.json": json.dumps(_RULES),
        "groups.json": json.dumps(_GROUPS),
    }
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "plugin").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    for plugin in ("memory", "iceberg", "resource-group-managers"):  # all of them would take minutes to load
        (folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)


@contextmanager
def start(folder):
    port, home = free_port(), TOOLS / "trino/opt/trino-server"
    _configure(folder, port, home)
    java = [TOOLS / "trino/bin/java", "-Xmx1G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
    command = [*java, "-Dconfig=config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]

    def ready(reply):
        return reply[0] == 200 and not reply[1]["starting"]

    with running(command, port, folder, ready, "/v1/info"), Trino(port) as server:
        script = keyless(SCRIPT + SHED).replace("'202", "DATE '202")
        script = script.replace("DECIMAL(6, 2)", "DECIMAL(6, 2) COMMENT 'in euros, with tax'")
        for sql in statements("CREATE SCHEMA garden;" + script + "COMMENT ON TABLE plant IS 'What grows here'"):
            server.execute(sql)
        moments = ("now()", "current_timestamp", "current_timestamp(6)", "localtimestamp", "localtimestamp(0)")
        engine = Engine(
            "trino",
            f"trino://reader@127.0.0.1:{server.port}/memory",
            busy=server.busy,
            typed="""JSON '{"b": 1, "a": [2]}', ARRAY[1.50, 2], TIMESTAMP '2021-03-10 02:00:00 +02:00'""",
            keys=False,
            clocks={
                **dict.fromkeys(moments, MOMENT),
                "current_date": DAY,
                "localtime": TIME,
                "current_time": f"{TIME}+00:00",
            },
        )
        yield server, engine
