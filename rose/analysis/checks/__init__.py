"""Runs every check on one query. No check sees the question or another query."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlglot.errors import SqlglotError

from rose.analysis.checks.aggregates_and_limits import check_conditional_counts, check_multiplied_rows, check_ranking
from rose.analysis.checks.facts import CannotCheck, Check, Fact, Subject
from rose.analysis.checks.literals import check_absent_literals, check_double_quotes
from rose.analysis.checks.text_numbers import check_text_numbers
from rose.cases import Table
from rose.execution.database import DatabaseUnavailable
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
UNWRITABLE = "no probe can be written for the query"
_SUSPECTS_PER_CHECK = 12  # a huge query must not buy a thousand probes


def inspect(subject: Subject, checks: tuple[Check, ...] = CHECKS) -> list[Fact]:
    return run_checks(subject, checks)[0]


def run_checks(subject: Subject, checks: tuple[Check, ...] = CHECKS) -> tuple[list[Fact], dict[str, str]]:
    """Returns the facts found, and by name the reason why any check did not run to its end."""
    skipped: dict[str, str] = {}
    found = [(check, fact) for check in checks for fact in _run(check, subject, skipped)]
    facts = list({fact.text: fact for _, fact in found}.values())
    # Probes are generated from sqlglot's tree, so they prove nothing if it misread the query.
    if any(fact.repaired for fact in facts) and _is_misread(subject):
        skipped |= all_skipped("the parsed query gives another result", [c for c, fact in found if fact.repaired])
        facts = [fact for fact in facts if not fact.repaired]
    return facts, skipped


def all_skipped(reason: str, checks: Iterable[Check] = CHECKS) -> dict[str, str]:
    return {check.__name__.removeprefix("check_").replace("_", "-"): reason for check in checks}


def _run(check: Check, subject: Subject, skipped: dict[str, str]) -> Iterator[Fact]:
    def probe(sql: str) -> Table | None:
        if (table := subject.probe(sql)) is None:
            skipped.update(all_skipped(subject.unprobed or "a probe failed or ran out of its budget", [check]))
        return table

    try:
        for number, fact in enumerate(check(replace(subject, probe=probe)), 1):
            if fact:
                yield fact
            if number == _SUSPECTS_PER_CHECK:
                raise CannotCheck(f"it stopped at the limit of {number} suspects")
    except CannotCheck as error:
        skipped.update(all_skipped(str(error), [check]))
    except (SqlglotError, RecursionError):
        skipped.update(all_skipped(UNWRITABLE, [check]))
    except DatabaseUnavailable:
        raise  # the case must stay unscored
    except Exception as error:  # SQL has more forms than any check foresees
        skipped.update(all_skipped(f"it broke on this query ({type(error).__name__})", [check]))


def _is_misread(subject: Subject) -> bool:
    try:
        sql, dialect = subject.sql(subject.tree), subject.query.dialect
    except (SqlglotError, RecursionError):
        return True
    if _words(tokenize(sql, dialect)) == _words(subject.query.tokens):
        return False
    regenerated = subject.probe(sql)
    return regenerated is None or subject.differs(regenerated)


def _words(tokens: list[Token]) -> list[str]:
    """Leaves out what sqlglot changes in any query: letter case, and AS before an alias."""
    return [word for token in tokens if (word := fold(token.text) if token.kind == "word" else token.text) != "as"]
