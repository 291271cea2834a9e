"""SQLite's dialect. It needs no driver: `rose.execution.sqlite` runs it with the standard library."""

import sqlite3

from rose.engines import BACKTICKS, COMMON_TOKENS, PLAIN_STRING, Dialect


def _is_complete(text: str) -> bool:
    """A trigger holds semicolons of its own."""
    return "\0" in text or sqlite3.complete_statement(f"{text};")


SQLITE = Dialect(
    name="sqlite",
    title="SQLite",
    grammar="sqlite",
    tokens={
        "blank": r"[ \t\n\f\r\ufeff]+|--[^\n]*|/\*.*?(?:\*/|\Z)",
        "string": f"[xX]?{PLAIN_STRING}",
        "quoted": rf"{BACKTICKS}|\[[^\]\[]*\]",
        **COMMON_TOKENS,
        "symbol": r"->>|->|\|\||<<|>>|<=|>=|<>|!=|==|.",
    },
    fence_tags=("sqlite", "sqlite3"),
    quote_mark="`",
    identifier_case="ignored",
    aliases_are_data=False,
    double_quoted_text=True,
    integer_division=True,
    # A NUMERIC value is kept as an integer whenever it is whole.
    result_types={"round": "real", "column(decimal)": "unknown", "cast(decimal)": "unknown"},
    is_complete=_is_complete,
    row_id=("rowid",),
    row_function="json_array",
    bare_columns=True,
    scratch=True,
    live=False,
)
