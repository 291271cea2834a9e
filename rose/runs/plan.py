"""A run's plan: everything that can change its results. Cache keys and signatures are both made from it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple, Self

from rose import __version__
from rose.analysis.comparison import RULE
from rose.cases import Case, question_digest
from rose.digests import digest
from rose.errors import InputError
from rose.limits import Limits
from rose.runs.options import ScoringOptions
from rose.runs.result import Result
from rose.sql import replies

Kind = Literal["score", "audit", "validation"]
Pins = dict[str, dict[str, str]]  # by db_id: the digest and engine of each database that is present
_SHORT = 10
_NAMED_ELSEWHERE = ("limits", "now", "also", "dialect", "schema")  # the last two as the engine and the databases


@dataclass(frozen=True)
class AuditPlan:
    threshold: float
    systems: dict[str, str]  # the systems whose predictions are pooled, and where each one's are kept


@dataclass(frozen=True, kw_only=True)
class Plan(ScoringOptions):
    """Fixed before any case is scored. The service stores it, so that every worker scores alike."""

    kind: Kind = "score"
    judge: str
    fingerprint: str  # of the judge
    dataset_digest: str
    databases: Pins
    now: datetime = field()
    repeat: int = 0  # a deliberate repeat asks the model afresh
    audit: AuditPlan | None = None

    def result_key(self, db_id: str, question: str, prediction: object) -> str:
        """The key under which a case's result is stored. `question` is the digest of its question and golds."""
        database = self.databases[db_id]
        return digest(self._settings_digest, database["engine"], database["digest"], question, prediction)

    def with_clock(self, key: str) -> str:
        """The key of a result that depends on the clock. Other results are reused whatever the date."""
        return digest(key, self.now.isoformat())

    def signature(self, results: Sequence[Result]) -> str:
        """Names all that can change the score, so that equal signatures and predictions mean equal scores."""
        rulings = {result.rulings_digest for result in results if result.rulings_digest}
        clocks = [self.clock] if any(result.reads_clock for result in results) else []
        return _signature(self.named_settings, self.dataset_digest, self.databases, rulings, clocks)

    @property
    def clock(self) -> str:
        return self.now.isoformat().removesuffix("T00:00:00")

    @property
    def named_settings(self) -> dict[str, str]:
        """The parts of a signature that do not depend on the cases."""
        defaults, bounds = _bounds(Limits()), _bounds(self.limits).items()
        return {
            "judge": self.judge,
            "weights" if self.judge == "offline" else "prompts": self.fingerprint[:_SHORT],
            "compare": RULE,
            **{name: f"{value:.12g}" for name, value in bounds if name == "timeout" or value != defaults[name]},
            **{name.replace("_", "-"): value[:_SHORT] for name, value in self._other_options.items()},
        }

    @cached_property
    def _settings_digest(self) -> str:
        settings = self.fingerprint, _bounds(self.limits), RULE, replies.RULE, self.repeat, self.also, __version__
        return digest(*settings, *self._other_options.items())

    @cached_property
    def _other_options(self) -> dict[str, str]:
        """An option at its default is left out, so that adding one changes no existing key or signature."""
        others = (each for each in fields(ScoringOptions) if each.name not in _NAMED_ELSEWHERE)
        given = {each.name: value for each in others if (value := getattr(self, each.name)) != each.default}
        return {name: "yes" if value is True else digest(value) for name, value in given.items()}


def _signature(settings: dict[str, str], dataset: str, pins: Pins, rulings: Set[str], clocks: Iterable[str]) -> str:
    databases = digest({name: database["digest"] for name, database in pins.items()})
    judge = dict(list(settings.items())[:2])
    parts = judge | {"dataset": dataset[:_SHORT], "databases": databases[:_SHORT]} | settings
    if rulings:
        parts["rulings"] = digest(sorted(rulings))[:_SHORT]
    if now := "+".join(sorted(clocks)):
        parts["now"] = now
    parts["engine"] = "+".join(sorted({database["engine"] for database in pins.values()}))
    return "|".join(f"{name}:{value}" for name, value in parts.items())


class Share(NamedTuple):
    """What a case that was scored alone adds to a signature. It is fit for JSON."""

    settings: dict[str, str]
    question: str  # its digest
    pins: Pins
    rulings: str | None
    clock: str | None

    @classmethod
    def of(cls, plan: Plan, case: Case, result: Result) -> Self:
        clock = plan.clock if result.reads_clock else None
        return cls(plan.named_settings, question_digest(case), plan.databases, result.rulings_digest, clock)


class Signer:
    """Gives cases that were scored one by one the signature of one run on them all.

    If a database or the day changed between them, no run has that signature.
    """

    def __init__(self) -> None:
        self._settings: dict[str, str] = {}
        self._questions: Counter[str] = Counter()
        self._pins: Pins = {}
        self._rulings: set[str] = set()
        self._clocks: set[str] = set()

    def add(self, share: Share) -> None:
        self._settings = share.settings
        self._questions[share.question] += 1
        for db_id, pin in share.pins.items():
            if self._pins.setdefault(db_id, pin) != pin:
                self._pins[f"{db_id}:{pin['digest']}"] = pin
        self._rulings.update(filter(None, [share.rulings]))
        self._clocks.update(filter(None, [share.clock]))

    def signature(self) -> str | None:
        if not self._questions:
            return None
        dataset = digest(sorted(self._questions.elements()))
        return _signature(self._settings, dataset, self._pins, self._rulings, self._clocks)


def _bounds(limits: Limits) -> dict[str, float]:
    """The limits that can change a score, by their names in a signature."""
    return {
        "timeout": float(limits.timeout_seconds),
        "memory": limits.memory_mib,
        "sql": limits.sql_bytes,
        "rows": limits.result_rows,
        "no-values": limits.no_values,
    }


def parts_of(signature: str) -> dict[str, str]:
    return dict(part.partition(":")[::2] for part in signature.split("|"))


def without_rulings(signature: str) -> str:
    """The signature of the judge's own scores."""
    return "|".join(part for part in signature.split("|") if not part.startswith("rulings:"))


def differences(one: str, other: str) -> dict[str, tuple[str, str]]:
    """Each part in which two signatures differ, with its value in both."""
    ours, theirs = parts_of(one), parts_of(other)
    pairs = {name: (ours.get(name, "none"), theirs.get(name, "none")) for name in ours | theirs}
    if "now" not in ours or "now" not in theirs:  # a run that never read the clock has its score under any clock
        pairs.pop("now", None)
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def shared_signature(signatures: Sequence[str], *, but_for: Sequence[str] = (), advice: Mapping[str, str] = {}) -> str:
    """The signature under which all these runs may be compared. Raises InputError if there is none."""
    fullest = max(signatures, key=lambda signature: "now" in parts_of(signature))
    for signature in signatures:
        first, second = (signature, fullest) if signature == signatures[0] else (fullest, signature)
        if differing := {name: pair for name, pair in differences(first, second).items() if name not in but_for}:
            parts = ", ".join(f"{name} ({ours} against {theirs})" for name, (ours, theirs) in differing.items())
            mend = " ".join(dict.fromkeys(advice.get(name, "Score both with the same settings.") for name in differing))
            raise InputError(f"the signatures differ in {parts}", mend=mend)
    return fullest
