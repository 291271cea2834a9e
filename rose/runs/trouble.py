"""Why a run is incomplete, in plain words. Only our own trouble counts: a gold that does not run is the dataset's."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rose.runs.result import Result

_RETRY = "Retrying keeps what is done, and pays for nothing twice."
# By status: what happened, and what to do about it.
CAUSES = {
    "judge-error": ("The judge gave no usable answer", _RETRY),
    "budget-spent": ("The spending cap was reached", "The cap must be raised before a retry can go on."),
    "database-missing": ("A database is missing", "It must be added, or be within reach, before a retry can go on."),
    "database-changed": ("A database changed during the run", "Put it back as it was and retry, or start a new run."),
    "worker-error": ("ROSE itself failed", "This says nothing of the SQL."),
    "cancelled": ("The run was cancelled", _RETRY),
    "waiting": ("The judge has not answered yet", "The run goes on when its replies are given to it."),
}
# Stored results keep only the words of a provider's failure, so those tell the kinds apart.
_JUDGE_CAUSES = {
    ("key was rejected", "access was denied", "cannot sign in"): (
        "The judge refused the API key",
        "ROSE needs a valid key for the judge's provider before a retry can go on.",
    ),
    ("needs an API key", "has no key"): (
        "The judge has no API key",
        "ROSE needs a key for the judge's provider before a retry can go on.",
    ),
    ("quota is exhausted",): ("The judge's quota is used up", "Retry when its provider allows more."),
    ("model was not found",): ("The judge's model was not found", "If it is retired, score with another judge."),
    ("cannot be reached", "connection broke", "no reply came"): ("The judge could not be reached", _RETRY),
}
MOST_DETAILS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Trouble:
    status: str  # that of most of the cases that were left
    cause: str
    mend: str
    details: tuple[str, ...]  # the reasons of some of those cases, which may quote a question or its data
    unfinished: int
    cases: int

    def besides(self, warnings: Iterable[str]) -> list[str]:
        """The warnings that do not say the same again."""
        return [text for text in warnings if not text.endswith(self.details)]


def trouble_from(statuses: Mapping[str, int], examples: Iterable[tuple[str, str]]) -> Trouble | None:
    """`statuses` counts all the cases. `examples` are statuses with reasons, and are read only if there is trouble."""
    ours = Counter({status: count for status, count in statuses.items() if status in CAUSES})
    if not ours:
        return None
    status = max(CAUSES, key=lambda each: ours[each])
    told = sorted((pair for pair in examples if pair[0] in CAUSES), key=lambda pair: pair[0] != status)
    cause, mend = CAUSES[status]
    if status == "judge-error" and told:
        fitting = (said for signs, said in _JUDGE_CAUSES.items() if any(sign in told[0][1] for sign in signs))
        cause, mend = next(fitting, (cause, mend))
    details = tuple(dict.fromkeys(reason for _, reason in told if reason != f"{cause}."))[:MOST_DETAILS]
    counts = {"unfinished": ours.total(), "cases": sum(statuses.values())}
    return Trouble(status=status, cause=cause, mend=mend, details=details, **counts)


def trouble_of(results: Iterable[Result]) -> Trouble | None:
    said = [(str(result.status), result.reason) for result in results]
    return trouble_from(Counter(status for status, _ in said), said)
