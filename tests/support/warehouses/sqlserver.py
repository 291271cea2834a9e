"""A stand-in for SQL Server: enough of its protocol, TDS, for the real driver. DuckDB runs what sqlglot translates.

It shows that the driver is used rightly. It cannot show that SQL Server accepts a statement.
"""

import select
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal

import duckdb
import sqlglot

from support.conformance import DAY, MOMENT, SCRIPT, SHED, Engine
from support.warehouses.front import TROUBLE

_CATALOG = """
CREATE SCHEMA sys;
CREATE VIEW sys.schemas AS SELECT oid AS schema_id, replace(schema_name, 'main', 'dbo') AS name FROM duckdb_schemas();
CREATE VIEW sys.objects AS
    SELECT table_oid AS object_id, schema_oid AS schema_id, table_name AS name, 'U' AS type, 0 AS is_ms_shipped, comment
    FROM duckdb_tables()
    UNION ALL SELECT view_oid, schema_oid, view_name, 'V', internal OR schema_name = 'sys', comment FROM duckdb_views();
CREATE VIEW sys.sql_modules AS SELECT view_oid AS object_id, sql AS definition FROM duckdb_views();
CREATE VIEW sys.columns AS SELECT table_oid AS object_id, column_index AS column_id, column_name AS name,
    data_type AS user_type_id, comment FROM duckdb_columns();
CREATE VIEW sys.types AS SELECT DISTINCT user_type_id, lower(user_type_id) AS name FROM sys.columns;
CREATE VIEW sys.extended_properties AS
    SELECT 1 AS class, 'MS_Description' AS name, object_id AS major_id, 0 AS minor_id, comment AS value FROM sys.objects
    UNION ALL SELECT 1, 'MS_Description', object_id, column_id, comment FROM sys.columns;
CREATE VIEW sys.index_columns AS SELECT object_id, 1 AS index_id, column_id FROM sys.columns WHERE name = 'id';
CREATE VIEW sys.indexes AS SELECT object_id, index_id, 1 AS is_primary_key FROM sys.index_columns;
CREATE VIEW sys.foreign_key_columns AS
    SELECT 1 AS constraint_object_id, p.object_id AS parent_object_id, 3 AS parent_column_id,
        b.object_id AS referenced_object_id, 1 AS referenced_column_id
    FROM sys.objects p, sys.objects b WHERE p.name = 'plant' AND b.name = 'bed' AND p.schema_id = b.schema_id;
CREATE MACRO db_name() AS 'garden';
CREATE MACRO serverproperty(name) AS '16.0.1000.6';
CREATE MACRO fn_my_permissions(a, b) AS TABLE SELECT unnest(getvariable('rights')) AS permission_name;
COMMENT ON COLUMN plant.price IS 'in euros, with tax'; COMMENT ON TABLE plant IS 'What grows here';
SET integer_division = true; SET enable_external_access = false; SET threads = 1;
"""
_COLLATION = bytes.fromhex("0904d00034")
_LOGIN, _BATCH, _PRELOGIN = 0x10, 0x01, 0x12


def _wide(text, size="B"):
    return struct.pack(f"<{size}", len(text)) + text.encode("utf-16-le")


def _sized(token, body):
    return struct.pack("<BH", token, len(body)) + body


def _done(status=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, 0)


def failure(number, severity, message):
    body = struct.pack("<IBB", number, 1, severity) + _wide(message, "H") + _wide("test") + _wide("") + bytes(4)
    return _sized(0xAA, body) + _done(2)


def _encoding(sample):
    """A column's type, and how a value of it is sent."""
    if isinstance(sample, int):
        return b"\x26\x08", lambda value: struct.pack("<Bq", 8, value)
    if isinstance(sample, float):
        return b"\x6d\x08", lambda value: struct.pack("<Bd", 8, value)
    if isinstance(sample, Decimal):
        return (
            b"\x6a\x11\x26\x06",
            lambda value: bytes([17, value >= 0]) + abs(int(value * 10**6)).to_bytes(16, "little"),
        )
    if isinstance(sample, datetime):
        since = datetime(1900, 1, 1)
        return b"\x6f\x08", lambda value: struct.pack("<BiI", 8, (value - since).days, (value - since).seconds * 300)
    if isinstance(sample, date):
        return b"\x28", lambda value: b"\x03" + (value.toordinal() - 1).to_bytes(3, "little")
    return b"\xe7\x40\x1f" + _COLLATION, lambda value: struct.pack("<H", 2 * len(value)) + value.encode("utf-16-le")


