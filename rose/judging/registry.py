"""Finds a judge by its name."""

from collections.abc import Mapping
from typing import Any

from rose.judging.judge import Judge, ModelJudge, Prompts
from rose.judging.offline import OfflineJudge
from rose.providers.models import parse_model
from rose.store.store import Store


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store

    def resolve(self, name: str | None, parameters: Mapping[str, Any]) -> Judge:
        if name is None or name == OfflineJudge.name:
            return OfflineJudge()
        return ModelJudge(name, parse_model(name, parameters), Prompts.bundled())

    def is_validated(self, judge: Judge) -> bool:
        return False

    def warnings(self, judge: Judge, models: set[str]) -> list[str]:
        return []
