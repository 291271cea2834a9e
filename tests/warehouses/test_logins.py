"""What each driver sends: its credentials, and the limits that the server is to keep."""

import base64
import json
from urllib.parse import urlsplit

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rose.execution.database import DatabaseUnavailable
from rose.execution.sources import open_source
from support.conformance import NAMES, outcome
from support.servers import free_port
from support.warehouses.bigquery import job_of

pytestmark = pytest.mark.extended


def requests_of(server, place, queries=(NAMES,)):
    before = len(server.requests)
    with open_source(place) as source:
        database = source.open("garden")
        assert all(len(outcome(database, sql).rows) == 3 for sql in queries)
    return server.requests[before:]


def authorizations(server, place):
    return {request.headers.get("authorization") for request in requests_of(server, place) if request.method != "HEAD"}


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def private_key(protection):
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, protection).decode()


def test_clickhouse_takes_a_password_or_a_token(warehouses, monkeypatch):
    server, engine = warehouses("clickhouse")
    assert authorizations(server, engine.place) == {basic("reader:hush-word")}
    assert authorizations(server, engine.place.replace("reader:hush-word@", "") + "?access_token=abc") == {"Bearer abc"}
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", "other-word")
    assert authorizations(server, engine.place.replace(":hush-word", "")) == {basic("reader:other-word")}


def test_clickhouse_refuses_what_would_change_its_limits(warehouses):
    with open_source(warehouses("clickhouse")[1].place) as source:
        database = source.open("garden")
        for sql in ("SELECT 1 SETTINGS max_execution_time = 0", "SELECT * FROM file('a.csv')", "SELECT 1 FORMAT JSON"):
            assert outcome(database, sql).kind == "refusal", sql
        assert outcome(database, "SELECT toFixedString('NO', 2)").rows == [("NO",)]


def test_clickhouse_works_with_a_profile_that_is_read_only_already(warehouses, monkeypatch):
    server, engine = warehouses("clickhouse")
    monkeypatch.setattr(server, "profile", ["readonly = 1"])
    assert requests_of(server, engine.place)
    with pytest.raises(DatabaseUnavailable, match="Put max_bytes_to_read in its profile"):
        requests_of(server, f"{engine.place}?max_scan_gib=1")


def test_trino_takes_a_password_or_a_token(warehouses, monkeypatch):
    server, engine = warehouses("trino")
    plain = "?http_scheme=http&allow_insecure_auth=true"
    assert authorizations(server, f"{engine.place}{plain}&access_token=abc") == {"Bearer abc"}
    monkeypatch.setenv("TRINO_PASSWORD", "other-word")
    assert authorizations(server, engine.place + plain) == {basic("reader:other-word")}
    before = len(server.requests)
    with pytest.raises(DatabaseUnavailable, match="SSL"):  # a password is not sent in the clear by accident
        requests_of(server, engine.place)
    assert len(server.requests) == before


def test_trino_refuses_a_table_that_the_role_may_not_read(warehouses):
    server, engine = warehouses("trino")
    server.execute("CREATE TABLE shed.private AS SELECT 1 AS n")
    with open_source(f"{engine.place}/garden") as source:
        database = source.open("other")
        assert sorted(database.schema.names) == ["bed", "dear", "plant"]
        assert outcome(database, "SELECT n FROM shed.private").kind == "refusal"
        assert [table.name for table in database.schema.find([("shed", "private"), ("shed", "tool")])] == ["shed.tool"]


def logins(server, place):
    return [request.json["data"] for request in requests_of(server, place) if request.path.endswith("login-request")]


def test_snowflake_logs_in_once_and_sends_its_limits(warehouses):
    server, engine = warehouses("snowflake")
    sent = requests_of(server, f"{engine.place}&warehouse=small&role=readers", [NAMES] * 3)
    # The catalog is read in one process, and the queries in another.
    _, login = (request for request in sent if request.path.endswith("login-request"))
    assert (login.parameters["warehouse"], login.parameters["roleName"]) == ("small", "readers")
    assert (login.json["data"]["ACCOUNT_NAME"], login.json["data"]["PASSWORD"]) == ("acme", "hush-word")
    limits = {name: int(value) for name, value in sent[-1].json["parameters"].items()}
    assert limits == {
        "MULTI_STATEMENT_COUNT": 1,
        "STATEMENT_TIMEOUT_IN_SECONDS": 31,
        "STATEMENT_QUEUED_TIMEOUT_IN_SECONDS": 10,
    }
    assert not [request.path for request in server.requests if "telemetry" in request.path]


