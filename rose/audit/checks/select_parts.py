"""What the checks share: the parts of one SELECT, without those of its subqueries, and small repairs."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject, sources_of
from rose.sql.query import Node
from rose.sql.schema import Relation, fold


def own(select: exp.Select, *kinds: type[Node]) -> list[Node]:
    return [node for node in select.find_all(*kinds) if node.parent_select is select]


def aggregates(select: exp.Select) -> list[exp.AggFunc]:
    """The functions that combine rows. Window functions and MIN or MAX of several arguments are left out."""
    return [
        call
        for call in own(select, exp.AggFunc)
        if not _is_windowed(call) and not (isinstance(call, exp.Min | exp.Max) and call.expressions)
    ]


def _is_windowed(call: exp.Expr) -> bool:
    user = call.parent.parent if isinstance(call.parent, exp.Filter) else call.parent
    return isinstance(user, exp.Window)


def stored_tables(subject: Subject, select: exp.Select) -> dict[str, Relation]:
    """The database's own tables that this SELECT reads, by alias."""
    return {table.alias_or_name: found for table in sources_of(select) if (found := subject.stored(table))}


def sources_in(subject: Subject, node: exp.Expr) -> list[ColumnSource]:
    return [source for source in map(subject.source, node.find_all(exp.Column)) if source]


def is_from(source: ColumnSource | None, alias: str) -> bool:
    return source is not None and fold(source.alias) == fold(alias)


def swap(new: exp.Expr) -> Callable[[exp.Expr], object]:
    """The repair that puts this in a node's place."""
    return lambda node: node.replace(new)


def by_distinct_rows(fact: Fact, subject: Subject) -> Fact:
    """Counts the fact's repair as changing the answer only if it adds or removes a distinct row."""
    same = fact.repaired is not None and set(fact.repaired.rows) == set(subject.result.rows)
    return replace(fact, changes_answer=False) if same else fact
