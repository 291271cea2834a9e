"""A stand-in for Databricks: its Thrift protocol over HTTPS, in front of Apache Spark, on which it is built."""

import os
import ssl
import subprocess
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

from support.conformance import DAY, MOMENT, SCRIPT, SHED, Engine
from support.warehouses.front import ENDLESS, TOOLS, TROUBLE, Front, keyless, statements

_TYPES = {"long": "BIGINT", "integer": "INT", "short": "SMALLINT", "byte": "TINYINT", "void": "NULL"}
_TYPES |= {"timestamp_ntz": "TIMESTAMP", "varchar": "STRING"}
_MOST_ROWS = 10_000


@dataclass
class Operation:
    sql: str
    state: str = "RUNNING"
    error: str = ""
    frame: object = None
    table: object = None
    name: str = field(default_factory=lambda: uuid.uuid4().hex[:16])


class Databricks(Front):
    def __init__(self, spark, tls):
        from databricks.sql.thrift_api.TCLIService import TCLIService, ttypes

        super().__init__(tls)
        self._spark, self._types, self._processor = spark, ttypes, TCLIService.Processor(self)
        self._good = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)
        self.operations, self.sessions = {}, []
        self.failure = ""  # as `trouble`, but an operation's message
        self.state = "RUNNING"  # or PENDING, if the warehouse is to have no room for the endless query

    def answer(self, request):
        from thrift.protocol.TBinaryProtocol import TBinaryProtocol
        from thrift.transport.TTransport import TMemoryBuffer

        if request.path == "/oidc/v1/token":
            return 200, {"access_token": "granted-word"}
        if not request.path.startswith("/sql/"):
            return 404, b""
        self._processor.process(TBinaryProtocol(TMemoryBuffer(request.body)), TBinaryProtocol(reply := TMemoryBuffer()))
        return 200, reply.getvalue()

    @property
    def sent(self):
        return [operation.sql for operation in self.operations.values()]

    def execute(self, sql):
        return self._spark.sql(sql).collect()

    def busy(self):
        return self._spark.sparkContext.statusTracker().getActiveJobsIds()

    def _work(self, operation):
        self._spark.sparkContext.setJobGroup(operation.name, "", interruptOnCancel=True)
        try:
            # Spark has no such setting.
            operation.frame = self._spark.sql(
                "SELECT 1" if operation.sql.startswith("SET STATEMENT_") else operation.sql
            )
            operation.table, operation.state = operation.frame.limit(_MOST_ROWS).toArrow(), "FINISHED"
        except Exception as error:
            operation.error, operation.state = str(error), "ERROR"

    def _operation(self, request):
        return self.operations[request.operationHandle.operationId.guid]

    def OpenSession(self, request):
        types = self._types
        self.sessions.append(request)
        handle = types.TSessionHandle(types.THandleIdentifier(uuid.uuid4().bytes, uuid.uuid4().bytes))
        version = types.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V7
        return types.TOpenSessionResp(self._good, version, handle, canUseMultipleCatalogs=True)

    def CloseSession(self, request):
        return self._types.TCloseSessionResp(self._good)

    def ExecuteStatement(self, request):
        types, operation = self._types, Operation(request.statement)
        self.operations[operation.name.encode()] = operation
        if self.failure and TROUBLE in operation.sql:
            operation.error, operation.state = self.failure, "ERROR"
        elif self.state == "PENDING" and operation.sql.startswith("SELECT") and ENDLESS in operation.sql:
            operation.state = self.state
        else:
            threading.Thread(target=self._work, args=(operation,), daemon=True).start()
        handle = types.TOperationHandle(types.THandleIdentifier(operation.name.encode(), b"0" * 16), 0, True)
        return types.TExecuteStatementResp(self._good, handle)

    def GetOperationStatus(self, request):
        operation = self._operation(request)
        state = getattr(self._types.TOperationState, f"{operation.state}_STATE")
        return self._types.TGetOperationStatusResp(self._good, state, errorMessage=operation.error)

    def CancelOperation(self, request):
        operation = self._operation(request)
        self._spark.sparkContext._jsc.sc().cancelJobGroupAndFutureJobs(operation.name)
        operation.state = "CANCELED"
        return self._types.TCancelOperationResp(self._good)

    def CloseOperation(self, request):
        return self._types.TCloseOperationResp(self._good)

    def FetchResults(self, request):
        types, operation = self._types, self._operation(request)
        table, columns = operation.table, []
        for position, column in enumerate(operation.frame.schema):
            name = column.dataType.typeName()
            kind = types.TPrimitiveTypeEntry(getattr(types.TTypeId, f"{_TYPES.get(name, name).upper()}_TYPE"))
            if name == "decimal":
                sizes = {
                    size: types.TTypeQualifierValue(getattr(column.dataType, size)) for size in ("precision", "scale")
                }
                kind.typeQualifiers = types.TTypeQualifiers(sizes)
            columns.append(types.TColumnDesc(column.name, types.TTypeDesc([types.TTypeEntry(kind)]), position))
        about = types.TGetResultSetMetadataResp(
            self._good,
            types.TTableSchema(columns),
            resultFormat=types.TSparkRowSetType.ARROW_BASED_SET,
            lz4Compressed=False,
            arrowSchema=table.schema.serialize().to_pybytes(),
        )
        batches = [types.TSparkArrowBatch(each.serialize().to_pybytes(), len(each)) for each in table.to_batches()]
        return types.TFetchResultsResp(self._good, False, types.TRowSet(0, [], arrowBatches=batches), about)


def _tls(folder):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


def _spark(folder):
    from pyspark.sql import SparkSession

    settings = {"master": "local[2]", "ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "OFF"}
    settings |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "sql.shuffle.partitions": "1"}
    settings |= {"sql.warehouse.dir": str(folder / "tables"), "sql.session.timeZone": "UTC"}
    settings |= {"driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
    with mock.patch.dict(os.environ, JAVA_HOME=str(TOOLS / "java/lib/jvm"), SPARK_LOCAL_IP="127.0.0.1"):
        return SparkSession.builder.config(map={f"spark.{name}": each for name, each in settings.items()}).getOrCreate()


@contextmanager
def start(folder):
    with _spark(folder) as spark, Databricks(spark, _tls(folder)) as server:
        script = keyless(SCRIPT + SHED).replace("'202", "DATE '202")
        script = script.replace("DECIMAL(6, 2)", "DECIMAL(6, 2) COMMENT 'in euros, with tax'")
        for sql in statements(
            f"CREATE SCHEMA garden; USE garden; {script} COMMENT ON TABLE plant IS 'What grows here'"
        ):
            server.execute(sql)
        options = f"http_path=/sql/1.0/warehouses/1&_tls_trusted_ca_file={folder}/cert.pem&probes=on"
        engine = Engine(
            "databricks",
            f"databricks://token:hush-word@127.0.0.1:{server.port}/spark_catalog/garden?{options}",
            busy=server.busy,
            keys=False,
            guarded=False,
            typed="named_struct('b', 1, 'a', array(2)), array(1.50, 2), TIMESTAMP '2021-03-10 02:00:00+02:00'",
            endless="SELECT sum(id % 7) FROM range(1000000000000000)",  # Spark's tasks heed no cancel inside a join
            clocks={
                **dict.fromkeys(("now()", "current_timestamp", "current_timestamp()", "localtimestamp()"), MOMENT),
                **dict.fromkeys(("current_date", "curdate()"), DAY),
                "unix_timestamp()": 1616250600,
            },
        )
        yield server, engine
