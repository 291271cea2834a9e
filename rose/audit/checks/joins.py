"""Joins that repeat the rows which are counted or averaged, drop rows for nothing, or hide a negation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject, sources_of
from rose.analysis.question import Wording
from rose.audit.checks.select_parts import (
    aggregates,
    by_distinct_rows,
    is_from,
    own,
    sources_in,
    stored_tables,
    swap,
)
from rose.sql.schema import Relation, fold

_SINGLE_JOINS = frozenset({"SEMI", "ANTI", "ASOF", "POSITIONAL"})


def _joining(subject: Subject) -> Iterator[exp.Select]:
    """Each SELECT with a join that can find several partners for a row."""
    for select in subject.tree.find_all(exp.Select):
        if any(_SINGLE_JOINS.isdisjoint((join.kind, join.method)) for join in select.args.get("joins") or ()):
            yield select


def check_counted_twice(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """The question counts the rows of one table, and the query counts joined rows."""
    for select in _joining(subject):
        counted = [(a, table) for a, table in stored_tables(subject, select).items() if wording.measures(table.name)]
        if len(counted) == 1 and _tallies(select):
            alias, table = counted[0]
            key, group = subject.row_key(alias, table), select.args.get("group")
            if group and any(is_from(source, alias) and source.is_key for source in sources_in(subject, group)):
                continue  # something else is counted, for each of these rows
            if any(_counts_once(subject, item, alias) for item in select.expressions):
                continue  # the other counts are of other things
            text = f"the question counts rows of {table.name}, and the query counts one as often as the join repeats it"
            fact = subject.repair("counted-twice", text, select, partial(_count_once, key))
            yield fact if fact and (fact.changes_answer or _may_repeat(subject, select, table)) else None


def _counts_once(subject: Subject, item: exp.Expr, alias: str) -> bool:
    """Whether a column of the result is just the number of distinct keys of this table."""
    count = item.unalias()
    if not isinstance(count, exp.Count) or not isinstance(count.this, exp.Distinct):
        return False
    return any(is_from(source, alias) and source.is_key for source in sources_in(subject, count))


def _may_repeat(subject: Subject, select: exp.Select, table: Relation) -> bool:
    others = stored_tables(subject, select).values()
    return any(subject.schema.target(other, column) == fold(table.name) for other in others for column in other.columns)


def _tallies(select: exp.Select) -> list[tuple[exp.Expr, exp.Expr | None]]:
    """Each aggregate that counts rows, outside HAVING, and the condition on which it counts one."""
    found: list[tuple[exp.Expr, exp.Expr | None]] = []
    for call in aggregates(select):
        counted = call.this.unnest() if call.this else exp.Star()
        if isinstance(call.find_ancestor(exp.Having, exp.Select), exp.Having) or isinstance(counted, exp.Distinct):
            continue
        if isinstance(call, exp.Count):
            plain = isinstance(counted, exp.Star | exp.Literal)
            found.append((call, None if plain else exp.not_(counted.is_(exp.null()))))
        elif isinstance(call, exp.Sum) and _is_flag(counted):
            found.append((call, counted.eq(1) if isinstance(counted, exp.Case | exp.If) else counted))
    return found


def _is_flag(node: exp.Expr) -> bool:
    if isinstance(node, exp.Case | exp.If):
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        values = [branch.args["true"] for branch in branches] + [node.args.get("default") or node.args.get("false")]
        return all(not v or isinstance(v, exp.Null) or (v.is_number and v.to_py() in (0, 1)) for v in values)
    return isinstance(node, exp.Predicate | exp.Connector)


def _count_once(key: exp.Expr, select: exp.Select) -> None:
    for call, condition in _tallies(select):
        plain = condition is None or call.this == key
        counted = key.copy() if plain or not condition else exp.case().when(condition, key)
        call.replace(exp.Count(this=exp.Distinct(expressions=[counted])))


def check_weighted_by_join(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """A sum or a mean of one table's values, where the other tables only choose its rows."""
    for select in _joining(subject):
        sums = [call for call in aggregates(select) if isinstance(call, exp.Sum | exp.Avg)]
        if not any(not isinstance(c.this, exp.Distinct) and not _is_flag(c.this.unnest()) for c in sums):
            continue
        if not all(subject.source(column) for call in sums for column in call.find_all(exp.Column)):
            continue  # the values are a subquery's, whose rows have no key
        clauses = [*select.expressions, *filter(None, map(select.args.get, ("group", "having", "order")))]
        sources = [source for clause in clauses for source in sources_in(subject, clause)]
        if len({fold(source.alias) for source in sources}) == 1 and wording.mentions(sources[0].relation.name):
            key = subject.row_key(sources[0].alias, sources[0].relation)
            text = f"the join repeats rows of {sources[0].relation.name}, so some weigh more in the sum or the mean"
            fact = subject.repair("weighted-by-join", text, select, partial(_choose_rows, sources[0], key))
            yield fact if fact and fact.changes_answer else None


