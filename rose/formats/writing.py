"""Cases as records, which the readers turn back into the same cases."""

from typing import Any

from rose.cases import Answer, Case, Table
from rose.formats.fields import case_from_record
from rose.formats.records import Record


def record_of(case: Case) -> dict[str, Any]:
    queries = [gold for gold in case.golds if not isinstance(gold, Table)]
    optional = {
        "evidence": case.evidence,
        "difficulty": case.difficulty,
        "gold_sql": queries[0] if len(queries) == 1 else queries,
        "gold_result": [_table(gold) for gold in case.golds if isinstance(gold, Table)],
        "dialogue": [{"role": role, "content": text} for role, text in case.context.dialogue],
        "documents": list(case.context.documents),
    }
    record = {"question_id": case.question_id, "db_id": case.db_id, "question": case.question}
    return record | {name: value for name, value in optional.items() if value} | prediction_record(case.prediction)


def prediction_record(prediction: Answer | None) -> dict[str, Any]:
    return {"predicted_result": _table(prediction)} if isinstance(prediction, Table) else {"predicted_sql": prediction}


def case_of(record: dict[str, Any]) -> Case:
    return case_from_record(Record("the store", "a case", record))


def _table(table: Table) -> dict[str, Any]:
    return {"columns": list(table.columns), "rows": list(map(list, table.rows))}
