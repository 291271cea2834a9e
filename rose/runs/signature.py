"""Names all that can change a score. Scores with different signatures are not comparable."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from rose.analysis.comparison import RULE
from rose.digests import digest
from rose.execution.engine import Database, DatabaseUnavailable
from rose.judging.judge import Judge, ModelJudge
from rose.limits import Limits
from rose.runs.result import Result

_SHORT = 10
Identities = dict[str, dict[str, str]]  # the digest and engine of each database that is present


def identify(databases: Mapping[str, Database | DatabaseUnavailable]) -> Identities:
    present = {name: db for name, db in databases.items() if not isinstance(db, DatabaseUnavailable)}
    return {name: {"digest": db.digest, "engine": db.engine} for name, db in present.items()}


def bounds_of(limits: Limits) -> dict[str, float]:
    """The limits that can change a score, by their names in a signature."""
    return {
        "timeout": float(limits.timeout_seconds),
        "memory": limits.memory_mib,
        "sql": limits.sql_bytes,
        "rows": limits.result_rows,
        "no-values": limits.no_values,
    }


def sign(
    judge: Judge, dataset: str, databases: Identities, limits: Limits, now: datetime, results: Iterable[Result]
) -> str:
    defaults = bounds_of(Limits())
    bounds = bounds_of(limits).items()
    parts = {
        "judge": judge.name,
        "prompts" if isinstance(judge, ModelJudge) else "weights": judge.fingerprint[:_SHORT],
        "dataset": dataset[:_SHORT],
        "databases": digest({name: database["digest"] for name, database in databases.items()})[:_SHORT],
        "compare": RULE,
        **{name: f"{value:.12g}" for name, value in bounds if name == "timeout" or value != defaults[name]},
    }
    if any((note.side, note.kind) == ("gold", "clock") for result in results for note in result.notes):
        parts["now"] = now.isoformat().removesuffix("T00:00:00")
    parts["engine"] = "+".join(sorted({database["engine"] for database in databases.values()}))
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def parts_of(signature: str) -> dict[str, str]:
    return dict(part.partition(":")[::2] for part in signature.split("|"))


def differences(one: str, other: str) -> dict[str, tuple[str, str]]:
    """Each part in which two signatures differ, with its value in both."""
    ours, theirs = parts_of(one), parts_of(other)
    pairs = {name: (ours.get(name, "none"), theirs.get(name, "none")) for name in ours | theirs}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