def _choose_rows(source: ColumnSource, key: exp.Expr, select: exp.Select) -> None:
    table = next(table for table in sources_of(select) if is_from(source, table.alias_or_name)).copy()
    parts = [column.copy() for column in key.find_all(exp.Column)]
    chosen = exp.select(*parts)
    for clause in ("from_", "joins", "where"):
        chosen.set(clause, select.args.pop(clause, None))
    select.from_(table, copy=False).where(
        exp.In(this=exp.tuple_(*parts) if parts[1:] else key, query=chosen.subquery()), copy=False
    )


def check_idle_joins(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """A table that nothing reads and the question does not name, but whose join changes the answer."""
    for select in _joining(subject):
        if own(select, exp.Star):
            continue  # a star shows or counts the rows of every table
        for position, table in enumerate(sources_of(select)):
            join = select.args["joins"][max(position - 1, 0)]
            link = join.args.get("on")
            if not isinstance(table, exp.Table) or join.side or not isinstance(link, exp.EQ):
                continue
            uses = [c for c in select.find_all(exp.Column) if is_from(subject.source(c), table.alias_or_name)]
            if len(uses) == 1 and uses[0].parent is link and not wording.mentions(table.name):
                text = f"nothing is read from {table.name} and the question does not name it, yet its join drops rows"
                fact = subject.repair("idle-join", text, select, partial(_drop_table, position))
                if not fact or not _gains(fact, subject, bool(aggregates(select))):
                    yield None
                elif unused := _unused_keys(subject, select, table, link):
                    yield _half_joined(subject, select, table, unused) or replace(fact, repaired_sql=None)
                else:
                    yield fact


def _unused_keys(subject: Subject, select: exp.Select, table: exp.Table, link: exp.EQ) -> list[exp.EQ]:
    """The table's foreign keys to other tables of the query, which suggest that it was meant to link them."""
    relation, joined = subject.stored(table), {fold(source.relation.name) for source in sources_in(subject, link)}
    linking = {source.column for source in sources_in(subject, link) if is_from(source, table.alias_or_name)}
    return [
        subject.column(table.alias_or_name, column.name).eq(subject.column(alias, column.references[1]))
        for column in (relation.columns if relation else ())
        for alias, other in stored_tables(subject, select).items()
        if relation and column.references and column not in linking
        if subject.schema.target(relation, column) == fold(other.name) not in joined
    ]


def _half_joined(subject: Subject, select: exp.Select, table: exp.Table, unused: list[exp.EQ]) -> Fact | None:
    """A table of nothing but keys is there to link two others, so its fix is the missing half of the join."""
    relation = subject.stored(table)
    if len(unused) > 1 or not relation or not all(column.primary or column.references for column in relation.columns):
        return None
    text = f"the table {table.name} links two others in the query, and is joined to only one of them"
    fact = subject.repair("half-joined", text, select, lambda twin: twin.where(unused[0], copy=False))
    return fact if fact and fact.changes_answer else None


def _gains(fact: Fact, subject: Subject, folded: bool) -> bool:
    """Whether removing the join adds rows. Other checks deal with a join that only repeats rows."""
    assert fact.repaired
    if folded and len(fact.repaired.rows) == len(subject.result.rows) == 1:
        pairs = zip(fact.repaired.rows[0], subject.result.rows[0], strict=True)
        return any(
            new != old and not (isinstance(new, int) and isinstance(old, int) and new < old) for new, old in pairs
        )
    return fact.changes_answer and not set(fact.repaired.rows) <= set(subject.result.rows)


def _drop_table(position: int, select: exp.Select) -> None:
    join = select.args["joins"][max(position - 1, 0)].pop()
    if position == 0:
        select.from_(join.this, copy=False)


def check_negations(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """The question asks for owners with no cat, but `pet.kind != 'cat'` finds owners with any other pet."""
    if "lacking" not in wording.cues:
        return
    for test in subject.tree.find_all(exp.NEQ):
        part, select = subject.source(test.this), test.parent_select
        if not part or not select or not isinstance(test.expression, exp.Literal):
            continue
        shown = [source for item in select.expressions for source in sources_in(subject, item) if source != part]
        for alias, whole in stored_tables(subject, select).items():
            links = [c for c in part.relation.columns if subject.schema.target(part.relation, c) == fold(whole.name)]
            if len(links) == 1 and links[0].references and shown and all(is_from(source, alias) for source in shown):
                link = exp.column(subject.identifier(links[0].name))
                present = exp.column(subject.identifier(part.column.name)).eq(test.expression)
                having = exp.select(link).from_(subject.table(part.relation))
                having = having.where(present, link.is_(exp.null()).not_())
                lacks = subject.column(alias, links[0].references[1]).isin(query=having).not_()
                text = (
                    f"the question asks for {whole.name} with no such {part.relation.name}, "
                    f"and the test of {part} passes any that also has another"
                )
                fact = subject.repair("some-for-none", text, test, swap(lacks))
                yield fact and by_distinct_rows(fact, subject)
