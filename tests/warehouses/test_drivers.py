"""What a warehouse needs beyond the conformance tests: its costs, its own troubles, and its logins."""

import json
import re

import pytest

import rose
from rose.execution.database import DatabaseUnavailable
from rose.execution.sources import open_source
from support.conformance import NAMES, endless_join, outcome, side, with_option
from support.scenes import record
from support.warehouses import bigquery, clickhouse, snowflake, sqlserver, trino
from support.warehouses.front import TROUBLE

pytestmark = pytest.mark.extended

METERED = ["snowflake", "bigquery", "databricks"]
ALL = ["clickhouse", "trino", *METERED, "sqlserver"]
# Replies that are written from the vendors' lists of errors. None is recorded from a hosted service.
TROUBLES = {
    "clickhouse": {
        "unscored": [
            clickhouse.failure("Code: 516. DB::Exception: reader: Authentication failed. (AUTHENTICATION_FAILED)"),
            clickhouse.failure("Code: 201. DB::Exception: Quota has been exceeded. (QUOTA_EXCEEDED)"),
            clickhouse.failure("Code: 202. DB::Exception: Too many queries. (TOO_MANY_SIMULTANEOUS_QUERIES)"),
            clickhouse.failure("Code: 241. DB::Exception: (total) memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)"),
            clickhouse.failure("Code: 279. DB::NetException: All tries failed. (ALL_CONNECTION_TRIES_FAILED)"),
            clickhouse.failure("Code: 394. DB::Exception: Query was cancelled. (QUERY_WAS_CANCELLED)"),
            (502, b"Bad Gateway"),
        ],
        "limit": [clickhouse.failure("Code: 241. DB::Exception: Query memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)")],
        "refusal": [clickhouse.failure("Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED)")],
    },
    "trino": {
        "unscored": [
            (401, b"Unauthorized"),
            trino.failure("INSUFFICIENT_RESOURCES", "QUERY_QUEUE_FULL"),
            trino.failure("INSUFFICIENT_RESOURCES", "CLUSTER_OUT_OF_MEMORY"),
            trino.failure("EXTERNAL", "HIVE_METASTORE_ERROR"),
            trino.failure("USER_ERROR", "ADMINISTRATIVELY_KILLED"),
            trino.failure("USER_ERROR", "PERMISSION_DENIED", "Access Denied: Cannot execute query"),
        ],
        "limit": [trino.failure("INSUFFICIENT_RESOURCES", "EXCEEDED_LOCAL_MEMORY_LIMIT")],
    },
    "snowflake": {
        "unscored": [
            snowflake.failure(390114, "08001", "Authentication token has expired."),
            snowflake.failure(606, "57P03", "No active warehouse selected in the current session."),
            snowflake.failure(90073, "22000", "Warehouse cannot be resumed: its monitor has exceeded its quota."),
            snowflake.failure(630, "57014", "Statement reached its statement or warehouse timeout."),
            snowflake.failure(603, "XX000", "SQL execution internal error."),
            (403, b"Forbidden"),
        ],
        "refusal": [snowflake.failure(3001, "42501", "Insufficient privileges to operate on table.")],
        "error": [snowflake.failure(100051, "22012", "Division by zero")],
    },
    "bigquery": {
        "unscored": [
            bigquery.failure(401, "authError", "Request had invalid authentication credentials."),
            bigquery.failure(403, "quotaExceeded", "Custom quota exceeded."),
            bigquery.failure(403, "billingNotEnabled", "Billing has not been enabled for this project."),
            bigquery.failure(403, "accessDenied", "User does not have bigquery.jobs.create permission."),
        ],
        "limit": [
            bigquery.failure(400, "resourcesExceeded", "Resources exceeded during query execution."),
            bigquery.failure(400, "bytesBilledLimitExceeded", "Query exceeded limit for bytes billed."),
        ],
        "refusal": [bigquery.failure(403, "accessDenied", "User does not have permission to query table.")],
    },
    "databricks": {
        "unscored": [
            (403, b"Invalid access token."),
            "[FAILED_READ_FILE.NO_HINT] A file cannot be read. SQLSTATE: KD001",
            "[INTERNAL_ERROR] The executor was lost. SQLSTATE: XX000",
            "The warehouse is stopping.",
        ],
        "refusal": ["[INSUFFICIENT_PERMISSIONS] User does not have SELECT on the table. SQLSTATE: 42501"],
        "error": ["org.apache.spark.sql.AnalysisException: The window function needs an order."],
    },
    "sqlserver": {
        "unscored": [
            sqlserver.failure(1205, 13, "The transaction was chosen as the deadlock victim."),
            sqlserver.failure(1222, 16, "Lock request time out period exceeded."),
            sqlserver.failure(10928, 16, "The request limit for the database has been reached."),
            sqlserver.failure(1105, 17, "Could not allocate space in tempdb."),
        ],
        "limit": [sqlserver.failure(530, 16, "The maximum recursion has been exhausted.")],
        "refusal": [
            sqlserver.failure(229, 14, "The SELECT permission was denied."),
            sqlserver.results(sqlserver.table(["a"], [[1]]), sqlserver.table(["b"], [[2]])),
        ],
        # After some rows, which must not pass for the whole result.
        "error": [sqlserver.table(["a"], [[1], [2]]) + sqlserver.failure(8134, 16, "Divide by zero.")],
    },
}


