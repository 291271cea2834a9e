"""An OR that lacks its brackets: in `a = 1 OR a = 2 AND b = 3`, the test of b does not bind the first value."""

from sqlglot import exp

from rose.analysis.checks.facts import Fact
from rose.analysis.side import Side, per_side
from rose.sql.schema import fold


@per_side
def missing_brackets(side: Side) -> Fact | None:
    """The first such OR, with the result that the query has once it is bracketed."""
    subject = side.subject
    if subject and (either := next(filter(_bracketed, subject.query.find_all(exp.Or)), None)):
        text = "an OR between two tests of one column lacks its brackets, so the other conditions bind only one of them"
        return subject.repair("missing-brackets", text, either, lambda node: node.replace(_bracketed(node)))
    return None


def brackets_skipped(side: Side) -> dict[str, str]:
    """As `Checked.skipped`, if the query has such an OR and no probe may tell whether that matters."""
    subject = side.subject
    if subject and subject.unprobed and any(map(_bracketed, subject.query.find_all(exp.Or))):
        return {"missing-brackets": subject.unprobed}
    return {}


def _bracketed(either: exp.Or) -> exp.Expr | None:
    if isinstance(either.this, exp.Or) or isinstance(either.parent, exp.Or):
        return None
    before, after = _conjuncts(either.this), _conjuncts(either.expression)
    # With several conditions on both sides, the OR is most likely meant as written.
    if (len(before) == 1) == (len(after) == 1) or _columns(before[-1]) != _columns(after[0]):
        return None
    others = before[:-1] + after[1:]
    if any(_columns(other) == _columns(after[0]) for other in others):
        return None
    return exp.and_(exp.or_(before[-1], after[0]), *others)


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    return list(condition.flatten(unnest=False)) if isinstance(condition, exp.And) else [condition]


def _columns(condition: exp.Expr) -> set[str]:
    return {fold(column.name) for column in condition.find_all(exp.Column)}
