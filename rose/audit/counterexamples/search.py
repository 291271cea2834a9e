"""The search: draw small databases, take one that separates the queries, shrink it and confirm it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from rose.analysis.side import Side
from rose.audit.counterexamples.clues import Clues
from rose.audit.counterexamples.drafts import Draft, Drafter, inserts, size
from rose.audit.counterexamples.profile import Profile, profile_of, with_optional_references
from rose.audit.counterexamples.trial import Hopeless, Trial
from rose.cases import Table
from rose.sql.schema import fold

_BATCHES = (12, 36, 72, 120)  # drafts in each round trip; most pairs part in the first
_SHRUNK_PER_BATCH = 2


@dataclass(frozen=True, slots=True)
class Counterexample:
    setup_sql: str  # CREATE and INSERT statements
    rows: int
    one: Table
    other: Table


def separate(one: Side, other: Side) -> Counterexample | None:
    """Looks for a small database on which two queries differ. If none is found, they may still differ."""
    if not one.subject or not other.subject or not one.database.dialect.scratch:
        return None
    read = list(dict.fromkeys(fold(relation.name) for side in (one, other) for relation in side.relations))
    profiles = _with_parents(one, sorted(read))
    if not read or any(name not in profiles for name in read):
        return None
    loose = {name: with_optional_references(profile) for name, profile in profiles.items()}
    return _search(one, other, profiles, read) or (_search(one, other, loose, read) if loose != profiles else None)


def _search(one: Side, other: Side, profiles: dict[str, Profile], read: list[str]) -> Counterexample | None:
    drafter = Drafter(profiles, read, Clues((one, other), {name: profiles[name] for name in profiles if name in read}))
    trial = Trial(one, other, profiles)
    with suppress(Hopeless):
        for count in _BATCHES:
            drafts = sorted(filter(size, (drafter.draw() for _ in range(count))), key=size)
            for draft, _, _ in islice(trial.separating(drafts), _SHRUNK_PER_BATCH):
                if whole := drafter.completed(_shrunk(draft, drafter, trial)):
                    for _, ours, theirs in trial.separating([whole]):
                        setup = trial.creates(whole) + inserts(whole, profiles)
                        return Counterexample(setup, size(whole), ours, theirs)
    return None


def _with_parents(side: Side, names: list[str]) -> dict[str, Profile]:
    """The tables and all that they refer to, parents first where the references have no cycle."""
    profiles: dict[str, Profile] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen and (profile := profile_of(side, name)):
            seen.add(name)
            for key in profile.foreign_keys:
                visit(key.parent)
            profiles[name] = profile

    for name in names:
        visit(name)
    return profiles


def _shrunk(draft: Draft, drafter: Drafter, trial: Trial) -> Draft:
    while found := next(trial.separating(sorted(drafter.smaller(draft), key=size)), None):
        draft = found[0]
    return draft
