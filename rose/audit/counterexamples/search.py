"""Draws small databases until one makes two queries differ, then shrinks it and confirms the difference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.counterexamples.small_databases import Draft, Drafter, inserts, size
from rose.audit.counterexamples.table_profiles import TableProfile, profile_of, quoted, with_optional_references
from rose.audit.counterexamples.telling_values import TellingValues
from rose.cases import Table
from rose.sql.schema import fold

_AT_ONCE = 6  # differences checked together; the first often stands
_BATCHES = (12, 36, 72, 120)  # drafts in each round trip; most pairs part in the first
_SHRUNK_PER_BATCH = 2


class CannotSearch(Exception):
    """The engine has no scratch databases, or the queries do not run on them."""


class QueryPair:
    def __init__(self, one: Side, other: Side, profiles: Mapping[str, TableProfile]) -> None:
        self._side, self._profiles = one, profiles
        self._queries = [side.query.statement for side in (one, other) if side.query]
        self._tie_breaks = [(index, sql) for index, side in enumerate((one, other)) for sql in _tie_breaks(side)]

    def creates(self, draft: Draft) -> str:
        return "".join(self._profiles[name].create for name in draft)

    def separating(self, drafts: Sequence[Draft]) -> Iterator[tuple[Draft, Table, Table]]:
        """The drafts, all of the same tables, on which each query has one certain answer and the two differ."""
        if not drafts:
            return
        results = self._run(self.creates(drafts[0]), drafts, self._queries)
        ran = [(draft, one, other) for draft, (one, other) in zip(drafts, results, strict=True) if one and other]
        if not ran and len(drafts) > _AT_ONCE:
            raise CannotSearch
        differing = [(draft, one, other) for draft, one, other in ran if not _same(one, other)]
        for start in range(0, len(differing), _AT_ONCE):
            yield from self._certain(differing[start : start + _AT_ONCE])

    def _certain(self, found: list[tuple[Draft, Table, Table]]) -> Iterator[tuple[Draft, Table, Table]]:
        """Keeps the drafts whose answers depend neither on how ties are broken nor on which row comes first."""
        # Without keys, a table is scanned in the order of its inserts.
        keyless = "".join(_keyless(self._profiles[name]) for name in found[0][0])
        checks = [*enumerate(self._queries), *self._tie_breaks]
        backwards = [{name: rows[::-1] for name, rows in draft.items()} for draft, _, _ in found]
        results = self._run(keyless, backwards, [sql for _, sql in checks])
        for (draft, one, other), tables in zip(found, results, strict=True):
            if all(_same((one, other)[index], table) for (index, _), table in zip(checks, tables, strict=True)):
                turns = range(max(map(len, draft.values())))
                turned = [{name: rows[n:] + rows[:n] for name, rows in draft.items()} for n in turns]
                if all(_same(one, a) and _same(other, b) for a, b in self._run(keyless, turned, self._queries)):
                    yield draft, one, other

    def _run(self, creates: str, drafts: Sequence[Draft], queries: Sequence[str]) -> list[list[Table | None]]:
        results = self._side.scratch(creates, [inserts(draft, self._profiles) for draft in drafts], queries)
        if results is None:
            raise CannotSearch
        return results


def _same(one: Table, other: Table | None) -> bool:
    return other is not None and (one.rows == other.rows or same_rows(one, other) is not None)


def _keyless(profile: TableProfile) -> str:
    columns = ", ".join(f"{quoted(c.name)} {quoted(c.type) if c.type else ''}" for c in profile.relation.columns)
    return f"CREATE TABLE {quoted(profile.relation.name)} ({columns});"


def _tie_breaks(side: Side) -> Iterator[str]:
    """The query with the ties under every LIMIT sorted one way, then the other."""
    if not side.tree or not side.tree.find(exp.Limit, exp.Fetch):
        return
    grammar = side.database.dialect.grammar
    for way in ("ASC", "DESC"):
        tree = side.tree.copy()
        for query in list(tree.find_all(exp.Select, exp.SetOperation)):
            if query.args.get("limit"):
                width = len(side.table.columns if query is tree else query.selects)
                query.order_by(*(f"{n + 1} {way}" for n in range(width)), dialect=grammar, copy=False)
        yield tree.sql(grammar)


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


def _search(one: Side, other: Side, profiles: dict[str, TableProfile], read: list[str]) -> Counterexample | None:
    drafter = Drafter(
        profiles, read, TellingValues((one, other), {name: profiles[name] for name in profiles if name in read})
    )
    pair = QueryPair(one, other, profiles)
    with suppress(CannotSearch):
        for count in _BATCHES:
            drafts = sorted(filter(size, (drafter.draw() for _ in range(count))), key=size)
            for draft, _, _ in islice(pair.separating(drafts), _SHRUNK_PER_BATCH):
                if whole := drafter.completed(_shrunk(draft, drafter, pair)):
                    for _, ours, theirs in pair.separating([whole]):
                        setup = pair.creates(whole) + inserts(whole, profiles)
                        return Counterexample(setup, size(whole), ours, theirs)
    return None


def _with_parents(side: Side, names: list[str]) -> dict[str, TableProfile]:
    """The tables and all that they refer to, parents first where the references have no cycle."""
    profiles: dict[str, TableProfile] = {}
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


def _shrunk(draft: Draft, drafter: Drafter, pair: QueryPair) -> Draft:
    while found := next(pair.separating(sorted(drafter.smaller(draft), key=size)), None):
        draft = found[0]
    return draft
