"""Turns what a curator asks of a board into a draft of its edition: the systems, and the settings."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from rose.cases import Case
from rose.errors import InputError
from rose.phrases import counted, dollars, listed, shown
from rose.runs.options import read_now
from rose.store.tables import runs
from rose_api.documents import State
from rose_api.service.boards import Boards, Edition, Settings, changed_questions, lookalikes, named
from rose_api.service.datasets import Change, DatasetVersion
from rose_api.service.drafts import Draft, Entrant, by_reason
from rose_api.service.editions import settle
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service, glossary_of

_SENT: tuple[State, ...] = ("queued", "running", "done")
_GONE = "It may have been withdrawn already."


def newest_uploads(service: Service, dataset: str, **equal: object) -> dict[str, str]:
    return service.runs.by_system(dataset, _SENT, most=None, **equal)


def first_draft(service: Service, key: Key, asked: Mapping[str, Any]) -> Draft:
    """What is not asked for is as most of the runs have it."""
    dataset, notes = service.datasets.named(asked["dataset"]), []
    if asked["runs"] is None:
        judge = service.registry.resolve(asked["judge"] or service.settings.judge).name
        entrants, others = _scored_by(service, dataset, judge)
        asked = {**asked, "judge": judge}
        if others:
            notes.append(f"{named(others)}: left out, with no run on this version by this judge. Add them to re-score.")
    else:
        entrants = _given(service, dataset.name, asked["runs"], "runs")
    if not entrants:
        raise InputError(f"no system has a run on {dataset.name}", source="dataset", mend="Upload its predictions.")
    own = [vars(Settings.of(each.run)) for each in sorted(entrants.values(), key=lambda each: each.run.created)]
    together = [("judge",), ("now",), ("timeout_seconds",), ("glossary",), ("no_execute", "dialect", "schema")]
    usual: dict[str, Any] = {}
    for names in together:
        values = [{name: settings[name] for name in names} for settings in own]
        usual |= max(values, key=values.count)
    settings = _changed(service, Settings(**usual), asked)
    about = {"name": asked["name"], "notes": notes, "reminders": _alike(sorted(entrants), [])}
    return Draft(service=service, key=key, dataset=dataset, settings=settings, entrants=entrants, **about)


def _alike(new: Iterable[str], present: Iterable[str]) -> list[str]:
    return [
        f"{shown(name)} and {shown(other)} differ only by case or spacing, and would be ranked as two systems. "
        "If they are one, rename the run."
        for name, other in lookalikes(new, present).items()
    ]


def _scored_by(service: Service, dataset: DatasetVersion, judge: str) -> tuple[dict[str, Entrant], list[str]]:
    """The systems that have a run on this version by this judge, and the others. If none has, all are re-scored."""
    every = newest_uploads(service, dataset.name)
    fitting = runs.c.dataset == dataset.name, runs.c.dataset_version == dataset.version, runs.c.judge == judge
    query = sa.select(runs.c.copy_of, runs.c.id).where(*fitting, runs.c.state.in_(_SENT)).order_by(runs.c.created)
    copies = dict(service.store.rows_among(query, runs.c.copy_of, list(every.values())))
    found = {system: copies[run] for system, run in every.items() if run in copies}
    found |= newest_uploads(service, dataset.name, dataset_version=dataset.version, judge=judge)
    chosen = found or every
    return {system: _entrant(service, run) for system, run in chosen.items()}, sorted(every.keys() - chosen)


def _entrant(service: Service, run_id: str, upload_id: str | None = None) -> Entrant:
    run = upload = service.runs.get(run_id)
    with suppress(NotFound):  # a copy whose source has been removed is all that is left of it
        upload = service.runs.get(upload_id) if upload_id else run
        while upload.copy_of:
            upload = service.runs.get(upload.copy_of)
    return Entrant(run, upload)


def _given(service: Service, dataset: str, run_ids: Sequence[str], source: str) -> dict[str, Entrant]:
    entrants: dict[str, Entrant] = {}
    for entrant in (_entrant(service, run_id) for run_id in run_ids):
        run = entrant.run
        if run.dataset != dataset or run.kind != "score" or run.state == "cancelled":
            problem = "was cancelled" if run.state == "cancelled" else f"is not a run that scores a system on {dataset}"
            raise InputError(f"{run.id} {problem}", source=source)
        system = next(iter(newest_uploads(service, dataset, id=run.id)), run.name)
        if entrants.setdefault(system, entrant) is not entrant:
            raise InputError(
                f"two of the runs are of {shown(system)}", source=source, mend="Choose one for each system."
            )
    return entrants


def _changed(service: Service, settings: Settings, asked: Mapping[str, Any]) -> Settings:
    readers: dict[str, Callable[[Any], Any]] = {"now": read_now, "glossary": glossary_of}
    names = [
        name for name in ("judge", "now", "timeout_seconds", "rulings", "glossary") if asked[name] not in (None, "")
    ]
    settings = replace(settings, timeout_seconds=min(settings.timeout_seconds, service.settings.limits.timeout_seconds))
    given = {name: readers.get(name, lambda same: same)(asked[name]) for name in names}
    return replace(settings, **given)


def _standing_in(service: Service, edition: Edition) -> tuple[Settings, dict[str, Entrant]]:
    stored = Boards(service.store)
    if (settings := stored.contents(edition).settings) is None:
        raise Conflict(
            "This board holds no predictions, so it cannot be changed here. "
            f"Re-score it with `rose leaderboard --baseline {edition.id}`."
        )
    return settings, {each.system: _entrant(service, str(each.run), each.upload) for each in stored.standings(edition)}


def next_draft(service: Service, key: Key, any_id: str, asked: Mapping[str, Any]) -> Draft:
    """The board as it is about to be, with these changes. If no system is added or withdrawn, all are re-scored."""
    stored, afresh = Boards(service.store), not (asked["add"] or asked["withdraw"]) or asked["retry_timeouts"]
    last, head = stored.last(any_id), stored.head(any_id)  # in this order, a change between the two is noticed
    before, entrants = _standing_in(service, head)
    previous = (afresh and stored.get(any_id)) or head
    settings = _changed(service, stored.contents(previous).settings or before, asked)
    dataset = service.datasets.named(asked["dataset"] or str(previous.reference))
    for system in asked["withdraw"]:
        if system not in entrants:
            raise InputError(f"the board has no system {shown(system)}", source="withdraw", mend=_GONE)
    kept = {system: entrant for system, entrant in entrants.items() if system not in asked["withdraw"]}
    present = {entrant.upload.id for entrant in kept.values()}
    added = _given(service, dataset.name, asked["add"], "add")
    added = {system: entrant for system, entrant in added.items() if entrant.upload.id not in present}
    if asked["add"] and not added:
        raise Conflict("The board already has those predictions.")
    if not kept and not added:
        raise InputError("a board needs at least one system", source="withdraw", mend="Remove the board instead.")
    was, now = _in_words(str(head.reference), before), _in_words(f"{dataset.name}@{dataset.version}", settings)
    changes = [f"{name}: {was[name]} → {value}" for name, value in now.items() if value != was[name]]
    changes += _question_changes(service, service.datasets.named(str(head.reference)), dataset)
    systems = {"Add": added.keys() - kept, "Replace": added.keys() & kept, "Withdraw": entrants.keys() - kept}
    uploads = stored.uploads(head, newest_uploads(service, str(head.dataset)))
    newer = ({each.system for each in uploads if each.replaces and not each.was_ranked} & kept.keys()) - added.keys()
    reminders = [f"{named(newer)}: a newer upload is not on the board, and this does not add it."] * bool(newer)
    return Draft(
        reminders=reminders + _alike(sorted(systems["Add"]), kept),
        changes=changes + [f"{verb} {named(names)}" for verb, names in systems.items() if names],
        service=service,
        key=key,
        name=head.name,
        dataset=dataset,
        settings=settings,
        entrants=kept | added,
        previous=previous,
        last=last if dataset.name == head.dataset else None,  # only an admin makes public what is of another dataset
        afresh=afresh,
        retry_timeouts=asked["retry_timeouts"],
    )


def _question_changes(service: Service, old: DatasetVersion, new: DatasetVersion) -> list[str]:
    if (old.name, old.version) == (new.name, new.version):
        return []
    pairing, was, now = service.datasets.paired(old, new), service.datasets.cases(old), service.datasets.cases(new)
    cases: dict[Change, list[Case]] = {
        "corrected": [now[at] for at in pairing.corrected],
        "reworded": [now[at] for at in pairing.reworded],
        "added": [now[at] for at in pairing.added],
        "dropped": [was[at] for at in pairing.dropped],
    }
    kinds = changed_questions({kind: len(each) for kind, each in cases.items()})
    return [f"{words}: question_id {listed((c.question_id for c in cases[kind]), 40)}" for kind, words in kinds.items()]


def _in_words(reference: str, settings: Settings) -> dict[str, str]:
    return {
        "Dataset": reference,
        "Judge": settings.judge,
        "Clock": settings.now.isoformat().removesuffix("T00:00:00"),
        "Time limit": f"{settings.timeout_seconds:g} s",
        "Glossary": settings.glossary.digest[:10] if settings.glossary else "none",
        "Rulings": "count" if settings.rulings else "left out",
    }


def retry_draft(service: Service, key: Key, edition: Edition) -> Draft:
    """What a failed or cancelled edition lacks. Finished cases and stored replies are free."""
    stored = Boards(service.store)
    if edition.state in ("scoring", "done"):
        raise Conflict("The edition is complete." if edition.state == "done" else "The edition is still scoring.")
    if stored.head(edition.board).number > edition.number:
        raise Conflict("A later edition has taken its place.")
    settings, entrants = _standing_in(service, edition)
    for each in stored.standings(edition):
        entrants[each.system] = replace(entrants[each.system], is_incomplete=bool(each.unscored and not each.is_active))
    dataset = service.datasets.named(str(edition.reference))
    return Draft(service=service, key=key, name=edition.name, dataset=dataset, settings=settings, entrants=entrants)


async def start(service: Service, drafted: Callable[[], Draft], edition_id: str | None, *, pay: bool | str) -> str:
    """Makes the edition and returns its id. If a colleague's comes first, it is drafted again on top of that."""
    edition_id = edition_id or uuid.uuid4().hex
    while not await asyncio.to_thread(Boards(service.store).get, edition_id):
        draft = await asyncio.to_thread(drafted)
        await _check_cost(draft, pay)
        await asyncio.to_thread(draft.start, edition_id)
    await asyncio.to_thread(settle, service, edition_id)
    return edition_id


async def resume(draft: Draft, edition: Edition, *, pay: bool | str) -> None:
    if await asyncio.to_thread(draft.makes_copies):
        await _check_cost(draft, pay)
    await asyncio.to_thread(draft.resume, edition)
    await asyncio.to_thread(settle, draft.service, edition.id)


async def _check_cost(draft: Draft, pay: bool | str) -> None:
    """`pay` is whether a model may be paid, or else the `work` of the one draft whose cost was agreed to."""
    if pay not in (True, await asyncio.to_thread(draft.work)) and (cost := await draft.estimate()).most_calls:
        price = "" if cost.most_usd is None else f" and {dollars(cost.most_usd)}"
        reasons = "".join(f"{names} must be re-scored, since {why}. " for names, why in by_reason(draft.rescored))
        mend = f"{reasons}That takes up to {counted(cost.most_calls, 'model call')}{price}."
        raise InputError("must be agreed to first", source="pay", mend=mend)
