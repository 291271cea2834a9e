"""Runs every check on one query. No check sees the question or another query."""

from itertools import chain, islice

from sqlglot.errors import SqlglotError

from rose.evidence.counting import check_conditional_counts, check_multiplied_rows
from rose.evidence.findings import Check, Finding, Subject
from rose.evidence.literals import check_absent_literals, check_double_quotes
from rose.evidence.ranking import check_ranking
from rose.evidence.text_numbers import check_text_numbers

CHECKS: tuple[Check, ...] = (
    check_ranking,
    check_text_numbers,
    check_conditional_counts,
    check_multiplied_rows,
    check_absent_literals,
    check_double_quotes,
)
_SUSPECTS_PER_CHECK = 12  # a huge query must not buy a thousand probes


def inspect(subject: Subject, checks: tuple[Check, ...] = CHECKS) -> list[Finding]:
    try:
        suspects = chain.from_iterable(islice(check(subject), _SUSPECTS_PER_CHECK) for check in checks)
        findings = list({finding.text: finding for finding in suspects if finding}.values())
        # Probes are generated from sqlglot's tree, so they prove nothing if it misread the query.
        if any(finding.repaired for finding in findings):
            regenerated = subject.probe(subject.sql(subject.tree))
            if regenerated is None or subject.differs(regenerated):
                return [finding for finding in findings if not finding.repaired]
    except (SqlglotError, RecursionError):
        return []
    return findings
