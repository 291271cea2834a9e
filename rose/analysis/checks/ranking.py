"""Faults of ORDER BY with LIMIT: a tie that is cut, and NULL that comes first."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from rose.analysis.checks.facts import Fact, Subject, projected
from rose.analysis.preview import show_rows

_MOST_TIES = 2_000


def check_ranking(subject: Subject) -> Iterator[Fact | None]:
    for select in subject.query.find_all(exp.Select):
        order, limit, offset = (select.args.get(clause) for clause in ("order", "limit", "offset"))
        if order and limit and limit.expression.is_int and (not offset or offset.expression.is_int):
            skipped = int(offset.expression.to_py()) if offset else 0
            yield from _check_cut(subject, select, skipped, skipped + int(limit.expression.to_py()))


def _check_cut(subject: Subject, select: exp.Select, start: int, end: int) -> Iterator[Fact | None]:
    order = select.args["order"].expressions
    keyed = subject.standalone(select).limit(end + _MOST_TIES, copy=False)
    keyed.set("offset", None)
    keyed.select(*(projected(select, ordered.this).copy() for ordered in order), copy=False)
    sql = subject.sql(keyed)
    ranked = subject.probe(sql)
    if not ranked or not start < min(end, len(ranked.rows)):
        return
    keys = [row[-len(order) :] for row in ranked.rows]
    if keys[start][0] is None and order[0].args.get("nulls_first"):
        text = "NULL sorts first, so LIMIT keeps a row that has no value for the sort key"
        fact = subject.repair("null-first", text, order[0], lambda key: key.set("nulls_first", False))
        yield fact and replace(fact, proof_sql=sql, proof_rows=tuple(ranked.rows[start : start + 5]))
    elif len(keys) > end and keys[end - 1] == keys[end]:
        tied = [index for index, key in enumerate(keys) if key == keys[end]]
        answers = list(dict.fromkeys(ranked.rows[index][: -len(order)] for index in tied))
        size = f"{len(tied):,}{'+' * (tied[-1] + 1 == end + _MOST_TIES)}"
        text = f"LIMIT cuts through a tie of {size} rows: {show_rows(answers, characters=120)}"
        fact = subject.repair("tie-at-limit", text, select, lambda s: s.limit(tied[-1] + 1 - start, copy=False))
        proof = tuple(ranked.rows[index] for index in tied[:5])
        yield fact and replace(fact, changes_answer=len(answers) > 1, proof_sql=sql, proof_rows=proof)
