"""Takes a candidate through the gate, on stored validations, and makes it official."""

from dataclasses import asdict, dataclass

from rose.errors import InputError
from rose.judging.offline import OfflineJudge
from rose.judging.registry import Registry
from rose.store.store import Store
from rose_validation.catalogue import validations_of
from rose_validation.gate import Gate, gate


@dataclass(frozen=True, slots=True)
class Decision:
    judge: str
    promoted: bool
    forced: str | None  # the reason, if the gate was overridden
    gates: list[Gate]


def promote(store: Store, name: str, *, against: str | None, force: str | None, by: str | None = None) -> Decision:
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
        return Decision(name, False, None, gates)
    registry.resolve(name)  # refuses recorded verdicts, which cannot score
    forced = None if passed else force
    registry.promote(name, official, {"gates": [asdict(each) for each in gates], "forced": forced, "by": by})
    return Decision(name, True, forced, gates)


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
