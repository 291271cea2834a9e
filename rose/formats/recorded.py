"""What a case must hold to be judged with nothing run: beside each query, the rows that it gave."""

import re
from collections import Counter
from collections.abc import Sequence

from rose.cases import Answer, Case, Table
from rose.errors import InputError
from rose.phrases import counted, listed, shown

_QUERY = re.compile(r"(?is)^\W*(select|with|values|from|table|pivot|show|describe)\b|\bselect\b.*\bfrom\b|```|[{(]")


def _is_query(answer: Answer | None) -> bool:
    """Words in place of a query have no rows to record. A query that is taken for words leaves its case unscored."""
    return isinstance(answer, tuple) or (isinstance(answer, str) and bool(_QUERY.search(answer)))


def recorded_golds(case: Case) -> list[tuple[Answer, Table | None]]:
    """Each gold with its rows. The queries and the results are paired in their order."""
    tables = [gold for gold in case.golds if isinstance(gold, Table)]
    if not tables:
        return [(gold, None) for gold in case.golds]
    return list(zip([gold for gold in case.golds if not isinstance(gold, Table)] or tables, tables, strict=True))


def unrecorded(case: Case) -> tuple[str, str] | None:
    """What the case lacks, if anything, and the mend."""
    tables = sum(isinstance(gold, Table) for gold in case.golds)
    if case.writes:
        return "a write task is judged by what it changes", "Score it with --databases."
    if (queries := len(case.golds) - tables) and queries != tables and (tables or any(map(_is_query, case.golds))):
        problem = f"the case has {counted(queries, 'gold')} in SQL and {counted(tables, 'gold_result')}"
        return problem, "Give each gold query's rows, in the same order."
    if _is_query(case.prediction) and not (case.predicted_result or case.error):
        mend = "Give the query's rows or, if it failed, the database's message as predicted_error."
        return "predicted_sql has no predicted_result", mend
    if case.predicted_result and case.error:
        return "the prediction has both rows and a predicted_error", "Leave out the one that does not apply."
    return None


def check_recorded(cases: Sequence[Case], source: str) -> list[str]:
    """Refuses a case that lacks something, and returns warnings."""
    for case in cases:
        if lack := unrecorded(case):
            place = f"question_id {shown(case.question_id)}"
            raise InputError(f"--no-execute runs nothing, and {lack[0]}", source=source, record=place, mend=lack[1])
    moved = [case.question_id for case in cases if _same_query_gave_other_rows(case)]
    warning = (
        f"{source}: the prediction is the gold's query but has other rows, for question_id {listed(moved)}. "
        "If the two sides were recorded on different data, right answers fail."
    )
    return [warning] if moved else []


def _same_query_gave_other_rows(case: Case) -> bool:
    if not isinstance(case.prediction, str) or not (ours := case.predicted_result):
        return False
    words = case.prediction.rstrip("; \n").split()
    same = (r for sql, r in recorded_golds(case) if r and isinstance(sql, str) and sql.rstrip("; \n").split() == words)
    return any(Counter(map(tuple, theirs.rows)) != Counter(map(tuple, ours.rows)) for theirs in same)
