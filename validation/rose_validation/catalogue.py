"""Judges with their validations, as plain data for the command line and the service."""

from dataclasses import asdict, replace
from typing import Any

from rose.errors import InputError
from rose.judging.judge import ModelJudge
from rose.judging.offline import OfflineJudge
from rose.judging.registry import Registry
from rose.store.store import Store
from rose_validation.validations import Validation, stored_validations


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
            about |= {"cascade": judge.cascade, "prompts": asdict(judge.prompts)}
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
