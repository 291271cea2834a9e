"""Runs a model's Python in pydantic-monty, an interpreter in a child process that has no files and no network."""

import math
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from importlib.util import find_spec

from rose.analysis.side import Side
from rose.cases import Cell, Row, Table
from rose.engines.driver import cell
from rose.errors import InputError
from rose.execution.database import Failure
from rose.limits import Limits

# prompts/python.txt states the first two.
MOST_QUERIES = 50
MOST_ROWS = 100_000  # of a query, and of the result
_PRINTED_BYTES = 1_000_000
_RESULT_CHARACTERS = 20_000_000
_HOST_CALLS = 4 * MOST_QUERIES  # ends a program that catches the refusal of a query and goes on asking
_SHAPE = "`result` must be a list of dicts that have the same keys"


def check_sandbox() -> None:
    if find_spec("pydantic_monty") is None:
        mend = "Install it with pip install 'rose-sql[solve]', or add --sql-only."
        raise InputError("the sandbox for the model's Python programs is not installed", mend=mend)


class _Queries:
    """A program's only way out of the sandbox."""

    def __init__(self, run: Callable[[str], Side]) -> None:
        self._run = run
        self.count = 0
        self.trouble: Exception | None = None  # our own, which the program must not be able to catch and hide

    def query(self, sql: object) -> list[dict[str, Cell]]:
        self.count += 1
        if self.count > MOST_QUERIES:
            raise RuntimeError(f"query() may be called only {MOST_QUERIES} times")
        if not isinstance(sql, str):
            raise TypeError("query() takes one SQL statement, as text")
        try:
            side = self._run(sql)
            failure = side.failure
        except Exception as error:
            self.trouble = error
            raise RuntimeError("the database cannot be reached") from None
        if failure:
            raise ValueError(f"the query {failure.message}")
        table = side.table
        if len(table.rows) > MOST_ROWS:
            raise ValueError(f"the query returns more than {MOST_ROWS:,} rows")
        if len(set(table.columns)) < len(table.columns):
            raise ValueError("two of the query's columns have the same name")
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def run_python(code: str, run: Callable[[str], Side], limits: Limits, now: datetime) -> Table | Failure:
    """The program's result. A failure's message completes "the program", and is the same on every run."""
    import pydantic_monty as monty

    if len(code) > limits.sql_bytes:
        return Failure("limit", f"is longer than the limit of {limits.sql_bytes:,} bytes")
    bounds = monty.ResourceLimits(
        max_feed_duration_secs=limits.timeout_seconds, max_memory=limits.memory_mib << 20, max_suspensions=_HOST_CALLS
    )
    policy = monty.OSPolicy(datetime=now, sleep="zero", random_start={"seed": 0})
    queries, printed = _Queries(run), monty.CollectString(_PRINTED_BYTES)
    # Each program has a process of its own. One that cannot be started is our trouble, and is raised.
    with monty.Monty(max_processes=1) as pool, pool.checkout(limits=bounds, os_policy=policy) as session:
        try:
            session.feed_run(code, external_lookup={"query": queries.query}, print_callback=printed)
            result = session.feed_run("result", print_callback=printed)
        except monty.MontyCrashedError as error:
            return _TOO_SLOW if error.timed_out else Failure("error", "crashed the sandbox")
        except monty.MontyError as error:
            frames = error.traceback() if isinstance(error, monty.MontyRuntimeError) else []
            return _failure(error.exception(), frames[-1].line if frames else None)
        finally:
            if queries.trouble:
                raise queries.trouble
    if not queries.count:
        return Failure("error", "never calls query(), so its result does not come from the data")
    try:
        return _table(result)
    except ValueError as error:
        return Failure("error", f"gives no table: {error}")


_TOO_SLOW = Failure("timeout", "ran past its time limit")


def _failure(error: BaseException, line: int | None) -> Failure:
    """The sandbox's own words for a limit hold measurements, which would change the next request."""
    if isinstance(error, TimeoutError):
        return _TOO_SLOW
    if isinstance(error, MemoryError):
        return Failure("limit", "went over its limit on memory or on printed output")
    if isinstance(error, NameError) and "'result'" in str(error):
        return Failure("error", "does not set `result`")
    return Failure("error", f"raised {type(error).__name__}{f' on line {line}' if line else ''}: {error}")


def _table(result: object) -> Table:
    if not isinstance(result, list) or not all(isinstance(row, dict) and row for row in result):
        raise ValueError(_SHAPE)
    if len(result) > MOST_ROWS:
        raise ValueError(f"`result` has more than {MOST_ROWS:,} rows")
    names = list(result[0]) if result else ["result"]
    if not all(isinstance(name, str | int) for name in names):
        raise ValueError("the keys of `result` must be column names")
    rows: list[Row] = []
    size = sum(len(str(name)) for name in names)
    for row in result:
        if row.keys() != set(names):
            raise ValueError(_SHAPE)
        rows.append(tuple(_cell(row[name]) for name in names))
        # One long text can stand in every row at no cost to the sandbox.
        size += sum(len(each) if isinstance(each, str) else 8 for each in rows[-1])
        if size > _RESULT_CHARACTERS:
            raise ValueError(f"`result` has more than {_RESULT_CHARACTERS:,} characters")
    return Table(tuple(map(str, names)), rows)


def _cell(value: object) -> Cell:
    """As a database would give it, so that the two can be compared."""
    is_number = (
        value.bit_length() < 128
        if isinstance(value, int)
        else isinstance(value, float | Decimal) and math.isfinite(value)
    )
    if is_number or value is None or isinstance(value, str | date | time):
        return cell(value)
    raise ValueError("each cell of `result` must be a finite number, a text, a date or None")