def test_snowflake_takes_a_key_pair_or_a_token(warehouses, tmp_path, monkeypatch):
    server, engine = warehouses("snowflake")
    place = engine.place.replace(":hush-word", "")
    (tmp_path / "key.p8").write_text(private_key(serialization.BestAvailableEncryption(b"key-word")))
    (tmp_path / "key.p8").chmod(0o600)
    monkeypatch.setenv("PRIVATE_KEY_PASSPHRASE", "key-word")
    login, _ = logins(server, f"{place}&private_key_file={tmp_path}/key.p8")
    assert (login["AUTHENTICATOR"], login["TOKEN"].count(".")) == ("SNOWFLAKE_JWT", 2)
    monkeypatch.setenv("SNOWFLAKE_TOKEN", "token-word")
    for kind in ("OAUTH", "PROGRAMMATIC_ACCESS_TOKEN"):
        login, _ = logins(server, f"{place}&authenticator={kind}")
        assert (login["AUTHENTICATOR"], login["TOKEN"]) == (kind, "token-word")
    with pytest.raises(DatabaseUnavailable, match="cannot log in through a browser"):
        logins(server, f"{place}&authenticator=externalbrowser")


def test_bigquery_sends_its_limits_to_the_project_that_pays(warehouses):
    server, engine = warehouses("bigquery")
    dry, real = [job for job in map(job_of, requests_of(server, engine.place)) if job][-2:]
    assert (dry["dryRun"], real["jobTimeoutMs"], real["query"]["maximumBytesBilled"]) == (
        True,
        "31000",
        str(10 * 2**30),
    )
    sent = requests_of(server, f"{engine.place}&billing_project_id=payer&location=EU", queries=())
    (job,) = (request.json["jobReference"] for request in sent if job_of(request))
    assert (job["projectId"], job["location"]) == ("payer", "EU")


def test_bigquery_takes_a_token_a_key_file_or_the_default_credentials(warehouses, tmp_path, monkeypatch):
    server, engine = warehouses("bigquery")
    place = engine.place.replace("&access_token=hush-word", "")
    assert authorizations(server, engine.place) == {"Bearer hush-word"}
    # In a universe of its own, the library signs its own tokens, and asks Google for nothing.
    key = {"type": "service_account", "client_email": "reader@test.invalid", "universe_domain": "test.invalid"}
    key |= {"private_key": private_key(serialization.NoEncryption()), "token_uri": f"http://127.0.0.1:{server.port}"}
    (tmp_path / "key.json").write_text(json.dumps(key))
    assert all(sent.count(".") == 2 for sent in authorizations(server, f"{place}&credentials_path={tmp_path}/key.json"))
    user = {"type": "authorized_user", "token": "default-word", "expiry": "2999-01-01T00:00:00Z"}
    (tmp_path / "user.json").write_text(
        json.dumps(user | dict.fromkeys(("client_id", "client_secret", "refresh_token"), ""))
    )
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "user.json"))
    assert authorizations(server, place) == {"Bearer default-word"}


def test_databricks_takes_a_token_or_a_service_principal(warehouses, monkeypatch):
    server, engine = warehouses("databricks")
    place = engine.place.replace("token:hush-word@", "")
    assert authorizations(server, engine.place) == {"Bearer hush-word"}
    assert ("SET STATEMENT_TIMEOUT = 31" in server.sent, server.sessions[-1].initialNamespace.schemaName) == (
        True,
        "garden",
    )
    with pytest.raises(DatabaseUnavailable, match="Set DATABRICKS_TOKEN"):
        requests_of(server, place)
    monkeypatch.setenv("DATABRICKS_CLIENT_ID", "robot")
    monkeypatch.setenv("DATABRICKS_CLIENT_SECRET", "robot-word")
    assert authorizations(server, place) == {basic("robot:robot-word"), "Bearer granted-word"}
    assert {request.path for request in server.requests} == {
        "/",
        "/oidc/v1/token",
        "/sql/1.0/warehouses/1",
    }  # no telemetry


def test_sqlserver_takes_a_password_and_commits_nothing(warehouses, monkeypatch):
    place = warehouses("sqlserver")[1].place.replace(":hush-word", "")
    monkeypatch.setenv("SQLCMDPASSWORD", "wrong-word")
    with open_source(place) as source, pytest.raises(DatabaseUnavailable, match="Login failed"):
        source.open("garden")
    monkeypatch.setenv("SQLCMDPASSWORD", "hush-word")
    with open_source(place) as source:
        database = source.open("garden")
        outcome(database, "DELETE FROM shed.tool")  # as if it had got past ROSE's check
        assert outcome(database, "SELECT count(*) FROM shed.tool").rows == [(4,)]


@pytest.mark.parametrize("name", ["clickhouse", "trino", "snowflake", "bigquery", "databricks", "sqlserver"])
def test_a_server_that_is_down_scores_nothing(name, warehouses):
    place = warehouses(name)[1].place
    port = urlsplit(place).port or warehouses(name)[0].port
    with (
        open_source(place.replace(f":{port}", f":{free_port()}")) as source,
        pytest.raises(DatabaseUnavailable) as raised,
    ):
        source.open("garden")
    assert "hush-word" not in str(raised.value)
