"""Makes a case of each query in an episode, with the dialogue so far and the definitions that it needs.

The definitions come from the database's knowledge base, whose entries build on each other.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rose.cases import Case, Context
from rose.conversations import fields
from rose.conversations.episode import Clarification, Episode, Lookup
from rose.conversations.spider import UNKNOWN_UTTERANCE
from rose.errors import InputError
from rose.formats.records import Record, read_objects
from rose.phrases import listed
from rose.sql.replies import portable_sql

_ABBREVIATED = re.compile(r"(.+?)\s*\((\w{2,})\)")


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    mention: re.Pattern[str]
    text: str
    prerequisites: tuple[int, ...]


class KnowledgeBase:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.entries: dict[int, Entry] = {}
        for record in records:
            ids = fields.whole_numbers(record, "id")
            if len(ids) != 1 or ids[0] in self.entries:
                raise record.refusal("id is missing or repeated", "Give each entry a whole number of its own.")
            name = fields.required(record, "knowledge")
            parts = name, fields.text(record, "description"), fields.text(record, "definition")
            prerequisites = fields.whole_numbers(record, "children_knowledge")
            self.entries[ids[0]] = Entry(name, _mention(name), "\n".join(filter(None, parts)), prerequisites)

    def documents(self, ids: Iterable[int], said: str) -> tuple[str, ...]:
        """The entries with these ids or named in the text, and all that they build on, in the file's order."""
        waiting = [*ids, *(key for key, entry in self.entries.items() if entry.mention.search(said))]
        chosen = set()
        while waiting:
            if (key := waiting.pop()) in self.entries and key not in chosen:
                chosen.add(key)
                waiting += self.entries[key].prerequisites
        return tuple(entry.text for key, entry in self.entries.items() if key in chosen)


def find_file(folder: Path, db_id: str, ending: str) -> Path | None:
    return next(filter(Path.exists, (each / f"{db_id}_{ending}" for each in (folder / db_id, folder))), None)


def find_knowledge(folder: Path, db_id: str) -> KnowledgeBase | None:
    path = find_file(folder, db_id, "kb.jsonl")
    return KnowledgeBase(read_objects(path)) if path else None


def knowledge_bases(folder: Path, db_ids: Iterable[str], warnings: list[str]) -> dict[str, KnowledgeBase]:
    bases = {db_id: find_knowledge(folder, db_id) for db_id in sorted(set(db_ids))}
    lacking = [db_id for db_id, base in bases.items() if base is None]
    if len(lacking) == len(bases):
        mend = f"Give the folder that holds {lacking[0]}_kb.jsonl or {lacking[0]}/{lacking[0]}_kb.jsonl."
        raise InputError("there is no knowledge base for the run's databases", source=folder, mend=mend)
    if lacking:
        warnings.append(f"{folder}: no knowledge base for {listed(lacking)}")
    return {db_id: base for db_id, base in bases.items() if base}


def _mention(name: str) -> re.Pattern[str]:
    """A pattern for an entry's name. An abbreviation must match in letter case, since it may spell a common word."""
    parts = _ABBREVIATED.fullmatch(name)
    words = re.escape((parts[1] if parts else name).removesuffix("s"))
    abbreviation = f"|{parts[2]}" if parts else ""
    return re.compile(rf"(?<!\w)(?:(?i:{words}){abbreviation})s?(?!\w)")


def cases_of(episode: Episode, knowledge: KnowledgeBase) -> list[Case]:
    """One case for each of the episode's attempts, in order.

    Rejected attempts and the benchmark's verdicts stay out of the dialogue, so that they cannot sway the judge.
    """
    cases: list[Case] = []
    dialogue: list[tuple[str, str]] = []
    spoken: list[str] = []  # the dialogue without its SQL, whose aliases name nothing that the user asked for
    setup = list(episode.setup_sql)
    tries: Counter[int] = Counter()
    phase, standing = 0, ""
    for event in episode.events:
        if isinstance(event, Lookup):
            continue
        request = episode.requests[event.phase - 1]
        if event.phase != phase:
            if standing:
                if meant := episode.requests[phase - 1].meant:
                    dialogue.append(("user", meant))
                dialogue.append(("assistant", standing))
                if episode.requests[phase - 1].writes:
                    setup.append(standing)
            phase, standing, opening = event.phase, "", len(dialogue)
            dialogue.append(("user", request.question))
            spoken += [request.question, *filter(None, [request.meant])]
        if isinstance(event, Clarification):
            dialogue += [("assistant", event.question), ("user", event.reply)]
            spoken += [event.question, event.reply]
            continue
        tries[phase] += 1
        # The request is the case's question, and is repeated only to show what the clarifications are about.
        earlier = dialogue if len(dialogue) > opening + 1 else dialogue[:opening]
        ids = [key for asked in episode.requests[:phase] for key in asked.knowledge]
        context = Context(
            dialogue=() if request.question == UNKNOWN_UTTERANCE else tuple(earlier),
            documents=episode.documents + knowledge.documents(ids, "\n".join(spoken)),
            setup_sql=tuple(setup),
        )
        cases.append(
            Case(
                question_id=f"{episode.id}.{phase}.{tries[phase]}",
                db_id=episode.db_id,
                question=request.meant or request.question,
                evidence=request.hint,
                prediction=event.sql or None,
                golds=request.golds,
                difficulty=request.difficulty,
                context=context,
                writes=request.writes,
                now=episode.now,
            )
        )
        if event.official is not False:
            standing = portable_sql(event.sql, writes=request.writes) or ""
    return cases
