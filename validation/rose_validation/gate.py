"""Whether a candidate agrees with the labels at least as well as an incumbent."""

from dataclasses import dataclass

from rose.errors import InputError
from rose_validation.agreement import FIGURES, figures, paired_intervals
from rose_validation.validations import Validation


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
