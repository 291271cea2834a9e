"""An edition before it is stored: which of its runs must be re-scored, what that costs, and starting it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.exc import IntegrityError

from rose.boards.kept import board_id_for
from rose.cases import Case
from rose.digests import digest
from rose.errors import InputError
from rose.formats.fields import NO_RECORD, Submitted
from rose.formats.identity import Pairing
from rose.formats.mismatches import COPIED_GOLDS, copied_golds, out_of_step
from rose.formats.submission import Submission, missing_predictions
from rose.judging.offline import OfflineJudge
from rose.phrases import counted, listed
from rose.runs.estimate import Estimate
from rose.runs.plan import parts_of
from rose.runs.run import Run
from rose.store.locks import still_there
from rose.store.store import utc_now
from rose.store.tables import boards, dataset_versions, editions, run_rulings, runs, standings
from rose_api.service.boards import Edition, Settings, named, named_among
from rose_api.service.datasets import DatasetVersion
from rose_api.service.editions import stop_copies
from rose_api.service.errors import Conflict
from rose_api.service.keys import Key
from rose_api.service.rulings import run_rows
from rose_api.service.runs import StoredRun
from rose_api.service.service import Service

_SETTINGS = TypeAdapter(Settings)
_PARTS = {"weights": "release of the judge", "compare": "release of ROSE", "engine": "database engine"}


@dataclass(frozen=True)
class Entrant:
    run: StoredRun  # the one that stands for the system so far
    upload: StoredRun  # the one that the system sent, from which any re-score starts
    is_incomplete: bool = False  # and to be scored again for that


@dataclass(kw_only=True)
class Draft:
    """An edition that is not stored yet. Asking anything of it calls no model."""

    service: Service
    key: Key
    name: str
    dataset: DatasetVersion
    settings: Settings
    entrants: dict[str, Entrant]
    previous: Edition | None = None
    changes: list[str] = field(default_factory=list)  # in words, from the board as it would be without this draft
    last: Edition | None = None  # of its board, which is new if there is none
    afresh: bool = False  # re-score every system, whether its run differs or not
    retry_timeouts: bool = False
    notes: list[str] = field(default_factory=list)  # which the edition keeps
    reminders: list[str] = field(default_factory=list)  # which hold only for now

    @cached_property
    def rescored(self) -> dict[str, str]:
        """The systems to re-score, each with the reason."""
        reasons = {system: self._reasons(entrant) for system, entrant in self.entrants.items()}
        footings = {system: self._footing(entrant.run) for system, entrant in self.entrants.items()}
        # Runs that agree stand as they are. Once one is re-scored, all must be as a run of today would be.
        if self.afresh or any(reasons.values()) or len(set(map(digest, footings.values()))) > 1:
            for system, footing in footings.items():
                reasons[system] = reasons[system] or self._since(footing)
        return {
            system: f"its run has {' and '.join(why)}" if why else "a re-score was asked for"
            for system, why in reasons.items()
            if why or self.afresh
        }

    def work(self) -> str:
        """Names what is to be re-scored, and how."""
        uploads = sorted(self.entrants[system].upload.id for system in self.rescored)
        return digest(self.reference, _SETTINGS.dump_json(self.settings).decode(), uploads)[:32]

    def _reasons(self, entrant: Entrant) -> list[str]:
        run, wanted = entrant.run, self.settings
        own = Settings.of(run)
        # A run that never read the clock has its score under any. Of an incomplete one, that is not known.
        is_timeless = run.summary and not run.summary["unscored"] and "now" not in parts_of(run.signature or "")
        is_here = (run.dataset, run.dataset_version) == (self.dataset.name, self.dataset.version)
        differing = {
            f"the questions of {run.dataset}@{run.dataset_version}": not is_here,
            f"the judge {own.judge}": own.judge != wanted.judge,
            f"a time limit of {own.timeout_seconds:g} s": own.timeout_seconds != wanted.timeout_seconds,
            f"the clock at {run.plan.clock}": own.now != wanted.now and not is_timeless,
            "another glossary" if own.glossary else "no glossary": own.glossary != wanted.glossary,
            "another source of rows": _source(own) != _source(wanted),
            "unscored cases": entrant.is_incomplete,
        }
        return [reason for reason, holds in differing.items() if holds]

    def _footing(self, run: StoredRun) -> dict[str, str]:
        """All that can change a score, of which much is not a board's to choose."""
        query = sa.select(run_rulings).where(run_rulings.c.run_id == run.id)
        with self.service.store.reading() as connection:
            rulings = connection.execute(query).mappings().all() if self.settings.rulings else []
        return _footing(run.signature or run.plan.signature([]), rulings)

    def _since(self, footing: dict[str, str]) -> list[str]:
        differing = [name for name in self._today | footing if self._today.get(name) != footing.get(name)]
        return [f"another {_PARTS[name]}" if name in _PARTS else f"other {name}" for name in differing]

    @cached_property
    def _today(self) -> dict[str, str]:
        return _footing(self._run.plan.signature([]), run_rows("", self._run.rulings))

    @cached_property
    def _questions(self) -> list[Case]:
        return self.service.datasets.cases(self.dataset)

    @cached_property
    def _run(self) -> Run:
        """One plan, with one set of rulings, serves every system."""
        return self._prepare()

    def _prepare(self, *, dry_run: bool = False) -> Run:
        asked = vars(self.settings) | {"schema_text": self.settings.schema, "dataset": self.dataset.name}
        asked |= {"retry_timeouts": self.retry_timeouts, "dry_run": dry_run}
        return self.service.prepare(self.key, Submission(self._questions, []), asked)

    @cached_property
    def _pairings(self) -> dict[str, Pairing]:
        """By each version for which predictions that are to be re-scored were made."""
        datasets, sources = self.service.datasets, {_made_for(self.entrants[each].upload) for each in self.rescored}
        pairings = {source: datasets.paired(datasets.named(source), self.dataset) for source in sorted(sources)}
        for source, pairing in pairings.items():
            if len(pairing.added) == self.dataset.size:
                problem = (
                    f"{self.reference} has none of the questions of {source}, so every prediction would be missing"
                )
                raise InputError(problem, source="dataset", mend="Upload predictions for it instead.")
        return pairings

    @property
    def reference(self) -> str:
        return f"{self.dataset.name}@{self.dataset.version}"

    @property
    def warnings(self) -> list[str]:
        """What to know before any cost, above all of predictions that were made for other questions."""
        systems = defaultdict(list)
        for system in self.rescored:
            systems[_made_for(self.entrants[system].upload)].append(system)
        texts = [
            f"{named_among(names, len(self.entrants))}: {text}"
            for source, names in systems.items()
            for text in self._unpaired(source)
        ]
        copiers = [name for name, each in self.entrants.items() if COPIED_GOLDS in " ".join(each.upload.warnings)]
        return [f"{named(copiers)}: {COPIED_GOLDS}"] * bool(copiers) + texts + self.notes + self.reminders

    def _unpaired(self, source: str) -> list[str]:
        pairing = self._pairings[source]
        kinds = {
            f"new since {source}, so with no prediction and scoring 0": pairing.added,
            f"reworded since {source}, so judged on a prediction for the earlier wording": pairing.reworded,
        }
        return [
            f"{counted(len(at), 'question')} {kind}: question_id {listed(self._questions[n].question_id for n in at)}."
            for kind, at in kinds.items()
            if at
        ]

    def _cases(self, system: str) -> list[Case]:
        upload = self.entrants[system].upload
        sent = list(map(Submitted.of, self.service.runs.cases(upload)))
        carried = self._pairings[_made_for(upload)].carried(sent, NO_RECORD)
        return [answer.to(question) for answer, question in zip(carried, self._questions, strict=True)]

    async def estimate(self) -> Estimate:
        """Runs the queries that have no stored result."""
        if not await asyncio.to_thread(lambda: self._pairings) or self.settings.judge == OfflineJudge.name:
            return Estimate()
        run = await asyncio.to_thread(self._prepare, dry_run=True)
        assert run.model and run.model.estimator
        for system in self.rescored:
            await run.score(await asyncio.to_thread(self._cases, system))
        return run.model.estimator.estimate()

    def start(self, edition_id: str) -> bool:
        """Stores the edition. False if another has taken its number meanwhile."""
        assert self._pairings is not None  # refuses what cannot be paired, before any work
        chosen = {system: self._started(edition_id, system) for system in self.entrants}
        board = self.last.board if self.last else board_id_for(edition_id)
        reasons = by_reason({} if self.afresh else self.rescored)
        edition = {
            "id": edition_id,
            "board": board,
            "number": self.last.number + 1 if self.last else 1,
            "previous": self.previous and self.previous.id,
            "state": "open",
            "version": self.dataset.version,
            "judge": self.settings.judge,
            "settings": _SETTINGS.dump_python(self.settings, mode="json"),
            "author": self.key.name,
            "notes": self.notes + [f"{names}: re-scored, since {reason}." for names, reason in reasons],
            "created": utc_now(),
        }
        about = {"id": board, "name": self.name, "public": False, "dataset": self.dataset.name, "created": utc_now()}
        is_stored = False
        try:
            with self.service.store.writing() as connection:
                self._check_present(connection, chosen)
                self.service.store.insert_new(connection, boards, [about])
                connection.execute(editions.insert().values(edition))
                connection.execute(standings.insert(), self._standings(edition_id, chosen))
            is_stored = True
        except IntegrityError:
            pass
        finally:
            if not is_stored:
                stop_copies(self.service, [chosen[system] for system in self.rescored])
        return is_stored

    def resume(self, edition: Edition) -> None:
        """Opens the edition again, with the runs of this draft."""
        chosen = {
            system: self.service.retry(entrant.run).id
            if system in self.resumable
            else self._started(edition.id, system)
            for system, entrant in self.entrants.items()
        }
        opening = editions.update().where(editions.c.id == edition.id, editions.c.state != "done")
        with self.service.store.writing() as connection:
            self._check_present(connection, chosen)
            if connection.execute(opening.values(state="open", author=edition.author or self.key.name)).rowcount:
                connection.execute(standings.delete().where(standings.c.edition == edition.id))
                connection.execute(standings.insert(), self._standings(edition.id, chosen))

    @cached_property
    def resumable(self) -> set[str]:
        """The systems whose re-score this key began, and agreed to. Retrying another's would spend that key's money."""
        return {
            system
            for system, entrant in self.entrants.items()
            if entrant.run.copy_of and entrant.run.key_id == self.key.id and (entrant.run.summary or {}).get("unscored")
            if not self._reasons(replace(entrant, is_incomplete=False)) + self._since(self._footing(entrant.run))
        }

    def makes_copies(self) -> bool:
        """Whether resuming it does more than go on with what this key began."""
        return not self.rescored.keys() <= self.resumable

    def _started(self, edition_id: str, system: str) -> str:
        """The id of the system's run. A request that is sent again makes no second copy."""
        entrant = self.entrants[system]
        if system not in self.rescored:
            return entrant.run.id
        cases, upload = self._cases(system), entrant.upload
        warnings = self._run.warnings + self._unpaired(_made_for(upload))
        warnings += [
            text for check in (copied_golds, out_of_step, missing_predictions) for text in check("file", cases)
        ]
        run_id = digest(edition_id, self.last and self.last.id, system, entrant.run.id)[:32]
        about = {"name": system, "dataset": self.dataset, "copy_of": upload.id}
        return self.service.submit(self.key, replace(self._run, warnings=warnings), cases, run_id, **about).id

    def _standings(self, edition_id: str, chosen: Mapping[str, str]) -> list[dict[str, Any]]:
        return [
            {
                "edition": edition_id,
                "system": system,
                "run": run,
                "upload": self.entrants[system].upload.id,
                "lacking": 0,
            }
            for system, run in chosen.items()
        ]

    def _check_present(self, connection: sa.Connection, chosen: Mapping[str, str]) -> None:
        needed = [(dataset_versions, {"name": self.dataset.name, "version": self.dataset.version})]
        needed += [(boards, {"id": self.last.board})] if self.last else []
        needed += [(runs, {"id": each}) for each in {*chosen.values(), *(e.upload.id for e in self.entrants.values())}]
        if not all(still_there(connection, table, **equal) for table, equal in needed):
            raise Conflict("The board, its dataset or one of its runs has just been renamed or removed.")


def _source(settings: Settings) -> object:
    return settings.no_execute, settings.dialect, settings.schema


def _made_for(run: StoredRun) -> str:
    return f"{run.dataset}@{run.dataset_version}"


def _footing(signature: str, rulings: Iterable[Mapping[Any, Any]]) -> dict[str, str]:
    parts = {name: value for name, value in parts_of(signature).items() if name != "now"}
    return parts | {"rulings": digest({row["question"]: row["rulings"] for row in rulings})}


def by_reason(reasons: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for reason in dict.fromkeys(reasons.values()):
        yield named(system for system, own in reasons.items() if own == reason), reason
