"""A database's knowledge base: named definitions that build on each other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rose.conversations import fields
from rose.formats.records import Record, read_objects

_ABBREVIATED = re.compile(r"(.+?)\s*\((\w{2,})\)")


@dataclass(frozen=True, slots=True)
class _Entry:
    mention: re.Pattern[str]
    text: str
    prerequisites: tuple[int, ...]


class KnowledgeBase:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._entries: dict[int, _Entry] = {}
        for record in records:
            ids = fields.whole_numbers(record, "id")
            if len(ids) != 1 or ids[0] in self._entries:
                raise record.refusal("id is missing or repeated", "Give each entry a whole number of its own.")
            name = fields.required(record, "knowledge")
            parts = name, fields.text(record, "description"), fields.text(record, "definition")
            prerequisites = fields.whole_numbers(record, "children_knowledge")
            self._entries[ids[0]] = _Entry(_mention(name), "\n".join(filter(None, parts)), prerequisites)

    def documents(self, ids: Iterable[int], said: str) -> tuple[str, ...]:
        """The entries with these ids or named in the text, and all that they build on, in the file's order."""
        waiting = [*ids, *(key for key, entry in self._entries.items() if entry.mention.search(said))]
        chosen = set()
        while waiting:
            if (key := waiting.pop()) in self._entries and key not in chosen:
                chosen.add(key)
                waiting += self._entries[key].prerequisites
        return tuple(entry.text for key, entry in self._entries.items() if key in chosen)


def find_knowledge(folder: Path, db_id: str) -> KnowledgeBase | None:
    for path in (folder / db_id / f"{db_id}_kb.jsonl", folder / f"{db_id}_kb.jsonl"):
        if path.exists():
            return KnowledgeBase(read_objects(path))
    return None


def _mention(name: str) -> re.Pattern[str]:
    """A pattern for an entry's name. An abbreviation must match in letter case, since it may spell a common word."""
    parts = _ABBREVIATED.fullmatch(name)
    words = re.escape((parts[1] if parts else name).removesuffix("s"))
    abbreviation = f"|{parts[2]}" if parts else ""
    return re.compile(rf"(?<!\w)(?:(?i:{words}){abbreviation})s?(?!\w)")
