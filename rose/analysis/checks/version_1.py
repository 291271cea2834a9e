"""The checks as cascade version 1 runs them. A registered judge is sent their facts for ever, so never mend them.

Their probes are in SQLite's words, and find nothing on an engine that lacks those words.
"""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks import UNWRITABLE, run_checks
from rose.analysis.checks.aggregates_and_limits import (
    check_conditional_counts,
    check_ranking,
    joined_aggregates,
    multiplied_fact,
)
from rose.analysis.checks.facts import Fact, Subject, projected
from rose.analysis.checks.literals import absent_fact, check_double_quotes, compared_texts
from rose.analysis.checks.text_numbers import ORDERING
from rose.sql.canonical import quote
from rose.sql.schema import Relation


class _Subject(Subject):
    def stored(self, table: exp.Expr) -> Relation | None:
        return self.schema.relation(table.name) if isinstance(table, exp.Table) else None

    def may_be_unlisted(self, column: exp.Column) -> bool:
        return False

    def position(self, key: exp.Expr) -> None:
        return None


def first_facts(subject: Subject) -> list[Fact]:
    checks = (check_ranking, _text_numbers, check_conditional_counts, _multiplied, _absent, check_double_quotes)
    facts, skipped = run_checks(_Subject(**vars(subject)), checks)
    return [] if UNWRITABLE in skipped.values() else facts


def _text_numbers(subject: Subject) -> Iterator[Fact | None]:
    for column in subject.query.find_all(exp.Column):
        source = subject.source(column) if isinstance(column.parent, ORDERING) else None
        if not source or not any(word in source.column.type.upper() for word in ("CHAR", "TEXT", "CLOB")):
            continue
        name = quote(source.column.name)
        counts = subject.probe(
            f"SELECT count(*), sum({name} NOT GLOB '*[^0-9.-]*' AND {name} NOT GLOB '?*-*') "
            f"FROM (SELECT {name} FROM {quote(source.relation.name)} WHERE {name} != '' LIMIT 5000)"
        )
        values, numbers = counts.rows[0] if counts else (None, None)
        if isinstance(values, int) and isinstance(numbers, int) and numbers >= 0.9 * values:
            text = f"{source} holds numbers as text, so they are compared as text"
            yield subject.repair("text-numbers", text, column, lambda c: c.replace(exp.cast(c.copy(), "REAL")))


def _multiplied(subject: Subject) -> Iterator[Fact | None]:
    for select, aggregate, source in joined_aggregates(subject):
        row, group = exp.column("rowid", source.alias), select.args.get("group")
        keys = [projected(select, key) for key in group.expressions] if group else []
        each_row = subject.standalone(select)
        for clause in ("order", "limit", "offset", "having", "distinct"):
            each_row.set(clause, None)
        each_row.set("group", exp.Group(expressions=[key.copy() for key in (*keys, row)]))
        measures = [aggregate.this.copy().as_("rose_value"), exp.Count(this=row.copy()).as_("rose_copies")]
        each_row.select(*measures, *(key.copy().as_(f"rose_key{n}") for n, key in enumerate(keys)), copy=False)
        sql = (
            "SELECT sum(rose_copies) AS joined_rows, count(*) AS distinct_rows, "
            "total(rose_value * rose_copies) AS joined_sum, total(rose_value) AS distinct_sum "
            f"FROM ({subject.sql(each_row)}) WHERE rose_value IS NOT NULL"
            + "".join(f"{', ' if n else ' GROUP BY '}rose_key{n}" for n in range(len(keys)))
        )
        yield multiplied_fact(subject, aggregate, source, sql, row)


def _absent(subject: Subject) -> Iterator[Fact | None]:
    for source, value, node in compared_texts(subject):
        if not value:
            continue
        table, column = quote(source.relation.name), quote(source.column.name)
        literal = subject.sql(exp.Literal.string(value))
        found = subject.probe(f"SELECT 1 FROM {table} WHERE {column} = {literal} LIMIT 1")
        nearest = (
            f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL GROUP BY 1 "
            f"ORDER BY lower(trim({column})) != lower(trim({literal})), "
            f"instr(lower({column}), lower({literal})) = 0, count(*) DESC, 1 LIMIT 4"
        )
        yield absent_fact(subject, source, value, node, nearest) if found and not found.rows else None
