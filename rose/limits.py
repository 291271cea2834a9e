"""The stated, adjustable bounds on untrusted input."""

import math
from dataclasses import dataclass, fields

from rose.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Bounds on one query, on the size of a run, and on what a model may see."""

    timeout_seconds: float = 30.0
    memory_mib: int = 1024
    sql_bytes: int = 100_000
    result_rows: int = 2_000_000
    run_cases: int = 200_000
    no_values: bool = False  # no model is shown a value from the database's rows

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if limit.name != "no_values" and not 0 < value < math.inf:
                raise InputError(f"must be a number above 0, not {value}", source=f"the limit {limit.name}")
