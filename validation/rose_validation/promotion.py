"""Makes a candidate the official judge if it agrees with the labels at least as well as the incumbent."""

from dataclasses import asdict, dataclass

from rose.errors import InputError
from rose.judging.offline import OfflineJudge
from rose.judging.registry import Registry
from rose.store.store import Store
from rose_validation.agreement import FIGURES, figures, paired_intervals
from rose_validation.validations import Validation, validations_of


@dataclass(frozen=True, slots=True)
class Difference:
    candidate: float
    incumbent: float
    interval: tuple[float, float]  # 95%, paired, of candidate minus incumbent
    within_noise: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Gate:
    candidate: str
    incumbent: str
    set_name: str
    set_digest: str
    cases: int
    passed: bool
    failures: list[str]
    differences: dict[str, Difference]  # empty unless both judges scored every case


def gate(candidate: Validation, incumbent: Validation) -> Gate:
    """The candidate passes if both judges scored every case, and none of its figures is below the incumbent's."""
    assert candidate.set_digest == incumbent.set_digest
    labels = candidate.labels
    if len(set(labels)) == 1:
        raise InputError("every label is the same", source=candidate.set_name, mend="Gate on right and wrong cases.")
    failures = [
        f"coverage: {validation.judge} left {validation.unscored:,} of {len(labels):,} cases unscored"
        for validation in (candidate, incumbent)
        if validation.unscored
    ]
    differences = {}
    if not failures:
        scores = [[int(score or 0) for score in validation.scores] for validation in (candidate, incumbent)]
        ours, theirs = (figures(labels, each) for each in scores)
        for name, (low, high) in paired_intervals(labels, *scores).items():
            differences[name] = Difference(round(ours[name], 2), round(theirs[name], 2), (low, high), low <= 0 <= high)
            if ours[name] < theirs[name] - 1e-9:
                failures.append(f"{FIGURES[name]} {ours[name]:.2f} is below {theirs[name]:.2f}")
    return Gate(
        candidate=candidate.judge,
        incumbent=incumbent.judge,
        set_name=candidate.set_name,
        set_digest=candidate.set_digest,
        cases=len(labels),
        passed=not failures,
        failures=failures,
        differences=differences,
    )


@dataclass(frozen=True, slots=True)
class PromotionResult:
    judge: str
    promoted: bool
    forced: str | None  # the reason, if the gate was overridden
    gates: list[Gate]


def promote(
    store: Store, name: str, *, against: str | None, force: str | None, by: str | None = None
) -> PromotionResult:
    registry = Registry(store)
    official = registry.official()
    if force is not None and not force.strip():
        raise InputError("needs a reason, which is recorded", source="--force")
    if "/" in name:
        raise InputError(f"{name} is not registered", mend=f"Register it with `rose judges add {name}`.")
    if name in (official, against):
        raise InputError(f"{name} is already the {'official judge' if name == official else 'incumbent'}")
    # Naming a weak incumbent must not be a way round a promoted judge.
    incumbents = [against] if against and official == OfflineJudge.name else [official, against]
    try:
        gates = [_gate(store, name, incumbent) for incumbent in dict.fromkeys(incumbents) if incumbent]
    except _NothingToCompare:
        if force is None:
            raise
        gates = []
    passed = bool(gates) and all(each.passed for each in gates)
    if not passed and force is None:
        return PromotionResult(name, False, None, gates)
    registry.resolve(name)  # refuses recorded verdicts, which cannot score
    forced = None if passed else force
    registry.promote(name, official, {"gates": [asdict(each) for each in gates], "forced": forced, "by": by})
    return PromotionResult(name, True, forced, gates)


class _NothingToCompare(InputError):
    pass


def _gate(store: Store, name: str, incumbent: str) -> Gate:
    """Compares the two on the largest set that both were validated on, so a small, easy set cannot replace it."""
    ours = sorted(validations_of(store, name), key=lambda validation: -len(validation.labels))
    theirs = {validation.set_digest: validation for validation in validations_of(store, incumbent)}
    if not ours:
        raise _NothingToCompare(f"{name} has not been validated", mend=f"Run `rose validate` with --judge {name}.")
    for validation in ours:
        if validation.set_digest in theirs:
            return gate(validation, theirs[validation.set_digest])
    raise _NothingToCompare(
        f"the incumbent, {incumbent}, has not been validated on {ours[0].set_name}",
        mend=f"Run `rose validate` on it with --judge {incumbent}"
        + (", or name another incumbent with --against." if incumbent == OfflineJudge.name else "."),
    )
