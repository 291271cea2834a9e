"""Overrules a verdict of a finished run, or takes a ruling back, and brings that run up to date."""

import asyncio
from dataclasses import replace

from rose.cases import Case, question_digest
from rose.digests import digest
from rose.formats.rulings import Ruling, without_rows
from rose.runs.rulings import ruling_on
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.run_progress import finish, revise
from rose_api.service.runs import RunCase, StoredRun
from rose_api.service.service import Service
from rose_api.service.spending import paid_by


async def overrule(service: Service, key: Key, run_id: str, position: int, score: int, note: str) -> bool:
    """Keeps the ruling for later runs. Returns whether this run could be brought up to date too."""
    run, entry = await asyncio.to_thread(_find, service, key, run_id, position)
    ruling = ruling_on(entry.case, entry.result.to_dict(), score, by=key.name, note=note)
    await asyncio.to_thread(service.rulings.add, run.dataset, [ruling])
    return await _score_again(service, key, run, entry.case)


async def take_back(service: Service, key: Key, run_id: str, position: int) -> bool:
    """Removes the ruling that binds this case."""
    run, entry = await asyncio.to_thread(_find, service, key, run_id, position)
    if not (ruled := entry.result.ruling) or not ruled.binds:
        raise NotFound("No ruling binds this case.")
    holding = await asyncio.to_thread(service.rulings.of_run, run.id, run.dataset, [entry.case])
    same = [ruling for ruling in holding.on(entry.case) if (ruling.sql, ruling.by) == (ruled.sql, ruled.by)]
    same = [ruling for ruling in same if ruling.settles(entry.case, entry.result.rows_digest)] or [
        r for r in same if not r.only_as_told
    ]
    await asyncio.to_thread(service.rulings.remove, run.dataset, same)
    return await _score_again(service, key, run, entry.case)


def rulings_seen(service: Service, run: StoredRun, case: Case) -> str:
    """Names the rulings that a new one on this case could replace."""
    return _digest(_on_its_query(service, run, case))


def check_seen(service: Service, key: Key, run_id: str, position: int, seen: str) -> None:
    """Refuses to go on if the rulings are no longer those that `rulings_seen` named."""
    run, entry = _find(service, key, run_id, position)
    if _digest(present := _on_its_query(service, run, entry.case)) == seen:
        return
    since = "Its ruling was taken back."
    if present:
        last = present[-1]
        by, note = f" by {last.by}" * bool(last.by), f', with the note "{last.note}"' * bool(last.note)
        since = f"It is now ruled a {'pass' if last.score else 'fail'}{by}{note}."
    raise Conflict(f"Nothing was saved, because this case changed after you opened it. {since} To go on, choose again.")


def _on_its_query(service: Service, run: StoredRun, case: Case) -> list[Ruling]:
    holding, _ = service.rulings.in_force(run.dataset, [case], for_curator=True)
    sql = without_rows(case).get("predicted_sql") or ""
    return [ruling for ruling in holding.on(case) if ruling.is_on(sql)]


def _digest(rulings: list[Ruling]) -> str:
    return digest([(ruling.slot, ruling.score, ruling.by, ruling.note) for ruling in rulings])


def _find(service: Service, key: Key, run_id: str, position: int) -> tuple[StoredRun, RunCase]:
    run = service.run_for(key, run_id, in_detail=True)
    if run.plan.kind != "score" or not 0 <= position < run.cases:
        raise NotFound("The run has no such verdict.")
    if run.summary is None:
        raise Conflict("The run is still in progress.")
    return run, service.runs.entries(run, position=position)[0][0]


def _would_tell(service: Service, run: StoredRun, case: Case) -> bool:
    """A submitter who sends a hidden dataset's question whole may read its result, and so any ruling in it."""
    return service.rulings.is_hidden(case) and not service.keys.get(run.key_id).acts_as("curator")


async def _score_again(service: Service, key: Key, stored: StoredRun, case: Case) -> bool:
    """Scores the cases of this one question under its present rulings. A model's replies are reused."""
    question = question_digest(case)
    if not stored.dataset and await asyncio.to_thread(_would_tell, service, stored, case):
        return False
    likely, _ = await asyncio.to_thread(service.runs.entries, stored, db_id=case.db_id, question=question)
    entries = [entry for entry in likely if question_digest(entry.case) == question]
    cases = [entry.case for entry in entries]
    rulings, _ = await asyncio.to_thread(service.rulings.in_force, stored.dataset, [case], for_curator=True)
    run = replace(await asyncio.to_thread(service.resume, stored, cases), rulings=rulings)
    if run.judge.fingerprint != run.plan.fingerprint:
        return False
    with paid_by(key.id):
        results = await run.score(cases)
    service.metrics.count([], run.usage)
    # The data may have changed or gone since, and a board rests on what the judge said then.
    for entry, result in zip(entries, results, strict=True):
        was, is_unasked = entry.result.judge_score, result.ruling and not rulings.judge_anyway
        is_gone = result.status in ("database-missing", "database-changed")
        if (was is not None and was != result.judge_score and not is_unasked) or is_gone:
            return False
    by_position = {entry.position: result for entry, result in zip(entries, results, strict=True)}
    if not await asyncio.to_thread(revise, service.store, stored, question, rulings, by_position, run.usage):
        return False
    await asyncio.to_thread(lambda: finish(service.store, service.runs.get(stored.id)))
    return True
