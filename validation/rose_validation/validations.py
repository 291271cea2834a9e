"""Stores each judge's verdicts on a labelled set, so that judges can be listed and compared case by case."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from rose.digests import digest
from rose.errors import InputError
from rose.judging.model_judge import ModelJudge
from rose.judging.offline import OfflineJudge
from rose.judging.registry import Registry
from rose.store import tables
from rose.store.store import Store, utc_now
from rose_validation.labels import LabelledSet


@dataclass(frozen=True, kw_only=True)
class Validation:
    judge: str
    fingerprint: str
    recorded: bool  # the verdicts came from a file, so this judge cannot score new cases
    set_name: str
    set_digest: str
    labels: list[int]  # in the order of the cases' digests, so the same for any file of this set
    scores: list[int | None]
    figures: dict[str, float | None]
    models: list[str]  # as the replies named them

    @classmethod
    def of(
        cls,
        labelled: LabelledSet,
        scores: Sequence[int | None],
        figures: dict[str, float | None],
        judge: str,
        fingerprint: str | None = None,
        models: Iterable[str] = (),
    ) -> Self:
        keys = labelled.keys
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return cls(
            judge=judge,
            fingerprint=fingerprint or digest("recorded", judge),
            recorded=fingerprint is None,
            set_name=labelled.name,
            set_digest=labelled.digest,
            labels=[labelled.labels[index] for index in order],
            scores=[scores[index] for index in order],
            figures=figures,
            models=sorted(set(models)),
        )

    @property
    def unscored(self) -> int:
        return self.scores.count(None)

    def summary(self) -> dict[str, Any]:
        cases = len(self.labels)
        about = {"name": self.set_name, "digest": self.set_digest, "cases": cases}
        return {
            "judge": self.judge,
            "set": about,
            "scored": cases - self.unscored,
            **self.figures,
            "models": self.models,
        }


def keep_validation(store: Store, validation: Validation) -> None:
    if validation.unscored == len(validation.scores):
        return
    row: dict[str, Any] = {
        "judge": validation.judge[:200],
        "fingerprint": validation.fingerprint,
        "models": validation.models,
    }
    row |= {"complete": not validation.unscored, "validation": asdict(validation), "created": utc_now()}
    with store.writing() as connection:
        connection.execute(tables.validations.insert().values(row))


def stored_validations(store: Store) -> list[Validation]:
    """For each judge and set, the newest complete validation, or else the newest. The last made comes first."""
    query = tables.validations.select().order_by(tables.validations.c.id.desc())
    with store.reading() as connection:
        everything = [Validation(**row.validation) for row in connection.execute(query)]
    standing: dict[tuple[str, str], Validation] = {}
    for validation in everything:
        key = validation.fingerprint, validation.set_digest
        if key not in standing or (standing[key].unscored and not validation.unscored):
            standing[key] = validation
    return list(standing.values())


def validations_of(store: Store, name: str) -> list[Validation]:
    """A judge's validations. Those of recorded verdicts count only if no real judge has this name."""
    stored = stored_validations(store)
    try:
        fingerprint = Registry(store).resolve(name).fingerprint
    except InputError:
        if recorded := [validation for validation in stored if validation.recorded and validation.judge == name]:
            return recorded
        raise
    return [replace(validation, judge=name) for validation in stored if validation.fingerprint == fingerprint]


def describe_judge(store: Store, name: str) -> dict[str, Any]:
    registry, validations = Registry(store), validations_of(store, name)
    about: dict[str, Any] = {"name": name, "kind": "recorded", "official": name == registry.official()}
    if not any(validation.recorded for validation in validations):
        judge = registry.resolve(name)
        about |= {"kind": "offline", "fingerprint": judge.fingerprint}
        if isinstance(judge, ModelJudge):
            about |= {"kind": "model", "model": f"{judge.model.provider}/{judge.model.name}"}
            about |= {"parameters": judge.model.parameters, "base_url": judge.base_url, "price": judge.price}
            about |= {"cascade": judge.cascade, "prompts": judge.prompts.texts()}
    complete = any(not validation.unscored for validation in validations)
    return about | {"validated": complete, "validations": [validation.summary() for validation in validations]}


def describe_judges(store: Store) -> list[dict[str, Any]]:
    names = [OfflineJudge.name, *(judge.name for judge in Registry(store).registered())]
    names += [validation.judge for validation in stored_validations(store) if validation.recorded]
    return [describe_judge(store, name) for name in dict.fromkeys(names)]


def describe_history(store: Store) -> list[dict[str, Any]]:
    return [
        {"action": p.action, "judge": p.judge, "previous": p.previous, "created": p.created.isoformat(), **p.details}
        for p in Registry(store).history()
    ]
