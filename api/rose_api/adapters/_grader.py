"""What the adapters share: it makes a case of what a framework holds, and scores it."""

import dataclasses
import json
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from rose.cases import Case, File
from rose.errors import InputError
from rose.evaluator import Evaluator
from rose.formats.field_values import is_absent
from rose.formats.fields import check_readable
from rose.formats.records import GOLD_SQL_FIELDS, SUBMITTED_FIELDS, ItemList, Record, case_field, letters
from rose.formats.submission import read_submission
from rose.phrases import shown
from rose.runs.result import Result
from rose_api.cli.project import project_evaluator

# What users of frameworks call a field. These count only where the field's own name is not used.
_ASKED_AS = {
    "question": ("messages", "input", "query"),
    "evidence": ("hint",),
    "gold_sql": ("expected_sql", "sql_query", "expected_response"),
}
_SQL_KEYS = ("predicted_sql", "sql", "sql_query", "query")
_log = logging.getLogger("rose")


class Grader:
    def __init__(self, databases: File | Evaluator | None, options: Mapping[str, Any]) -> None:
        if isinstance(databases, Evaluator) and options:
            raise InputError(f"{next(iter(options))} is given beside an Evaluator", mend="Give it to the Evaluator.")
        self.evaluator = (
            databases if isinstance(databases, Evaluator) else project_evaluator(databases=databases, **options)
        )
        self._warned: set[str] = set()

    def case(self, fields: Mapping[str, Any], output: object, unlabelled: Iterable[str] = (), **places: object) -> Case:
        """The case that a framework's dataset and a system's output make.

        Args:
            unlabelled: The fields that the framework does not hold as labels. A plain `sql` among them may be an
                input or the prediction itself, and so is no gold.
            places: What the framework's own places hold, such as its target. A field of that name comes first.
        """
        reading = self.evaluator._here().reading
        columns = {name: column for name, column in reading.columns.items() if name not in SUBMITTED_FIELDS}
        submission = read_submission(
            ItemList("the output", [("record 1", _submitted(output, reading.columns))]),
            ItemList("the test case", [("record 1", _asked(fields, unlabelled, places, columns))]),
            reading=dataclasses.replace(reading, columns=columns),
        )
        self._warn(submission.warnings)
        return submission.cases[0]

    def score(self, case: Case) -> Result:
        result = self.evaluator.score(case)
        self._warn(self.evaluator.warnings)
        return result

    async def ascore(self, case: Case) -> Result:
        result = await self.evaluator.ascore(case)
        self._warn(self.evaluator.warnings)
        return result

    def details(self, result: Result) -> dict[str, Any]:
        """For the framework's metadata, beside the score and the reason."""
        whole = result.to_dict()
        names = ("status", "sure", "mistake", "tags", "declined", "ex", "difference")
        return {"judge": self.evaluator.judge} | {name: whole[name] for name in names}

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                _log.warning(warning)


def explanation(result: Result) -> str:
    """The reason, led by what a reader who sees no metadata would miss."""
    if result.score is None:
        return f"ROSE could not score this case ({result.status}). {result.reason}"
    marks = [mark for mark in (result.mistake, None if result.sure else "unsure", *result.tags) if mark]
    return f"[{', '.join(marks)}] {result.reason}" if marks else result.reason


def _asked(
    fields: Mapping[str, Any], unlabelled: Iterable[str], places: Mapping[str, object], columns: Mapping[str, str]
) -> dict[str, Any]:
    """The dataset's side. A prediction that is left in it from an earlier run is not read."""
    chosen = set(map(letters, columns.values()))
    record = {k: v for k, v in fields.items() if letters(k) in chosen or case_field(k) not in SUBMITTED_FIELDS}
    for name in ("question", "question_id", "evidence", "gold_sql"):
        if name == "gold_sql":  # by now, a `query` that is the question has been taken
            doubtful = {*map(letters, unlabelled)} & {*map(letters, _SQL_KEYS)} - chosen
            record = {key: value for key, value in record.items() if letters(key) not in doubtful}
        own = (columns[name],) if name in columns else GOLD_SQL_FIELDS if name == "gold_sql" else (name,)
        taken = chosen if name not in columns else ()
        if _key(record, own, taken) is not None:
            continue
        if not is_absent(places.get(name)):
            record[own[0]] = places[name]
        elif name not in columns and (key := _key(record, _ASKED_AS.get(name, ()), taken)) is not None:
            record[name] = record.pop(key)
    for name in ("answerable", "now"):  # a file's reader only warns of these, and frameworks bury warnings
        if key := _key(record, [name], chosen):
            check_readable(Record("the test case", "", {name: record[key]}), name)
    key = _key(record, [columns.get("question", "question")])
    if key is not None and isinstance(record[key], list):
        record[key], earlier = _last_question(record[key])
        record.setdefault("dialogue", earlier)
    return record


