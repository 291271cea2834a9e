"""Shows queries, results and schemas to the model within a size limit. Untrusted text never starts a line."""

from collections.abc import Callable, Iterable, Iterator

from rose.analysis.preview import show_rows, show_table
from rose.analysis.side import Side
from rose.cases import Table
from rose.execution.database import Database
from rose.judging.schema_view import adds_words, show_column, words
from rose.phrases import counted, one_line, shorten
from rose.sql.canonical import quote
from rose.sql.query import quoted_name, spelt
from rose.sql.schema import Column, Relation, fold

# With the instructions and the reply schema, this keeps a request under 8,000 tokens of four characters.
RECORD_CHARACTERS = 23_000
_FRAME_CHARACTERS = 600  # for fixed lines, such as headings
_PRELOAD_CHARACTERS = 7_000
_SAMPLED_ROWS = 20_000
_FEW_VALUES = 8  # a column with no more than these shows them all
Place = tuple[Relation, Column]


def clip(text: str, characters: int) -> str:
    return shorten(one_line(text), characters)


def show_query(side: Side, characters: int) -> str:
    """A failed query keeps its own aliases, which the error may name."""
    if side.query is None:
        return "no SQL"
    return clip(" ".join(side.query.text.split()) if side.failure else side.canonical or "", characters)


def show_outcome(side: Side, characters: int = 500) -> str:
    if side.failure:
        return f"FAILED, the query {clip(side.failure.message, 300)}"
    return shorten(show_table(side.table), characters)


class MessageBudget:
    """The room that is left in a message. The parts that matter most take their share first."""

    def __init__(self) -> None:
        self.left = RECORD_CHARACTERS - _FRAME_CHARACTERS

    def take(self, lines: Iterable[str], most: int = RECORD_CHARACTERS) -> list[str]:
        """Returns the first lines that fit. Later ones are never computed."""
        taken: list[str] = []
        for line in lines:
            if (size := len(line) + 1) > min(most, self.left):
                break
            taken.append(line)
            most -= size
            self.left -= size
        return taken


def show_name(relation: Relation) -> str:
    return one_line(".".join(map(quote, relation.parts)))


def show_relation(relation: Relation, columns: Iterable[Column]) -> str:
    return f"Table {show_name(relation)}({one_line(', '.join(map(show_column, columns)))})"


def named_by(side: Side) -> list[Place]:
    """The columns that a query may name, in the tables that it reads."""
    names = {fold(token.name) for token in side.query.tokens} if side.query else set()
    return [(r, column) for r in side.tables for column in r.columns if fold(column.name) in names]


class Catalog:
    def __init__(self, database: Database, probe: Callable[[str], Table | None], asked: str) -> None:
        self.schema, self._dialect, self._probe = database.schema, database.dialect, probe
        self._asked = words(asked)
        self._spelled = set("".join(c if c.isalnum() or c in "_-" else " " for c in fold(asked)).split())
        self._notes: dict[tuple[str, str], str] = {}
        lines = [show_relation(relation, relation.columns) for relation in self.schema.relations.values()]
        self.preloaded = sum(len(line) + 1 for line in lines) <= _PRELOAD_CHARACTERS
        self.whole = lines if self.preloaded else []

    def likely_tables(self) -> list[Relation]:
        """The tables that share words with the question. Those that share most come first."""

        def relevance(relation: Relation) -> int:
            by_column = self._asked & words(" ".join(column.name for column in relation.columns))
            return 3 * len(self._asked & words(relation.name)) + len(by_column)

        return sorted(filter(relevance, self.schema.relations.values()), key=relevance, reverse=True)

    def likely_columns(self) -> list[Place]:
        """The columns that the question seems to mean, then the likely tables' other columns that are not keys."""

        def relevance(place: Place) -> float:
            relation, column = place
            own, table = words(column.name), words(relation.name)
            is_key = column.primary or column.references is not None
            return (
                3 * (fold(column.name) in self._spelled)
                + 2 * len(self._asked & own) / max(len(own), 1)
                + min(len(self._asked & words(column.description[:80]) - own - table), 2) / 2
                + bool(self._asked & table) / 2
                + (relation.name in likely) / 4
                - is_key
            )

        likely = {relation.name for relation in self.likely_tables()[:3]}
        places = [(relation, column) for relation in self.schema.relations.values() for column in relation.columns]
        return sorted((place for place in places if relevance(place) > 0), key=relevance, reverse=True)

    def notes(self, places: Iterable[Place]) -> Iterator[str]:
        for key, place in {(r.name, column.name): (r, column) for r, column in places}.items():
            if key not in self._notes:
                self._notes[key] = self._note(*place)
            yield self._notes[key]

    def _note(self, relation: Relation, column: Column) -> str:
        told = adds_words(relation, column) or any(character.isdigit() for character in column.description)
        parts = [clip(column.description, 260) if told else "", self._values(relation, column)]
        return f"- {clip(f'{relation.name}.{column.name}', 200)}: {' | '.join(filter(None, parts))}"

    def _values(self, relation: Relation, column: Column) -> str:
        template = f"""
            SELECT v, count(v) OVER (), sum(n) OVER (), sum(CASE WHEN v IS NULL THEN n ELSE 0 END) OVER ()
            FROM (SELECT v, count(*) AS n FROM (SELECT {{column}} AS v FROM {{table}} LIMIT {_SAMPLED_ROWS}) AS sampled
                  GROUP BY v) AS counted
            ORDER BY CASE WHEN v IS NULL THEN 1 ELSE 0 END, n DESC, v LIMIT {_FEW_VALUES}"""
        table, name = (quoted_name(parts, self._dialect) for parts in (relation.parts, [column.name]))
        found = self._probe(spelt(template, self._dialect, table=table, column=name))
        if found is None or not found.rows:
            return "" if found is None else "no rows"
        distinct, rows, nulls = (int(str(cell)) for cell in found.rows[0][1:])
        size = f"{distinct:,} distinct in {'the first ' * (rows == _SAMPLED_ROWS)}{counted(rows, 'row')}"
        values = [row[:1] for row in found.rows if row[0] is not None]
        most, characters = (_FEW_VALUES, 120) if distinct <= _FEW_VALUES else (3, 60)
        shown = clip(show_rows(values, most=most, characters=characters), 200)
        return size + (f", {nulls:,} NULL" if nulls else "") + (f": {shown}" if shown else "")
