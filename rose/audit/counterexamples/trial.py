"""Runs two queries on drafts, and keeps the differences that do not depend on the order of rows."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.counterexamples.drafts import Draft, inserts
from rose.audit.counterexamples.profile import Profile, quoted
from rose.cases import Table

_AT_ONCE = 6  # differences checked together; the first often stands


class Hopeless(Exception):
    """The engine has no scratch databases, or the queries do not run on them."""


class Trial:
    def __init__(self, one: Side, other: Side, profiles: Mapping[str, Profile]) -> None:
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
            raise Hopeless
        differing = [(draft, one, other) for draft, one, other in ran if not _same(one, other)]
        for start in range(0, len(differing), _AT_ONCE):
            yield from self._certain(differing[start : start + _AT_ONCE])

    def _certain(self, found: list[tuple[Draft, Table, Table]]) -> Iterator[tuple[Draft, Table, Table]]:
        """Those whose answers stay when ties are broken both ways, and whichever row of a table comes first."""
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
            raise Hopeless
        return results


def _same(one: Table, other: Table | None) -> bool:
    return other is not None and (one.rows == other.rows or same_rows(one, other) is not None)


def _keyless(profile: Profile) -> str:
    columns = ", ".join(f"{quoted(c.name)} {quoted(c.type) if c.type else ''}" for c in profile.relation.columns)
    return f"CREATE TABLE {quoted(profile.relation.name)} ({columns});"


def _tie_breaks(side: Side) -> Iterator[str]:
    """The query with the ties under every LIMIT sorted one way, then the other."""
    if not side.tree or not side.tree.find(exp.Limit):
        return
    grammar = side.database.dialect.grammar
    for way in ("ASC", "DESC"):
        tree = side.tree.copy()
        for query in list(tree.find_all(exp.Select, exp.SetOperation)):
            if query.args.get("limit"):
                width = len(side.table.columns if query is tree else query.selects)
                query.order_by(*(f"{n + 1} {way}" for n in range(width)), dialect=grammar, copy=False)
        yield tree.sql(grammar)