@pytest.fixture
def server(name, warehouses):
    return warehouses(name)[0]


@pytest.fixture
def place(name, warehouses):
    return warehouses(name)[1].place


@pytest.mark.parametrize("name", ALL)
def test_errors_are_sorted_into_the_querys_and_the_servers(name, server, place, monkeypatch):
    def sorted_as(reply):
        with monkeypatch.context() as patch:
            patch.setattr(server, "failure" if isinstance(reply, str) else "trouble", reply)
            try:
                return outcome(database, f"SELECT {TROUBLE}").kind
            except DatabaseUnavailable:
                return "unscored"

    with open_source(place) as source:
        database = source.open("garden")
        found = {kind: [sorted_as(reply) for reply in replies] for kind, replies in TROUBLES[name].items()}
        assert found == {kind: [kind] * len(replies) for kind, replies in TROUBLES[name].items()}
        wrong = ("SELECT FROM WHERE", "SELECT nothing FROM plant", "SELECT 1 FROM nowhere", "SELECT no_such(1)")
        assert [outcome(database, sql).kind for sql in wrong] == ["error"] * 4
        # The message is part of a result, so it may hold no id of the query.
        assert outcome(database, wrong[1]) == outcome(database, wrong[1])
        # A library must not take any of these for a parameter.
        assert outcome(database, "SELECT 'é %s %(a)s ? :a {a:Int8}'").rows == [("é %s %(a)s ? :a {a:Int8}",)]
        assert outcome(database, f"{NAMES} WHERE id > 9").columns[0].lower() == "name"


@pytest.mark.parametrize("name", ALL)
def test_the_command_scores_and_keeps_the_password(name, server, place, cli, tmp_path, home, monkeypatch):
    echoes = {
        "clickhouse": clickhouse.failure("Code: 516. DB::Exception: hush-word is wrong. (AUTHENTICATION_FAILED)"),
        "trino": (401, b"hush-word is wrong"),
        "snowflake": snowflake.failure(606, "57P03", "hush-word is wrong"),
        "bigquery": bigquery.failure(403, "quotaExceeded", "hush-word is wrong"),
        "databricks": (403, b"", {"x-thriftserver-error-message": "hush-word is wrong"}),
        "sqlserver": sqlserver.failure(18456, 14, "hush-word is wrong"),
    }
    monkeypatch.setattr(server, "trouble", echoes[name])
    if name == "trino":
        place = with_option(place.replace("reader@", "reader:hush-word@"), "http_scheme=http&allow_insecure_auth=true")
    pairs = [(f"{NAMES} ORDER BY id", NAMES), ("SELECT id FROM plant", NAMES), (f"SELECT {TROUBLE}", NAMES)]
    pairs.append((NAMES, f"SELECT {TROUBLE}"))
    (path := tmp_path / "cases.json").write_text(
        json.dumps([record(*pair, question_id=n) for n, pair in enumerate(pairs)])
    )
    run = cli("score", path, "--databases", place, "--json")
    assert [(each["score"], each["tags"]) for each in run.json["results"]] == [(1, []), (0, []), (None, []), (None, [])]
    assert (run.code, "*** is wrong" in run.json["results"][2]["reason"]) == (3, True)
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert stored and b"hush-word" not in stored + repr(run).encode()


