"""The service's rulings. Each dataset has its own, and cases that are sent whole share one more set."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from rose.cases import Case, question_digest
from rose.digests import digest
from rose.formats.records import Record
from rose.formats.rulings import Ruling, asked_digest
from rose.runs.rulings import RunRulings, in_force
from rose.store.locks import still_there
from rose.store.store import Store
from rose.store.tables import datasets, questions, rulings, run_rulings
from rose_api.service.errors import NotFound


class Rulings:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self, dataset: str | None) -> list[Ruling]:
        with self._store.reading() as connection:
            query = sa.select(rulings.c.ruling).where(_of(dataset)).order_by(rulings.c.id)
            return list(map(_ruling, connection.scalars(query)))

    def in_force(
        self, dataset: str | None, cases: Sequence[Case], *, for_curator: bool = False
    ) -> tuple[RunRulings, list[str]]:
        query, asked = sa.select(rulings.c.id, rulings.c.ruling).where(_of(dataset)), list(map(asked_digest, cases))
        if not dataset and not for_curator:  # a ruling holds the gold, and its note and query tell of it
            query = query.where(~_is_hidden(rulings.c.asked))
        # Those on a question's earlier words and on its id are read too, to warn of any that have lapsed. But every
        # case that is sent alone with no id gets the id 0, whatever it asks.
        reworded = self._reworded(dataset, set(asked)) if dataset else {}
        found = dict(self._store.rows_among(query, rulings.c.asked, [*asked, *reworded]))
        if dataset or [case.question_id for case in cases] != [0]:
            found |= dict(self._store.rows_among(query, rulings.c.subject, list(map(_subject, cases))))
        holding, warnings = in_force([_ruling(found[number]) for number in sorted(found)], cases, reworded)
        return RunRulings(holding.by_question, judge_anyway=dataset is not None), warnings

    def _reworded(self, dataset: str, asked: set[str]) -> dict[str, str]:
        """From the words on which a ruling was made to those of these that the same question has."""
        now, ruled = questions.c, sa.select(rulings.c.asked).where(_of(dataset))
        earlier_words = sa.select(now.identity, now.asked).where(now.dataset == dataset, now.asked.in_(ruled))
        then = earlier_words.distinct().subquery().c
        changed = now.dataset == dataset, now.identity == then.identity, now.asked != then.asked
        with self._store.reading() as connection:
            rows = connection.execute(sa.select(then.asked, now.asked).where(*changed).distinct())
            return {earlier: later for earlier, later in rows if later in asked}

    def is_hidden(self, case: Case) -> bool:
        """Whether a hidden dataset asks this question."""
        with self._store.reading() as connection:
            return bool(connection.scalar(sa.select(_is_hidden(asked_digest(case)))))

    def add(self, dataset: str | None, new: Sequence[Ruling], *, alone: bool = False) -> None:
        """Each replaces an earlier one on the same query. With `alone`, they replace all the others."""
        newest = sorted(
            {ruling.slot: (at, ruling) for at, ruling in enumerate(new)}.items(), key=lambda item: item[1][0]
        )
        rows = [
            {"dataset": dataset or "", "asked": asked_digest(ruling.case), "subject": _subject(ruling.case)}
            | {"slot": slot, "ruling": _plain(ruling)}
            for slot, (_, ruling) in newest
        ]
        old = rulings.delete().where(_of(dataset))
        with self._store.writing() as connection:
            if dataset and not still_there(connection, datasets, name=dataset):
                raise NotFound(f"There is no dataset {dataset}.")
            if alone:
                connection.execute(old)
            if rows:
                connection.execute(
                    old.where(rulings.c.slot == sa.bindparam("taken")), [{"taken": s} for s, _ in newest]
                )
                connection.execute(rulings.insert(), rows)

    def remove(self, dataset: str | None, unwanted: Iterable[Ruling]) -> None:
        with self._store.writing() as connection:
            connection.execute(rulings.delete().where(_of(dataset), rulings.c.slot.in_([r.slot for r in unwanted])))

    def of_run(self, run_id: str, dataset: str | None, cases: Sequence[Case]) -> RunRulings:
        """Those that the run was accepted with, so that every worker scores alike."""
        query = sa.select(run_rulings.c.question, run_rulings.c.rulings).where(run_rulings.c.run_id == run_id)
        found = self._store.rows_among(query, run_rulings.c.question, list(map(question_digest, cases)))
        return RunRulings({key: list(map(_ruling, each)) for key, each in found}, judge_anyway=dataset is not None)


def run_rows(run_id: str, holding: RunRulings) -> list[dict[str, Any]]:
    """The rows of `run_rulings` for a run."""
    return [
        {"run_id": run_id, "question": question, "rulings": list(map(_plain, each))}
        for question, each in holding.by_question.items()
    ]


def _of(dataset: str | None) -> sa.ColumnElement[bool]:
    return rulings.c.dataset == (dataset or "")


def _is_hidden(asked: sa.ColumnElement[str] | str) -> sa.Exists:
    return sa.exists().where(questions.c.asked == asked, questions.c.dataset == datasets.c.name, datasets.c.hidden)


def _subject(case: Case) -> str:
    return digest(case.db_id, str(case.question_id))


def _plain(ruling: Ruling) -> Any:
    return json.loads(json.dumps(ruling.record), parse_constant=lambda _: None)  # PostgreSQL's JSON has no NaN


def _ruling(record: Mapping[str, Any]) -> Ruling:
    return Ruling.read(Record("the store", "a ruling", record))
