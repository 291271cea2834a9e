"""Names all that can change a score. Scores with different signatures are not comparable."""

from collections.abc import Iterable

from rose.digests import digest
from rose.evidence.comparison import RULE
from rose.execution.engine import DatabaseUnavailable
from rose.judging.judge import ModelJudge
from rose.limits import Limits
from rose.runs.result import Result
from rose.runs.scorer import Scorer

_SHORT = 10


def sign(scorer: Scorer, dataset: str, results: Iterable[Result]) -> str:
    judge = scorer.judge
    databases = {name: db for name, db in scorer.databases.items() if not isinstance(db, DatabaseUnavailable)}
    defaults = Limits().for_queries
    limits = scorer.limits.for_queries.items()
    parts = {
        "judge": judge.name,
        "prompts" if isinstance(judge, ModelJudge) else "weights": judge.fingerprint[:_SHORT],
        "dataset": dataset[:_SHORT],
        "databases": digest({name: database.digest for name, database in databases.items()})[:_SHORT],
        "compare": RULE,
        **{name: f"{value:.12g}" for name, value in limits if name == "timeout" or value != defaults[name]},
    }
    if any(result.has_note("clock", "gold") for result in results):
        parts["now"] = scorer.now.isoformat().removesuffix("T00:00:00")
    parts["engine"] = "+".join(sorted({database.engine for database in databases.values()}))
    return "|".join(f"{name}:{value}" for name, value in parts.items())
