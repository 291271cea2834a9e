"""The real ClickHouse engine, as the library chdb. That has no HTTP server, so this is one."""

import re
from contextlib import closing, contextmanager

from support.conformance import DAY, MOMENT, SCRIPT, SHED, Engine
from support.warehouses.front import Front, keyless, statements

_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})
_NOT_SETTINGS = ("database", "query", "query_id", "wait_end_of_query", "client_protocol_version")


def failure(message):
    return 500, message.encode(), {"X-ClickHouse-Exception-Code": re.search(r"\d+", message)[0]}


class Clickhouse(Front):
    def __init__(self, folder):
        import chdb

        super().__init__()
        self._connect = lambda: chdb.connect(str(folder))
        self._admin = self._connect()  # the engine stops with its last connection
        self.profile = []  # the user's settings

    def execute(self, sql):
        with closing(self._connect()) as session:
            session.query("USE garden" if "DATABASE" not in sql else "SELECT 1")
            return session.query(sql, "TSV").bytes().decode()

    def answer(self, request):
        given = request.parameters
        sql = request.body.decode() or given["query"]
        if killed := re.match(r"KILL QUERY WHERE query_id = '(.*)'", sql):
            # chdb chooses its own ids, so ours is kept as a comment.
            sql = f"KILL QUERY WHERE Settings['log_comment'] = '{killed[1]}' ASYNC"
        settings = {"log_comment": given.get("query_id", "")}
        settings |= {name: value for name, value in given.items() if name not in _NOT_SETTINGS}
        try:
            with closing(self._connect()) as session:
                session.query(f"USE {given.get('database', 'default')}")
                session.query(f"SET log_comment = '{settings.pop('log_comment')}'")
                for each in [*self.profile, *(f"{name} = '{value}'" for name, value in settings.items())]:
                    session.query(f"SET {each}")
                # Unlike the server, chdb would run several statements, and write the file that one names.
                session.query("SELECT formatQuery({sql:String})", params={"sql": sql.translate(_ESCAPES)})
                if "INTO OUTFILE" in sql:
                    raise RuntimeError("Code: 358. DB::Exception: It is not allowed. (INTO_OUTFILE_NOT_ALLOWED)")
                return 200, session.query(sql, "TSV").bytes()
        except Exception as error:
            return failure(str(error))

    def busy(self):
        return self.execute("SELECT query FROM system.processes WHERE Settings['readonly'] = '1'")


@contextmanager
def start(folder):
    with Clickhouse(folder / "data") as server:
        server.execute("CREATE DATABASE garden")
        for sql in statements(keyless(SCRIPT + SHED).replace("SCHEMA", "DATABASE").replace("DATE", "Nullable(Date)")):
            server.execute(f"{sql} ENGINE MergeTree ORDER BY ()" if sql.startswith("CREATE TABLE") else sql)
        server.execute("ALTER TABLE plant COMMENT COLUMN price 'in euros, with tax', MODIFY COMMENT 'What grows here'")
        moments = ("now()", "NOW('Asia/Tokyo')", "now64()", "now64(6)", "now64(3, 'UTC')", "current_timestamp")
        engine = Engine(
            "clickhouse",
            f"clickhouse://reader:hush-word@127.0.0.1:{server.port}/garden",
            busy=server.busy,
            change=server.execute,
            keys=False,
            typed="(1, [2])::Tuple(b Int8, a Array(Int8)), [1.50, 2], toDateTime('2021-03-10 09:00:00', 'Asia/Tokyo')",
            clocks={
                **dict.fromkeys((*moments, "UTCTimestamp()", "nowInBlock()"), MOMENT),
                **dict.fromkeys(("today()", "current_date", "curdate()"), DAY),
                "yesterday()": "2021-03-19",
                "toHour(now('Asia/Tokyo'))": 23,
            },
        )
        yield server, engine
        server._admin.close()
