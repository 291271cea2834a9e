"""What a system may read: the schema, the columns' meanings, the knowledge base less its hidden entries, and rows."""

from collections.abc import Callable, Iterable

from rose.analysis.side import Side
from rose.execution.database import Database
from rose.interacting.protocol import Action
from rose.interacting.tasks import Task
from rose.phrases import counted, flat
from rose.probing.excerpts import show_relation
from rose.probing.probes import Probe
from rose.probing.tools import Tools
from rose.sql.schema import Relation

_MOST_CHARACTERS = 40_000


class Lookups:
    """Its method may run SQL or describe tables, so it is called in a thread."""

    def __init__(self, task: Task, database: Database, run: Callable[[str], Side]) -> None:
        self._schema, self._tools, self._meanings = database.schema, Tools(database, run), task.meanings
        hidden = {key for each in task.ambiguities for key in each.hidden}
        self._known = [entry for key, entry in task.knowledge.entries.items() if key not in hidden]

    def observe(self, action: Action) -> str:
        text = action.text.strip()
        match action.name:
            case "run_sql":
                return self._tools.find(Probe("run_sql", text=text)).text
            case "schema":
                return _lines((show_relation(each, each.columns) for each in self._tools.tables(text)), "table")
            case "all_meanings":
                return _lines(self._described(self._tools.tables(text)[: 1 if text else None]), "meaning")
            case "meaning":
                table, _, column = text.rpartition(".")
                return _lines(self._described(filter(None, [self._tools.relation(table)]), column), "meaning")
            case "knowledge_names":
                return _lines((entry.name for entry in self._known), "definition")
            case "definition":
                named = [entry for entry in self._known if entry.name.casefold() == text.casefold()]
                found = named or [entry for entry in self._known if entry.mention.fullmatch(text)]
                return _lines((entry.text for entry in found), "definition")
        return _lines((entry.text for entry in self._known), "definition")

    def _described(self, relations: Iterable[Relation], wanted: str | None = None) -> Iterable[str]:
        for relation in relations:
            for column in relation.columns:
                meaning = self._meanings.get(f"{relation.parts[-1]}.{column.name}".lower(), column.description)
                if meaning and (wanted is None or wanted.strip('`"[]').lower() == column.name.lower()):
                    yield f"{relation.name}.{column.name}: {meaning}"


def _lines(entries: Iterable[str], noun: str) -> str:
    lines, room = list[str](), _MOST_CHARACTERS
    for entry in entries:
        if (room := room - len(entry)) < 0:
            return "\n".join([*lines, f"Only the first {counted(len(lines), noun)} fit. Ask for fewer."])
        lines.append(flat(entry))
    return "\n".join(lines) or f"There is no such {noun}."