def table(names, rows):
    """A result, without the token that ends it."""
    kinds = [_encoding(next((row[n] for row in rows if row[n] is not None), "")) for n in range(len(names))]
    parts = [struct.pack("<BH", 0x81, len(names))]
    parts += [struct.pack("<IH", 0, 1) + kind + _wide(name[:128]) for name, (kind, _) in zip(names, kinds, strict=True)]
    for row in rows:
        parts.append(b"\xd1")
        for value, (kind, encode) in zip(row, kinds, strict=True):
            parts.append(encode(value) if value is not None else b"\xff\xff" if kind[0] == 0xE7 else b"\x00")
    return b"".join(parts)


def results(*tables):
    return _done(1).join(tables) + _done()


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.database = self.server.database.cursor()
        while header := self.rfile.read(8):
            body = self.rfile.read(int.from_bytes(header[2:4]) - 8)
            while not header[1] & 1:
                header = self.rfile.read(8)
                body += self.rfile.read(int.from_bytes(header[2:4]) - 8)
            reply = self._answer(header[0], body)
            for start in range(0, len(reply), 4088):
                part = reply[start : start + 4088]
                self.wfile.write(struct.pack(">BBHHBB", 4, start + 4088 >= len(reply), len(part) + 8, 0, 1, 0) + part)

    def _answer(self, kind, body):
        if kind == _PRELOGIN:  # a version, and no encryption
            return bytes.fromhex("00000b0006 0100110001 ff 100003e80000 02")
        if kind == _LOGIN:
            return self._log_in(body)
        if kind != _BATCH:
            return _done(0x20)  # acknowledges a cancellation
        sql = body[int.from_bytes(body[:4], "little") :].decode("utf-16-le")
        self.server.sent.append(sql)
        if self.server.trouble and TROUBLE in sql:
            return self.server.trouble
        if "BEGIN TRANSACTION" in sql:
            self.database.begin()
        if sql.lower().startswith(("set ", "use ")):
            return _done()
        self.server.running.append(sql)
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(self._run, sql)
            while not work.done():
                if select.select([self.connection], [], [], 0.005)[0]:  # it has hung up, or cancelled
                    self.database.interrupt()
        self.server.running.remove(sql)
        return work.result()

    def _log_in(self, body):
        user, hidden = (body[at : at + 2 * size] for at, size in struct.iter_unpack("<HH", body[40:48]))
        password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xF0 for byte in hidden).decode("utf-16-le")
        if password != "hush-word":
            return failure(18456, 14, "Login failed.")
        rights = ["DELETE"] * (user.decode("utf-16-le") == "owner")
        self.database.execute(f"SET VARIABLE rights = {rights}::VARCHAR[]; SET integer_division = true")
        greeting = _sized(0xAD, bytes.fromhex("01 74000004") + _wide("Microsoft SQL Server") + bytes([16, 0, 3, 232]))
        return _sized(0xE3, b"\x07\x05" + _COLLATION + b"\x00") + greeting + _done()

    def _run(self, sql):
        try:
            found = []
            for statement in sqlglot.transpile(sql.replace("SCHEMA_NAME()", "'dbo'"), "tsql", "duckdb"):
                rows = self.database.execute(statement).fetchmany(10_000)
                found.append(table([column[0] for column in self.database.description], rows))
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            return failure(102, 15, str(error)[:200])
        return results(*found)


class Sqlserver(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Session)
        self.database = duckdb.connect(folder / "garden.duckdb")
        self.database.execute(SCRIPT + SHED + _CATALOG)
        self.sent, self.running = [], []
        self.trouble = None  # a test's reply to a query that asks for it

    def handle_error(self, request, address):
        """A driver that passes its deadline hangs up."""


@contextmanager
def start(folder):
    with Sqlserver(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        place = f"mssql://reader:hush-word@127.0.0.1:{server.server_address[1]}/garden"
        moments = ("getdate()", "GETUTCDATE()", "current_timestamp", "sysdatetime()")
        engine = Engine(
            "sqlserver",
            place,
            busy=lambda: server.running,
            privileged=place.replace("reader", "owner"),
            guarded=False,
            clocks={**dict.fromkeys(moments, MOMENT), "current_date": DAY},
        )
        yield server, engine
        server.shutdown()
