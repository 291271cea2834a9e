"""What a system is told of a case, and what is made of its reply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from rose.asking.host import FIELDS
from rose.cases import Case
from rose.errors import InputError
from rose.formats.field_values import is_absent, is_text
from rose.formats.fields import Submitted
from rose.formats.recorded import unrecorded
from rose.formats.records import Record
from rose.formats.submission import HOLDS_SQL
from rose.formats.writing import record_of
from rose.phrases import encodable, listed, shorten, shown

MOST_BYTES = 64 * 2**20
TOO_LONG = f"its reply is longer than {MOST_BYTES // 2**20} MiB"
# A list of what may be told, so that no field that is added to a case can leak.
_TOLD = ("question_id", "db_id", "question", "evidence", "dialogue", "documents", "setup_sql", "writes")
_FORM = 'Return SQL, or {"sql": ..., "response": ...}'


class Outcome(NamedTuple):
    """Of one call: the reply as JSON text, or why there is none."""

    seconds: float
    json: str | None = None
    error: str | None = None
    timed_out: bool = False
    turned_away: bool = False  # in a way that a wrong address or key would explain


@dataclass(frozen=True, slots=True)
class Answer:
    submitted: Submitted
    latency: float
    failure: Literal["system-error", "system-timeout"] | None = None


def question_for(case: Case, now: datetime) -> dict[str, Any]:
    """All that the system sees. `now` is the clock by which its SQL will be run."""
    record = record_of(case) | {"evidence": case.evidence}
    return {name: record[name] for name in _TOLD if name in record} | {"now": (case.now or now).isoformat()}


def too_late(timeout: float) -> Outcome:
    return Outcome(timeout, error=f"it gave no answer within {timeout:g} s", timed_out=True)


def answer_from(outcome: Outcome, case: Case, *, recorded: bool) -> Answer:
    """With `recorded`, nothing will be run, so a query must come with its rows."""
    latency, error = round(outcome.seconds, 4), outcome.error
    if outcome.json is not None:
        try:
            submitted = _submitted(json.loads(outcome.json), case, recorded)
        except (InputError, ValueError, RecursionError) as refusal:
            error = refusal.problem if isinstance(refusal, InputError) else "its reply is not JSON"
        else:
            if submitted.prediction is not None or not submitted.error:
                return Answer(submitted, latency)
            error = submitted.error
    text = shorten(encodable(" ".join(str(error).split())), 500).removesuffix(".") + "."
    return Answer(Submitted(error=text), latency, "system-timeout" if outcome.timed_out else "system-error")


def _submitted(value: Any, case: Case, recorded: bool) -> Submitted:
    reply = value if isinstance(value, Mapping) else {"sql": value}
    sql = reply.get("sql", reply.get("predicted_sql"))
    is_script = case.writes and isinstance(sql, list) and all(map(is_text, sql))
    for name, text in ("sql", None if is_script else sql), ("response", reply.get("response")):
        if not is_absent(text) and not is_text(text):
            raise InputError(f"it gave {shown(text)} as its {name}. {_FORM}")
    # A misnamed field would otherwise pass for a refusal.
    if not reply.keys() & {"sql", "predicted_sql"}:
        others = [each for key, each in reply.items() if key not in FIELDS and isinstance(each, str)]
        if all(is_absent(reply.get(name)) for name in FIELDS) or any(map(HOLDS_SQL.search, others)):
            raise InputError(f"its reply has no field named sql (the fields are {listed(reply) or 'none'}). {_FORM}")
    error = reply.get("predicted_error") or reply.get("error")
    fields = {
        "predicted_sql": sql,
        "response": (reply.get("response") or "").strip(),
        "predicted_error": error and (recorded or is_absent(sql)) and encodable(str(error)).strip(),
        "predicted_result": (recorded or is_absent(sql)) and reply.get("predicted_result"),
    }
    submitted = Submitted.read({name: each for name, each in fields.items() if each}, Record("", "", reply))
    if recorded and (lack := unrecorded(submitted.to(case))):
        raise InputError(f"--no-execute runs nothing, and {lack[0]}")
    return submitted
