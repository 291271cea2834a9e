"""Runs every check on one query. No check sees the question or another query."""

from itertools import chain, islice

from sqlglot.errors import SqlglotError

from rose.analysis.checks.counting import check_conditional_counts, check_multiplied_rows
from rose.analysis.checks.facts import Check, Fact, Subject
from rose.analysis.checks.literals import check_absent_literals, check_double_quotes
from rose.analysis.checks.ranking import check_ranking
from rose.analysis.checks.text_numbers import check_text_numbers
from rose.sql.schema import fold
from rose.sql.tokens import Token, tokenize

CHECKS: tuple[Check, ...] = (
    check_ranking,
    check_text_numbers,
    check_conditional_counts,
    check_multiplied_rows,
    check_absent_literals,
    check_double_quotes,
)
_SUSPECTS_PER_CHECK = 12  # a huge query must not buy a thousand probes


def inspect(subject: Subject, checks: tuple[Check, ...] = CHECKS) -> list[Fact]:
    try:
        suspects = chain.from_iterable(islice(check(subject), _SUSPECTS_PER_CHECK) for check in checks)
        facts = list({fact.text: fact for fact in suspects if fact}.values())
        # Probes are generated from sqlglot's tree, so they prove nothing if it misread the query.
        if any(fact.repaired for fact in facts) and _is_misread(subject):
            return [fact for fact in facts if not fact.repaired]
    except (SqlglotError, RecursionError):
        return []
    return facts


def _is_misread(subject: Subject) -> bool:
    sql = subject.sql(subject.tree)
    if subject.query.dialect == "sqlite" and _words(tokenize(sql)) == _words(subject.query.tokens):
        return False
    regenerated = subject.probe(sql)
    return regenerated is None or subject.differs(regenerated)


def _words(tokens: list[Token]) -> list[str]:
    """Without what sqlglot changes in any query: letter case, and AS before an alias."""
    return [word for token in tokens if (word := fold(token.text) if token.kind == "word" else token.text) != "as"]
