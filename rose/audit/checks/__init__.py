"""The audit's first layer: checks that find faults in a gold from its question and data, with no model."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps

from rose.analysis.brackets import missing_brackets
from rose.analysis.checks import inspect, run_checks
from rose.analysis.checks.facts import Check, Fact, Subject
from rose.analysis.question import Wording, wording_of
from rose.analysis.side import Side
from rose.audit.checks import conditions, joins, pitfalls, shape
from rose.audit.checks.select_parts import by_distinct_rows
from rose.audit.checks.tie_fix import keeping_ties
from rose.audit.observations import GOLD_FAILS, Inquiry, Observation
from rose.cases import Table
from rose.runs.result import Preview

# A check yields None for a suspect that it has cleared, so that `inspect` can bound the number of probes.
WordedCheck = Callable[[Subject, Wording], Iterator[Fact | None]]

_CHECKS: tuple[WordedCheck, ...] = (
    joins.check_counted_twice,
    joins.check_weighted_by_join,
    joins.check_idle_joins,
    joins.check_negations,
    pitfalls.check_integer_division,
    pitfalls.check_bare_columns,
    pitfalls.check_null_tests,
    pitfalls.check_last_days,
    pitfalls.check_missing_as_zero,
    pitfalls.check_marks_as_zero,
    conditions.check_boundaries,
    conditions.check_other_texts,
    conditions.check_other_numbers,
    conditions.check_ignored_hints,
    shape.check_count_per_group,
    shape.check_repeated_rows,
    shape.check_unanswered_choice,
    shape.check_echoed_columns,
    shape.check_number_form,
)
# A fault that changes the answer is sure where no reading of the question excuses it, and otherwise likely.
_SURE, _LIKELY, _WARNING = 0.8, 0.5, 0.1
_SURE_KINDS = frozenset(
    {
        "absent-literal",
        "count-per-group",
        "counted-twice",
        "counts-everything",
        "integer-division",
        "last-day-lost",
        "missing-brackets",
        "null-first",
        "null-test",
        "some-for-none",
        "text-numbers",
    }
)
# These are often intended. If the question shows otherwise, one of the checks above reports a different kind.
_HARMLESS_KINDS = frozenset({"multiplied-rows", "repeated-rows"})
UNCHECKED = "unchecked"
_EARLY_NOT = re.compile(r"""'[^']*'|"[^"]*"|\bNOT ((?:\w+\.)?(?:\w+|"[^"]*")) (IS NULL|IN)\b""")
_LATE_NOT = {"IS NULL": "IS NOT NULL", "IN": "NOT IN"}


def check_gold(inquiry: Inquiry) -> list[Observation]:
    """Runs every check on the gold, and returns what they saw, strongest first."""
    gold = inquiry.gold
    evidence = list(_of_execution(gold))
    if subject := gold.subject:
        wording = wording_of(inquiry.case.question, inquiry.case.evidence)
        # A tie in a subquery need not reach the answer.
        facts = [
            keeping_ties(by_distinct_rows(f, subject), subject) if f.kind == "tie-at-limit" else f for f in gold.facts
        ]
        facts += inspect(subject, (lambda _: iter([missing_brackets(gold)]),))
        worded, skipped = run_checks(subject, tuple(_given(wording, check) for check in _CHECKS))
        facts += [_beyond_ties(fact, facts, subject) for fact in worded]
        if any(f.kind in ("counted-twice", "weighted-by-join") and f.changes_answer for f in facts):
            facts = [fact for fact in facts if fact.kind != "multiplied-rows"]
        evidence += [_of_fact(fact, gold) for fact in facts]
        if skipped := gold.skipped_checks | skipped:
            text = f"Some checks did not finish: {'; '.join(f'{name}, as {why}' for name, why in skipped.items())}."
            evidence.append(Observation(layer="check", kind=UNCHECKED, text=text, suggests=None))
    elif gold.query and not gold.failure:
        text = f"The gold was not checked, as {next(iter(gold.skipped_checks.values()))}."
        evidence.append(Observation(layer="check", kind=UNCHECKED, text=text, suggests=None))
    return sorted(evidence, key=lambda item: -item.strength)


def _beyond_ties(fact: Fact, others: list[Fact], subject: Subject) -> Fact:
    """Any repair may make the engine pick another of the rows that tie at a LIMIT, which proves nothing."""
    if not fact.repaired or len(fact.repaired.rows) != len(subject.result.rows):
        return fact
    tied = (set(tie.repaired.rows) for tie in others if tie.kind == "tie-at-limit" and tie.repaired)
    return replace(fact, changes_answer=False) if any(rows.issuperset(fact.repaired.rows) for rows in tied) else fact


def _given(wording: Wording, check: WordedCheck) -> Check:
    return wraps(check)(lambda subject: check(subject, wording))


def _of_execution(gold: Side) -> Iterator[Observation]:
    warning = Observation(layer="check", kind="", text="", suggests=None, sql=gold.query.text if gold.query else None)
    if failure := gold.failure:
        failed = replace(warning, text=f"The gold {failure.message}.")
        if failure.imposed:
            yield replace(failed, kind="gold-timeout" if failure.kind == "timeout" else "gold-stopped", strength=0.3)
        else:
            yield replace(failed, kind=GOLD_FAILS, suggests="GoldX", strength=1.0)
        return
    warning = replace(warning, rows=Preview.of(gold.table))
    if all(cell is None for row in gold.table.rows for cell in row):
        text = f"The gold returns {'only NULL' if gold.table.rows else 'no rows'}, as many wrong queries would."
        yield replace(warning, kind="gold-empty", text=text, strength=0.3)
    if gold.execution.reads_clock:
        yield replace(
            warning, kind="reads-clock", text="The gold reads the clock, so its answer may change with the date."
        )


def _of_fact(fact: Fact, gold: Side) -> Observation:
    proven = fact.changes_answer and fact.kind not in _HARMLESS_KINDS
    sql = fact.proof_sql or (gold.query.statement if gold.query else "")
    shown = fact.repaired if sql == fact.repaired_sql else gold.probe(sql)
    rows = Preview.of(shown) if shown else None
    if shown and rows and fact.proof_rows:  # the rows that matter need not be the first
        rows = replace(rows, rows=Preview.of(Table(shown.columns, fact.proof_rows)).rows)
    harmless = "" if fact.changes_answer or not fact.repaired else "; on this data the answer is the same"
    # A sentence that starts with a column's name keeps its spelling.
    first, space, rest = fact.text.partition(" ")
    return Observation(
        layer="check",
        kind=fact.kind,
        text=f"{first.capitalize() if first.isalpha() and first.islower() else first}{space}{rest}{harmless}.",
        suggests="GoldX" if proven else None,
        sql=sql,
        rows=rows,
        fix=_as_people_write(fact.repaired_sql) if proven and fact.repaired_sql else None,
        strength=(_SURE if fact.kind in _SURE_KINDS else _LIKELY) if proven else _WARNING,
    )


def _as_people_write(sql: str) -> str:
    """sqlglot moves the NOT of `a IS NOT NULL` and `a NOT IN` to the front, which would pass for part of the fix."""
    return _EARLY_NOT.sub(lambda found: f"{found[1]} {_LATE_NOT[found[2]]}" if found[1] else found[0], sql)
