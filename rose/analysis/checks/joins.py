"""Whether a join can repeat a table's rows, told from its keys and so without running it again."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Subject, sources_of


def may_repeat(subject: Subject, select: exp.Select, alias: str) -> bool:
    """False if each row of this table finds at most one row in every other that the SELECT reads."""
    others = [source.alias_or_name for source in sources_of(select)]
    if alias not in others:
        return True
    links, reached = list(_links(subject, select, alias)), {alias}
    for _ in others:
        keys: dict[str, list[ColumnSource]] = defaultdict(list)
        for start, end in links:
            if start.alias in reached and end.alias not in reached:
                keys[end.alias].append(end)
        reached |= {name for name, columns in keys.items() if _is_unique(subject, columns)}
    return not reached.issuperset(others)


def _links(subject: Subject, select: exp.Select, alias: str) -> Iterator[tuple[ColumnSource, ColumnSource]]:
    """Pairs of columns in which the first one's row fixes the value of the second."""
    where = select.args.get("where")
    for test, join in [(where and where.this, None), *((join.args.get("on"), join) for join in select.args["joins"])]:
        for equal in _equalities(test):
            one, other = subject.source(equal.this), subject.source(equal.expression)
            for start, end in ((one, other), (other, one)) if one and other else ():
                # An outer join's test holds only for the rows that it matches.
                joined = join.this.alias_or_name if join and join.side else None
                if joined in (None, end.alias) or (joined == start.alias == alias and join and join.side == "LEFT"):
                    yield start, end


def _equalities(test: exp.Expr | None) -> list[exp.EQ]:
    test = test and test.unnest()
    return [part for part in (test.flatten() if isinstance(test, exp.And) else [test]) if isinstance(part, exp.EQ)]


def _is_unique(subject: Subject, columns: list[ColumnSource]) -> bool:
    relation, names = columns[0].relation, {source.column.name for source in columns}
    if primary := {column.name for column in relation.columns if column.primary}:
        return primary <= names
    if len(names) > 1 or columns[0].column.references:
        return False
    # Many warehouses declare no keys. The answer is remembered for every query that joins on this column.
    found = subject.probe(subject.about(columns[0], "SELECT count({column}) - count(DISTINCT {column}) FROM {table}"))
    return bool(found and found.rows[0][0] == 0)
