"""Reads the tasks of a conversation: BIRD-Interact's, or a team's own cases with a clear question each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rose.cases import Case
from rose.conversations import fields
from rose.conversations.bird_interact import Tasks, request_of
from rose.conversations.cases import KnowledgeBase, find_file, knowledge_bases
from rose.conversations.episode import Episode, UserRequest
from rose.digests import digest
from rose.errors import InputError
from rose.formats.field_values import is_absent, text_from
from rose.formats.fields import case_from_record
from rose.formats.reading import Reading
from rose.formats.records import Record, letters, read_objects, read_records
from rose.formats.text import parse_json_values, read_text
from rose.phrases import listed, shown


@dataclass(frozen=True, slots=True)
class Ambiguity:
    """A term of the vague request, and what settles it."""

    phase: int
    term: str
    snippet: str
    critical: bool = True
    hidden: tuple[int, ...] = ()  # the entries of the knowledge base that only the user knows


@dataclass(frozen=True)
class Task:
    opening: Episode  # in which nothing has happened yet
    ambiguities: tuple[Ambiguity, ...] = ()
    knowledge: KnowledgeBase = field(default_factory=KnowledgeBase)
    meanings: Mapping[str, str] = field(default_factory=dict)  # by table.column, in lower case

    @property
    def open_points(self) -> int:
        """What the protocol expects the system to ask about. A vague question with no labels counts as one."""
        labelled = sum(each.critical and each.phase == 1 for each in self.ambiguities)
        return labelled or int(bool(self.opening.requests[0].meant))

    @property
    def digest(self) -> str:
        about, entries = self.opening, [entry.text for entry in self.knowledge.entries.values()]
        given = about.db_id, about.requests, about.setup_sql, about.documents, str(about.now)
        return digest(*given, self.ambiguities, entries, self.meanings)

    @property
    def questions(self) -> list[Case]:
        """Each request as the judge will have it."""
        about = self.opening
        return [
            Case(
                question_id=f"{about.id}.{phase}",
                db_id=about.db_id,
                question=request.meant or request.question,
                golds=request.golds,
                writes=request.writes,
            )
            for phase, request in enumerate(about.requests, 1)
        ]


def read_tasks(
    path: Path, gold: Path | None, knowledge: Path | None, reading: Reading, warnings: list[str]
) -> list[Task]:
    records = read_records(path, columns=[*reading.columns.values(), "clear_question"])
    if "selected_database" in records[0].fields:
        golds, named = Tasks(gold), fields.by_instance(records)
        if gold and not named.keys() & fields.by_instance(read_objects(gold)).keys():
            raise InputError("holds none of the tasks", source=gold, mend="Give sol_sql by instance_id.")
        tasks = [_benchmark_task(golds.completed(record, name), name) for name, record in named.items()]
    elif gold:
        raise InputError("is for BIRD-Interact's tasks", source="--gold", mend="Give each task its gold_sql.")
    else:
        tasks = _own_tasks(reading.applied(records, "questions"), warnings)
    if knowledge is None:
        if any(request.knowledge for task in tasks for request in task.opening.requests):
            raise InputError(
                "the tasks rest on a knowledge base", source=path, mend="Pass its folder with --knowledge."
            )
        return tasks
    bases = knowledge_bases(knowledge, (task.opening.db_id for task in tasks), warnings)
    meanings = {db_id: _meanings(find_file(knowledge, db_id, "column_meaning_base.json")) for db_id in bases}
    return [
        replace(task, knowledge=bases[db_id], meanings=meanings[db_id])
        if (db_id := task.opening.db_id) in bases
        else task
        for task in tasks
    ]


def _benchmark_task(record: Record, name: str) -> Task:
    later = fields.child(record, "follow_up")
    parts = [record, later] if later.fields else [record]
    requests: list[UserRequest] = []
    for part in parts:
        said, clear = fields.required(part, "amb_user_query", "query"), fields.text(part, "query")
        request = request_of(part, said, requests[0].writes if requests else "_M_" in name)
        requests.append(replace(request, meant=clear if clear != said else ""))
    opening = Episode(
        id=name,
        db_id=fields.database(record, "selected_database"),
        mode="c-interact",
        requests=tuple(requests),
        events=(),
        setup_sql=fields.statements(record, "preprocess_sql"),
    )
    return Task(opening, tuple(each for phase, part in enumerate(parts, 1) for each in _ambiguities(part, phase)))


def _ambiguities(record: Record, phase: int) -> list[Ambiguity]:
    of_query = fields.child(record, "user_query_ambiguity")
    groups = (of_query, "critical_ambiguity"), (record, "knowledge_ambiguity"), (of_query, "non_critical_ambiguity")
    return [
        Ambiguity(
            phase,
            fields.required(each, "term"),
            fields.text(each, "sql_snippet"),
            critical=name != "non_critical_ambiguity",
            hidden=fields.whole_numbers(each, "deleted_knowledge"),
        )
        for holder, name in groups
        for each in fields.children(holder, name)
    ]


def _own_tasks(records: list[Record], warnings: list[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for position, record in enumerate(records):
        case, request = _own_request(record, position)
        requests = [request]
        if not is_absent(_own(record, "follow_up")):
            later = fields.child(replace(record, fields={"follow_up": _own(record, "follow_up")}), "follow_up")
            requests.append(_own_request(replace(later, fields={**later.fields, "db_id": case.db_id}), position)[1])
        name = str(case.question_id)
        if name in tasks:
            raise record.refusal(f"the id {shown(name)} is used twice", "Give each task its own.")
        tasks[name] = Task(
            Episode(
                id=name,
                db_id=case.db_id,
                mode="c-interact",
                requests=(*requests,),
                events=(),
                now=case.now,
                setup_sql=case.context.setup_sql,
                documents=case.context.documents,
            )
        )
    if plain := [name for name, task in tasks.items() if not task.opening.requests[0].meant]:
        lack = "have no clear_question that differs from the question, so each is judged as it was asked"
        warnings.append(f"{records[0].source}: these tasks {lack}: {listed(plain)}")
    return list(tasks.values())


def _own(record: Record, name: str) -> object:
    return next((value for key, value in record.fields.items() if letters(key) == letters(name)), None)


def _own_request(record: Record, position: int) -> tuple[Case, UserRequest]:
    case = case_from_record(record, position)
    golds = tuple(gold for gold in case.golds if isinstance(gold, str))
    if golds != case.golds or case.context.dialogue or case.answerable is False:
        problem = "a task cannot have a dialogue, a gold that is not SQL, or no answer"
        raise record.refusal(problem, "Put such a case to the system with rose run.")
    clear = text_from(_own(record, "clear_question"), "clear_question", record)
    return case, UserRequest(
        question=case.question,
        meant=clear if clear != case.question else "",
        hint=case.evidence,
        golds=golds,
        writes=case.writes,
        difficulty=case.difficulty,
    )


def _meanings(path: Path | None) -> dict[str, str]:
    if path is None:
        return {}
    (_, given), *_ = parse_json_values(read_text(path), str(path))
    if not isinstance(given, Mapping):
        raise InputError("this is not a JSON object", source=path, mend='Write it as {"db|table|column": "..."}.')
    return {
        ".".join(key.lower().split("|")[-2:]): meaning if isinstance(meaning, str) else json.dumps(meaning)
        for key, meaning in given.items()
    }
