"""The database engines. Each has one module here, which holds its `Dialect` and its driver.

Other code asks the dialect what an engine does, and never which engine it is. These modules are loaded for
`rose --help`, so they import no third-party library until a driver uses it.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Literal

from rose.engines.driver import Copier, Driver

# Regular expressions from which engines put their `tokens` together.
PLAIN_STRING, ESCAPED_STRING, BACKTICKS = r"'[^']*(?:''[^']*)*'", r"'(?:[^'\\]|\\.|'')*+'", r"`[^`]*(?:``[^`]*)*`"
COMMON_TOKENS = {
    "double": r'"[^"]*(?:""[^"]*)*"',
    "number": r"0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "word": r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_$\x80-\U0010ffff]*",
}
# A write task may not end the copy's transaction, or reach beyond the copy.
_WRITES = ("insert", "update", "delete", "replace", "merge", "truncate", "create", "alter", "drop", "comment", "do")
_QUERIES, _UPKEEP = (
    ("select", "with", "values", "table", "("),
    ("call", "refresh", "grant", "revoke", "analyze", "reindex"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dialect:
    """All that differs between engines. Making one registers it. It is pickled, so it cannot hold a lambda."""

    name: str  # as prompts give it
    title: str  # as messages and help texts give it
    grammar: str  # the name of the sqlglot dialect that parses it
    tokens: Mapping[str, str]  # a regular expression for each kind of `Token`, tried in this order
    fence_tags: tuple[str, ...] = ()  # the languages that a Markdown fence round its SQL may name
    quote_mark: str = '"'  # round a name
    identifier_case: Literal["ignored", "folded", "kept"] = "folded"  # "folded" is ignored only outside quotes
    aliases_are_data: bool = True  # an alias can reach the result, such as the key of a row made into JSON
    double_quoted_text: bool = False  # a double-quoted name that is no column is read as text
    numeric_comparison: bool = False  # a text that is compared with a number is read as a number
    integer_division: bool = False  # 7 / 2 is 3
    # Where the engine departs from the types in `rose.analysis.types`: "round" is sqlglot's key for an expression,
    # and "sum(bigint)" is one whose type would otherwise be bigint.
    result_types: Mapping[str, str] = field(default_factory=dict)
    # Each way to read the clock, in lower case: "current_date", "now()", or "age(_)" with one argument. Its value is
    # the SQL to put there, with {now}, {date}, {time}, {yesterday}, {tomorrow}, and {0} for the first argument.
    # The value is empty if the driver pins that reading.
    clock: Mapping[str, str] = field(default_factory=dict)
    calls_title_columns: bool = False  # the column of `SELECT now()` is named now
    query_starts: tuple[str, ...] = _QUERIES  # the permitted first words of a query
    # A pattern for what a query may not hold. It is sought in its lower-case tokens, which have a space between each
    # two, and a ? for anything in quotes.
    not_in_query: str = ""
    write_starts: tuple[str, ...] = _QUERIES + _WRITES + _UPKEEP  # and of a statement in a write task
    is_complete: Callable[[str], bool] = bool  # whether a semicolon after this text would end a statement
    row_id: tuple[str, ...] = ()  # the hidden columns that tell apart the rows of a table with no primary key
    row_function: str = "row"  # makes one value of a key's several columns; if it is empty, rows are numbered
    bare_columns: bool = False  # a column that is neither grouped nor aggregated takes any value of its group
    scratch: bool = False  # its `Database` can make the small databases in which counterexamples are sought
    schemes: tuple[str, ...] = ()  # of its URLs; an engine with none is read from a folder of files
    example_url: str = ""
    live: bool = True  # its data can change while its stamp stands
    metered: bool = False  # queries cost money, so ROSE runs none of its own unless the URL has probes=on
    caps_scans: bool = False  # its driver holds a query to the `max_scan_bytes` of its address
    described_at_once: int = 0  # a schema of more tables than this is described only as its tables are needed
    log_suffixes: tuple[str, ...] = ()  # if it is not live: of the files beside its own that hold newer commits
    extra: str = ""  # ROSE's extra that installs the driver's library
    driver: type[Driver] | None = None
    copier: type[Copier] | None = None  # the driver for write tasks

    def __post_init__(self) -> None:
        REGISTRY[self.name] = self


REGISTRY: dict[str, Dialect] = {}


@cache
def _import_engines() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")


def dialects() -> list[Dialect]:
    """Every registered dialect: the one that needs no URL, and then the others by name."""
    _import_engines()
    return sorted(REGISTRY.values(), key=lambda dialect: (bool(dialect.schemes), dialect.name))


def engine_names(*, by_url: bool = False) -> list[str]:
    """The engines' names for a help text, or with `by_url` only of those that are reached by a URL."""
    return [dialect.title for dialect in dialects() if dialect.schemes or not by_url]