def _key(values: Mapping[str, Any], names: Iterable[str], but_for: Iterable[str] = ()) -> str | None:
    """The key that spells the first of these names to hold something."""
    filled = {letters(key): key for key, value in values.items() if not is_absent(value)}
    return next((filled[name] for name in map(letters, names) if name in filled and name not in but_for), None)


def _last_question(messages: list[Any]) -> tuple[str, list[dict[str, str]]]:
    """The user's last message, and the dialogue before it."""
    turns = [
        {"role": message["role"], "content": _text(message.get("content"))}
        for message in map(_plain, messages)
        if isinstance(message, Mapping) and message.get("role") in ("user", "assistant")
    ]
    while turns:
        if (last := turns.pop())["role"] == "user":
            return last["content"], turns
    raise InputError("no message is the user's", source="the test case", mend="Add one, or a field named question.")


def _submitted(output: object, columns: Mapping[str, str]) -> dict[str, Any]:
    """The system's side. An output in a shape that is not known is refused, since it would otherwise score 0."""
    output = _unwrapped(_plain(output), columns)
    if isinstance(output, str) or is_absent(output):
        return {"predicted_sql": output}
    if not isinstance(output, Mapping):
        mend = 'Give text, or {"sql": ..., "response": ...}.'
        raise InputError(f"cannot read {shown(output)}", source="the output", mend=mend)
    # What is no field stays, so that SQL under an unknown name is noticed. An output can never supply a gold.
    record = {key: value for key, value in output.items() if not case_field(key) and letters(key) != "id"}
    keys = {letters(key): key for key in output}
    for name in SUBMITTED_FIELDS:
        names = _names(name, columns)
        if key := _key(output, names) or next((keys[each] for each in map(letters, names) if each in keys), None):
            record.pop(key, None)
            record[name] = value = output[key]
            if name != "predicted_result" and not (isinstance(value, str) or is_absent(value)):
                raise InputError(f"{key} must be text, not {shown(value)}", source="the output")
    return {"predicted_sql": None} | record if "predicted_error" in record else record


def _names(name: str, columns: Mapping[str, str]) -> list[str]:
    usual = _SQL_KEYS if name == "predicted_sql" else (name,)
    taken = {letters(columns[other]) for other in SUBMITTED_FIELDS if other in columns}
    return [*([columns[name]] if name in columns else []), *(each for each in usual if letters(each) not in taken)]


def _unwrapped(output: Any, columns: Mapping[str, str]) -> object:
    """The last message of a chat API's reply, and the object that a text spells if it has a response."""
    match output:
        case Mapping() if _key(output, _names("predicted_sql", columns)):
            return output
        case {"choices": [{"message": last}, *_]} | {"messages": [*_, last]} | {"output": [*_, last]}:
            return _unwrapped(_plain(last), columns)
        case {"content": content} if content or not output.get("tool_calls"):
            return _unwrapped(_text(content), columns)
        case str() if output.lstrip().startswith("{"):
            try:
                parsed = json.loads(output)
            except (ValueError, RecursionError):
                return output
            return parsed if _key(parsed, _names("response", columns)) else output
    return output


def _text(content: object) -> str:
    """A message's content is text, or a list of parts."""
    if isinstance(content, list):
        return "\n".join(str(part.get("text") or "") if isinstance(part, Mapping) else str(part) for part in content)
    return "" if content is None else str(content)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.model_dump() if hasattr(value, "model_dump") else value
