"""A system's runs over time, and the runs that one of them can be compared with."""

import re
from typing import Any

import sqlalchemy as sa

from rose.formats.mismatches import grave
from rose.runs.plan import differences
from rose.store.store import Store
from rose.store.tables import keys, run_cases, runs
from rose_api.comparison_documents import HistoryPoint, RunPoint
from rose_api.service.keys import Key
from rose_api.service.runs import StoredRun, has_grave_warning, system_name, warnings_told
from rose_api.service.service import is_hidden_from

_ABOUT = ("id", "name", "created", "dataset", "dataset_version", "judge", "cases")
_IS_COMPLETE = ~sa.exists().where(run_cases.c.run_id == runs.c.id, run_cases.c.score.is_(None))
_DIGEST = re.compile("[0-9a-f]{10}")
Head = StoredRun | sa.Row[Any]  # a run, or just the columns that are read here


class History:
    """Sees only the runs that the key may see."""

    def __init__(self, store: Store, key: Key) -> None:
        self._store, self._key = store, key

    def page(self, run: StoredRun, offset: int, limit: int) -> tuple[list[HistoryPoint], int]:
        """The ended runs of this run's system, the newest first, and how many there are."""
        own, hidden = self._of_system(run), is_hidden_from(run, self._key)
        rows = self._rows(own.offset(offset).limit(limit))
        last = self._before(own, rows[-1], hidden) if rows else None
        points = []
        for row in reversed(rows):
            point = point_of(row, hidden=hidden)
            is_sound = not (point.unscored or point.grave_warnings)
            before = last if is_sound else None
            changed = settings_changed(before, row) if before else {}
            points.append(HistoryPoint(**dict(point), previous=before and before.id, differences=changed))
            last = row if is_sound else last
        return points[::-1], self._rows(sa.select(sa.func.count()).select_from(own.order_by(None).subquery()))[0][0]

    def previous(self, run: StoredRun) -> str | None:
        """The system's last run before this one that is complete, and of which the key is told no grave warning."""
        found = self._before(self._of_system(run), run, is_hidden_from(run, self._key))
        return found.id if found else None

    def own(self, run: StoredRun, limit: int) -> list[RunPoint]:
        return self._points(run, self._of_system(run).limit(limit))

    def beside(self, run: StoredRun, limit: int) -> list[RunPoint]:
        """The newest runs of any system on the same dataset."""
        return self._points(run, self._on_dataset(run).limit(limit))

    def _points(self, run: StoredRun, query: sa.Select[Any]) -> list[RunPoint]:
        return [point_of(row, hidden=is_hidden_from(run, self._key)) for row in self._rows(query)]

    def _on_dataset(self, run: StoredRun) -> sa.Select[Any]:
        # A re-score's copy says nothing of when the system made its predictions.
        wanted = [runs.c.dataset == run.dataset, runs.c.kind == "score", runs.c.copy_of.is_(None)]
        wanted += [runs.c.summary.is_not(None), *[runs.c.key_id == self._key.id] * (not self._key.acts_as("curator"))]
        query = sa.select(*(runs.c[name] for name in (*_ABOUT, "summary", "signature", "warnings")))
        return query.where(*wanted).order_by(runs.c.created.desc(), runs.c.id)

    def _of_system(self, run: StoredRun) -> sa.Select[Any]:
        """Runs with no name are one system if one key sent them."""
        query = self._on_dataset(run).outerjoin(keys, keys.c.id == runs.c.key_id).where(runs.c.name == run.name)
        if not run.name:
            return query.where(runs.c.key_id == run.key_id)
        named = sa.select(system_name()).select_from(runs.outerjoin(keys, keys.c.id == runs.c.key_id))
        found = self._rows(named.where(runs.c.id == (run.copy_of or run.id)))
        return query.where(system_name() == (found[0][0] if found else run.name))

    def _before(self, own: sa.Select[Any], run: Head, hidden: bool) -> sa.Row[Any] | None:
        wanted = runs.c.created < run.created, _IS_COMPLETE, ~has_grave_warning(hidden=hidden)
        return next(iter(self._rows(own.where(*wanted).limit(1))), None)

    def _rows(self, query: sa.Select[Any]) -> list[sa.Row[Any]]:
        with self._store.reading() as connection:
            return list(connection.execute(query))


def point_of(run: Head, *, hidden: bool) -> RunPoint:
    summary = run.summary or {}
    figures = {name: None if summary["unscored"] else summary[name] for name in ("rose", "ex", "interval")}
    about = {name: getattr(run, name) for name in _ABOUT}
    about["grave_warnings"] = grave(warnings_told(run.warnings, hidden=hidden))
    return RunPoint.model_validate(about | figures | {"unscored": summary["unscored"]})


def settings_changed(old: Head, new: Head) -> dict[str, tuple[str, str]]:
    """The parts of the signature that differ, with a stored dataset under its name."""
    parts = differences(old.signature, new.signature) if old.signature and new.signature else {}
    if "judge" in parts:  # which implies these
        parts = {name: values for name, values in parts.items() if name not in ("prompts", "weights")}
    before, after = (f"{run.dataset}@{run.dataset_version}" for run in (old, new))
    return parts | {"dataset": (before, after)} if old.dataset and new.dataset and before != after else parts


def change_in_words(part: str, before: object, after: object) -> str:
    """A part of the signature that differs. A digest would tell a reader nothing."""
    if not any(_DIGEST.fullmatch(str(value)) for value in (before, after)):
        return f"{part.capitalize()}: {before} → {after}"
    return "Other questions or golds" if part == "dataset" else f"The {part} changed"
