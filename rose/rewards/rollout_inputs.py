"""A question with its rollouts, from a trainer's arguments or from files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rose.cases import Case, QuestionId, question_digest
from rose.errors import InputError
from rose.formats.fields import case_fields, case_from_record, question_id_from
from rose.formats.records import GOLD_SQL_FIELDS, Record, read_objects, suffix_of
from rose.formats.text import parse_json_values
from rose.phrases import shown
from rose.rewards.linking import Links, links_named
from rose.rewards.turn_reading import Trajectory, asked_in, read_trajectory

_SUFFIXES = (".json", ".jsonl", ".parquet")
_HOLDERS = ("extra_info", "metadata", "label", "reward_model", "ground_truth")  # the outer ones first
_TAKEN = (
    *("question_id", "db_id", "question", "evidence", "documents", "dialogue", "answerable", "now", "gold_result"),
    *GOLD_SQL_FIELDS,
)


@dataclass(frozen=True, slots=True)
class Group:
    case: Case
    gold_schema: Links | None
    trajectories: Sequence[Trajectory]

    def cases(self) -> list[Case]:
        return [replace(self.case, prediction=trajectory.prediction) for trajectory in self.trajectories]


def group_of(task: Mapping[str, Any], rollouts: Iterable[object], source: str = "task") -> Group:
    """`task` is a case's record, or a training row."""
    if isinstance(rollouts, str | Mapping):
        raise InputError("must be a list", source="rollouts", mend="Put a single rollout in a list of one.")
    trajectories = [_trajectory(each, "rollouts", f"record {number}") for number, each in enumerate(rollouts, 1)]
    if not trajectories:
        raise InputError("there are none", source="rollouts", mend="Give at least one.")
    return Group(*_task(_flattened(Record(source, "", task))), trajectories)


def read_groups(path: Path, dataset: Path | None, *, judged: bool) -> list[Group]:
    """The rollouts of a file or folder, by question. Unless they are to be `judged`, they need no question."""
    files = sorted(each for each in path.iterdir() if suffix_of(each) in _SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InputError(
            "holds no .json, .jsonl or .parquet file", source=path, mend="Give the folder of the rollouts."
        )
    questions: dict[str, Record] = {}
    for position, record in enumerate(_records(dataset) if dataset else ()):
        if questions.setdefault(name := str(_id(record, position)), record) is not record:
            raise record.refusal(f"the id {shown(name)} is used twice", "Give each question its own.")
    groups: dict[object, tuple[Case, Links | None, list[Trajectory]]] = {}
    for position, record in enumerate(record for file in files for record in _records(file)):
        trajectory = _trajectory(record.fields, record.source, record.place)
        given = _id(record, None)
        if dataset:
            if str(given) not in questions:
                problem = f"{dataset} has no question with the id {shown(given)}"
                raise record.refusal(problem, "Give each rollout the instance_id or question_id of its question.")
            asked = questions[str(given)]
            record = replace(asked, fields={"prompt": record.fields.get("prompt"), **asked.fields})
        if judged or "db_id" in case_fields(record):
            case, gold_schema = _task(record)
        else:
            case, gold_schema = Case(question_id=position, db_id="", question=""), _gold_schema(record)
        case = replace(case, question_id=position if given is None else given)
        groups.setdefault((given, question_digest(case), gold_schema), (case, gold_schema, []))[2].append(trajectory)
    return [Group(*parts) for parts in groups.values()]


def _records(path: Path) -> list[Record]:
    return [_flattened(record) for record in read_objects(path)]


def _trajectory(rollout: object, source: str, place: str) -> Trajectory:
    try:
        return read_trajectory(rollout)
    except InputError as error:
        raise InputError(error.problem, source=source, record=place, mend=error.mend) from None


def _flattened(record: Record) -> Record:
    """A training row's nested label, under the names that a case has."""
    fields = {name: value for name, value in record.fields.items() if value is not None}
    for holder in _HOLDERS:
        held = fields.pop(holder, None)
        if isinstance(held, str) and held.lstrip().startswith("{"):
            held = parse_json_values(held, f"{record.source}, {holder}")[0][1]
        if isinstance(held, Mapping):
            fields |= {name: value for name, value in held.items() if value is not None}
        elif holder in ("label", "ground_truth") and isinstance(held, str | list):
            fields.setdefault("target", held)
    if (target := fields.get("target")) is not None and not isinstance(target, str | int | float | Mapping):
        fields["target"] = next(iter(target), None)  # TRUST-SQL uses the first
    given = case_fields(replace(record, fields=fields))
    for name, theirs in (("db_id", "data_source"), ("gold_sql", "target"), ("question_id", "instance_id")):
        if name not in given and theirs in fields:
            fields[name] = fields[theirs]
    fields.setdefault("prompt", fields.get("final_messages") or fields.get("messages"))
    return replace(record, fields=fields)


def _id(record: Record, otherwise: int | None) -> QuestionId | None:
    given = question_id_from(case_fields(record), record)
    return otherwise if given is None else given


def _task(record: Record) -> tuple[Case, Links | None]:
    fields = {name: value for name, value in case_fields(record).items() if name in _TAKEN}
    fields.setdefault("question", asked_in(record.fields.get("prompt")).strip())
    if not fields.get("db_id") or not fields["question"]:
        lacking = "question (or prompt)" if fields.get("db_id") else "db_id (or data_source)"
        raise record.refusal(f"{lacking} is missing", "Add it or, for a file of rollouts, pass --dataset.")
    return case_from_record(replace(record, fields=fields)), _gold_schema(record)


def _gold_schema(record: Record) -> Links | None:
    # Elsewhere than beside a target, `schema` is usually the whole database's.
    given = record.fields.get("gold_schema") or ("target" in record.fields and record.fields.get("schema"))
    if not given:
        return None
    if isinstance(given, str):
        given = parse_json_values(given, f"{record.source}, the gold schema")[0][1]
    if links := links_named(given):
        return links
    mend = 'Write it as {"tables": ["t"], "columns": {"t": ["c"]}}, or leave it out.'
    raise record.refusal("the gold schema names no tables", mend)