@pytest.mark.parametrize("name", ALL)
def test_only_the_catalog_is_read_and_only_for_the_tables_needed(server, place):
    before = len(server.sent)
    with open_source(place) as source:
        (table,) = side(source.open("garden"), "SELECT side FROM bed").tables
    sent = " ".join(server.sent[before:]).lower()
    assert [column.name.lower() for column in table.columns] == ["id", "side"]
    assert not re.search(r"plant|dear|tool|from \W?bed", sent)


@pytest.mark.parametrize("name", METERED)
def test_no_probe_is_paid_for_unless_asked(server, place):
    case, before = record(f"{NAMES} WHERE name = 'Fern'", f"{NAMES} WHERE id = 1"), len(server.sent)
    assert rose.score([case], place.replace("&probes=on", "")).results[0].score == 0
    reads = {
        sql[sql.index("SELECT") :] for sql in server.sent[before:] if re.search(r"(?i)select.* from \W?plant", sql)
    }
    assert reads == {case["predicted_sql"], case["gold_sql"]}


@pytest.mark.parametrize("name", ["clickhouse", "trino", *METERED])
def test_the_cap_on_bytes_is_a_limit_and_never_a_wrong_gold(name, server, place):
    table = "plant"
    if name == "trino":  # which counts only bytes that are read from storage, and looks once a second
        server.execute("CREATE SCHEMA lake.garden")
        server.execute("CREATE TABLE lake.garden.plant AS SELECT * FROM plant")
        numbers = "UNNEST(sequence(id, 9000))"
        table = f"lake.garden.plant, {numbers} a(n), {numbers} b(m) WHERE (n * m + id) % 7 > 0"
    costly, free = f"SELECT max(name) FROM {table}", "SELECT 'reed'"
    server.planned_bytes = {costly: 1024}
    with open_source(with_option(place, "max_scan_gib=1e-9")) as source:
        database = source.open("garden")
        assert outcome(database, free).rows == [("reed",)]
        before = len(server.sent)
        failure = outcome(database, costly)
    assert (failure.kind, "max_scan_gib" in failure.message) == ("limit", True)
    if name in METERED:  # it was planned, and not run
        assert len([sql for sql in server.sent[before:] if costly in sql]) == 1
    report = rose.score([record(free, costly)], with_option(place, "max_scan_gib=1e-9"))
    assert (report.results[0].score, report.results[0].tags, "max_scan_gib" in report.signature) == (None, (), True)


@pytest.mark.parametrize("name", ["snowflake", "bigquery"])
def test_the_cap_is_on_by_default(server, place, monkeypatch):
    monkeypatch.setattr(server, "planned_bytes", {NAMES: 11 * 2**30})
    for option, status in (("", "prediction-error"), ("&max_scan_gib=12", "ok")):
        assert rose.score([record(NAMES, f"{NAMES} p")], place + option).results[0].status == status


@pytest.mark.parametrize("name", ["trino", "bigquery", "databricks"])
def test_a_query_that_waits_in_a_queue_is_unscored(name, server, place, monkeypatch):
    with open_source(place) as source:
        database = source.open("garden")
        monkeypatch.setattr(server, "state", "PENDING")
        with pytest.raises(DatabaseUnavailable, match="queue"):
            outcome(database, endless_join(), rose.Limits(timeout_seconds=5))
    assert not server.busy()
