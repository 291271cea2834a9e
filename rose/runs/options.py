"""What a user may choose about a run. Mistakes are refused here, before any work."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, get_args

from rose.cases import File, utc_moment
from rose.errors import InputError
from rose.glossary import Glossary
from rose.limits import Limits

CONCURRENCY = 32
Metric = Literal["soft-f1", "spider", "spider2"]  # the keys of rose.analysis.metrics, which is slow to import
OTHER_METRICS = get_args(Metric)


# A field with metadata is also a flag of the same name, on every command that runs cases.
@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    """The options that can change a result. A field added here enters the plan, the cache key and the signature."""

    limits: Limits = field(default_factory=Limits)
    now: datetime | None = field(
        default=None,
        metadata={"help": "what date('now') gives (default: the day the dataset was first seen)", "metavar": "DATE"},
    )
    also: tuple[str, ...] = ()  # other evaluators' comparisons to report
    glossary: Glossary | None = field(
        default=None,
        metadata={
            "help": "business definitions for a model judge: text, dbt's files, or a folder of <db>.glossary.md",
            "type": Path,
            "metavar": "PATH",
        },
    )
    no_execute: bool = False  # judge by the rows that came with the cases
    dialect: str | None = None
    schema: Mapping[str, str] | None = None  # by database, the statements that define its tables


@dataclass(frozen=True, kw_only=True)
class RunOptions(ScoringOptions):
    """The scoring options, with the choice of judge and of how its model is reached."""

    judge: str | None = None  # None is the official judge
    parameters: Mapping[str, Any] = field(default_factory=dict)
    house_rules: tuple[str, ...] = ()
    base_url: str | None = None
    price: tuple[float, float] | None = None
    concurrency: int = CONCURRENCY
    allow_privileged: bool = False
    rulings: Path | None = None
    save_rulings: Path | None = None
    retry_timeouts: bool = field(
        default=False,
        metadata={"help": "run again the stored cases that timed out", "action": "store_true"},
    )
    dry_run: bool = field(
        default=False, metadata={"help": "estimate calls and cost, and call no model", "action": "store_true"}
    )
    max_cost: float | None = field(
        default=None, metadata={"help": "never spend more than this", "type": float, "metavar": "USD"}
    )
    batch_out: Path | None = field(
        default=None,
        metadata={"help": "write the waiting requests as a batch file", "type": Path, "metavar": "FILE"},
    )
    batch_in: Path | None = field(
        default=None, metadata={"help": "read the replies to a batch file", "type": Path, "metavar": "FILE"}
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Picks the options out of a command's flags, a function's arguments or a request's fields."""
        given = {each.name: values[each.name] for each in fields(cls) if values.get(each.name) not in (None, "")}
        options = cls(**{name: _READERS.get(name, lambda same: same)(value) for name, value in given.items()})
        return options._with_schema_read() if options.no_execute else options

    def _with_schema_read(self) -> Self:
        from rose.formats.schema_files import read_schemas, schemas_from  # these load sqlglot
        from rose.sql.dialects import dialect_named

        dialect, given = dialect_named(self.dialect), self.schema
        if given is not None:
            given = schemas_from(given, dialect) if isinstance(given, Mapping) else read_schemas(Path(given), dialect)
        return replace(self, dialect=dialect.name, schema=given)

    def __post_init__(self) -> None:
        if (self.schema or self.dialect) and not self.no_execute:
            mend = "Add --no-execute, or leave it out: a database gives its own."
            raise InputError("is for recorded rows only", source="--schema" if self.schema else "--dialect", mend=mend)
        if self.concurrency < 1:
            raise InputError(f"must be 1 or more, not {self.concurrency}", source="--concurrency")
        if self.price is not None and not (isinstance(self.price, tuple | list) and len(self.price) == 2):
            raise InputError("must be two numbers, for input and for output", source="--price")
        for flag, amounts in (("--max-cost", [self.max_cost or 0]), ("--price", self.price or ())):
            if not all(isinstance(amount, Real) and 0 <= float(amount) < math.inf for amount in amounts):
                raise InputError("must be in US dollars, 0 or more", source=flag)
        if not all(isinstance(rule, str) and rule.strip() for rule in self.house_rules):
            raise InputError("must be a sentence", source="--house-rule", mend="For one: test accounts never count.")
        if unknown := set(self.also) - set(OTHER_METRICS):
            raise InputError(f"{min(unknown)!r} is none of {', '.join(OTHER_METRICS)}", source="--also")
        if self.batch_out:
            check_writable(self.batch_out, self.batch_in, self.rulings)
        if self.save_rulings:
            check_writable(self.save_rulings, self.batch_in, self.batch_out)
        if self.max_cost is not None and self.batch:
            mend = "Use --dry-run to see what it would cost."
            raise InputError("cannot cap a batch, which is paid for elsewhere", source="--max-cost", mend=mend)

    @property
    def batch(self) -> bool:
        return bool(self.batch_in or self.batch_out)


def check_writable(path: Path, *inputs: object) -> None:
    if path.is_dir():
        raise InputError("is a folder", source=path, mend="Name a file to write.")
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", source=path, mend=f"Create {path.parent} first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError("cannot be written", source=path, mend="Name a file in a writable folder.")
    if any(isinstance(other, str | Path) and Path(other).resolve() == path.resolve() for other in inputs):
        raise InputError("is named twice, and would be overwritten", source=path, mend="Name another file.")


def read_now(value: str | date) -> datetime:
    try:
        return utc_moment(value)
    except (ValueError, OverflowError):
        mend = "Write it as 2025-06-30 or 2025-06-30T14:00:00."
        raise InputError(f"{value!r} is not a date", source="--now", mend=mend) from None


def _glossary(value: Glossary | File) -> Glossary:
    from rose.formats.glossary import read_glossary  # `rose --help` need not wait for it

    return value if isinstance(value, Glossary) else read_glossary(value)


_READERS: dict[str, Any] = {
    "now": read_now,
    "glossary": _glossary,
    **dict.fromkeys(("also", "house_rules"), lambda given: (given,) if isinstance(given, str) else tuple(given)),
    **dict.fromkeys(("batch_in", "batch_out", "rulings", "save_rulings"), Path),
}
