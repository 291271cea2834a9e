"""BigQuery. A dry run, which is free, shows that a query is one SELECT and how many bytes it would be billed for."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rose.digests import digest
from rose.engines import COMMON_TOKENS, Dialect
from rose.engines.driver import (
    ColumnRow,
    Described,
    LazyLibrary,
    OverLimit,
    QueryFault,
    Refusal,
    ServerFault,
    Survey,
    TablePath,
)
from rose.engines.warehouse import LOGIN_SECONDS, Warehouse

bigquery = LazyLibrary("google.cloud.bigquery")
errors = LazyLibrary("google.api_core.exceptions")
tokens = LazyLibrary("google.oauth2.credentials")
service_account = LazyLibrary("google.oauth2.service_account")

_FAULTS: dict[str, type[Exception]] = {  # by an error's reason
    **dict.fromkeys(("invalidQuery", "invalid", "notFound"), QueryFault),
    **dict.fromkeys(("resourcesExceeded", "responseTooLarge", "billingTierLimitExceeded"), OverLimit),
    "accessDenied": Refusal,
}
_NOT_THE_QUERYS = ("bigquery.jobs.", "Not found: Job", "VPC Service Controls", "serviceusage.", "Drive credentials")
_OPTIONS = ("access_token", "api_endpoint", "billing_project_id", "credentials_path", "location")
_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}  # the API has the names of an older dialect


class BigqueryDriver(Warehouse):
    password_variable = "GOOGLE_OAUTH_ACCESS_TOKEN"
    _job: Any = None

    def log_in(self) -> Any:
        if unknown := sorted(self.options.keys() - _OPTIONS):
            raise ServerFault(f"the URL has the unknown option {unknown[0]}. It may have {', '.join(_OPTIONS)}")
        if not self.address["host"] or not _is_plain(self.database):
            raise ServerFault("the URL must name a project and a dataset, as in bigquery://PROJECT/DATASET")
        credentials, place = None, {"api_endpoint": self.options.get("api_endpoint")}  # None is Google's default
        if "credentials_path" in self.options:
            credentials = service_account.Credentials.from_service_account_file(self.options["credentials_path"])
            place["universe_domain"] = credentials.universe_domain
        elif token := self.options.get("access_token") or self.password:
            credentials = tokens.Credentials(token)
        payer = self.options.get("billing_project_id", self.address["host"])
        return bigquery.Client(payer, credentials, location=self.options.get("location"), client_options=place)

    @property
    def _patience(self) -> dict[str, Any]:
        """The library would go on trying for ten minutes."""
        return {"retry": bigquery.DEFAULT_RETRY.with_timeout(min(LOGIN_SECONDS, self.seconds / 3)), "timeout": 60}

    def _start(self, sql: str, **settings: object) -> Any:
        dataset = bigquery.DatasetReference(self.address["host"], self.database)
        job = bigquery.QueryJobConfig(default_dataset=dataset, labels={"tool": "rose"}, **settings)
        return self.client.query(sql, job, job_retry=None, **self._patience)

    def admit(self, sql: str) -> None:
        plan = self._start(sql, dry_run=True)
        if plan.statement_type != "SELECT":
            raise Refusal(f"it is a {plan.statement_type} statement, and only a SELECT is permitted")
        self.check_cap(plan.total_bytes_processed or 0)

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        cap = {"maximum_bytes_billed": self.cap} if self.cap else {}
        job = self._job = self._start(sql, job_timeout_ms=1000 * self.server_seconds, **cap)
        self.wait(self._state)
        self._job = None
        rows = job.result(page_size=20_000, job_retry=None, **self._patience)
        yield [field.name for field in rows.schema]
        yield from map(tuple, rows)

    def _state(self) -> str:
        if self._job.state != "DONE":
            self._job.reload(**self._patience)
        return {"PENDING": "queued", "RUNNING": "running"}.get(self._job.state, "done")

    def cancel(self) -> None:
        if job := self._job:
            self.client.cancel_job(job.job_id, job.project, job.location, **self._patience)

    def fault(self, error: Exception) -> Exception:
        if not isinstance(error, errors.GoogleAPICallError) or not error.errors:
            return ServerFault(error)
        reason, message = (error.errors[0].get(key, "") for key in ("reason", "message"))
        if reason == "bytesBilledLimitExceeded" and self.cap:
            return self.over_cap()
        ours = any(words in message for words in _NOT_THE_QUERYS)
        return (ServerFault if ours else _FAULTS.get(reason, ServerFault))(message or error)

    def survey(self) -> Survey:
        with self.translated():
            dataset = bigquery.DatasetReference(self.address["host"], self.database)
            tables = self.client.list_tables(dataset, page_size=1000, **self._patience)
            paths = [(table.project, table.dataset_id, table.table_id) for table in tables]
        return self.surveyed("bigquery", paths, self.database)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            if not all(map(_is_plain, path)):
                continue
            with contextlib.suppress(QueryFault):  # there is no such table for this role
                with self.translated():
                    table = self.client.get_table(".".join(path), **self._patience)
                yield Described(path, self._columns(table), table.description, table.view_query or table.mview_query)

    def _columns(self, table: Any) -> list[ColumnRow]:
        keys = table.table_constraints
        primary = keys.primary_key.columns if keys and keys.primary_key else ()
        targets = {
            pair.referencing_column: (self._name(key.referenced_table), pair.referenced_column)
            for key in (keys and keys.foreign_keys) or ()
            for pair in key.column_references
        }
        return [
            ColumnRow(field.name, _type(field), field.description, field.name in primary, *targets.get(field.name, ()))
            for field in table.schema
        ]

    def _name(self, table: Any) -> str:
        return str(table.table_id if table.dataset_id == self.database else f"{table.dataset_id}.{table.table_id}")

    def stamp(self) -> str:
        # Unlike INFORMATION_SCHEMA, this is free.
        tables = f"`{self.address['host']}.{self.database}.__TABLES__`"
        return digest(sorted(map(str, self.all(f"SELECT table_id, row_count, last_modified_time FROM {tables}"))))


def _is_plain(part: str) -> bool:
    """Whether a part of a name, which a query may have chosen, can go into the address of a request."""
    return bool(part) and not set(part) & set("./?#%`\\")


def _type(field: Any) -> str:
    kind = _TYPES.get(field.field_type, field.field_type)
    if field.fields:
        kind = f"STRUCT<{', '.join(f'{inner.name} {_type(inner)}' for inner in field.fields)}>"
    return f"ARRAY<{kind}>" if field.mode == "REPEATED" else str(kind)


def _quoted(mark: str) -> str:
    """A backslash keeps the next character from ending it, even in a raw string. A doubled mark does not."""
    return rf"{mark}(?:[^\\]|\\.)*?{mark}"


_NOW = "TIMESTAMP '{now}+00'"
_KINDS = {"current_date": "DATE", "current_datetime": "DATETIME", "current_time": "TIME"}

BIGQUERY = Dialect(
    name="bigquery",
    title="BigQuery",
    grammar="bigquery",
    tokens={
        "blank": r"\s+|(?:--|#)[^\n\r]*|/\*.*?\*/",
        "string": "(?i:rb?|br?)?(?:" + "|".join(map(_quoted, ("'''", '"""', "'", '"'))) + ")",
        "quoted": _quoted("`"),
        "number": COMMON_TOKENS["number"],
        "word": r"[A-Za-z]\w*(?:-\w+)+(?=\.\w+\.)|" + COMMON_TOKENS["word"],  # a project's name may have hyphens
        "symbol": r"@@?\w+|\|>|=>|->|\|\||<<|>>|<=|>=|<>|!=|.",
    },
    fence_tags=("bigquery", "googlesql"),
    quote_mark="`",
    identifier_case="kept",
    clock={
        **dict.fromkeys(("current_timestamp", "current_timestamp()"), _NOW),
        **{word + form: f"{kind}({_NOW})" for word, kind in _KINDS.items() for form in ("", "()")},
        **{f"{word}(_)": f"{kind}({_NOW}, {{0}})" for word, kind in _KINDS.items()},
    },
    query_starts=("select", "with", "from", "("),
    row_function="",
    schemes=("bigquery",),
    example_url="bigquery://project/shop",
    metered=True,
    caps_scans=True,
    extra="bigquery",
    driver=BigqueryDriver,
)
