"""Follows a column's name through aliases, subqueries and WITH, back to what defines it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlglot import exp

from rose.analysis.checks.facts import Subject, sources_of
from rose.analysis.logic.parts import Field
from rose.analysis.question import stems
from rose.sql.query import common_table
from rose.sql.schema import Column, Relation, Schema, fold


class Slot(NamedTuple):
    """A column that a query, or an item of FROM, offers."""

    name: str
    origins: tuple[Field | exp.Expr, ...]  # one for each branch of a UNION
    source: exp.Expr | None = None  # the item of FROM


class Lineage:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._slots: dict[int, list[Slot]] = {}
        self._sources: dict[int, list[tuple[str, exp.Expr, dict[str, Field] | None]]] = {}

    def slots(self, node: exp.Expr) -> list[Slot]:
        """Of a query or of an item of FROM. Those of a table function are not known."""
        if id(node) not in self._slots:
            self._slots[id(node)] = []  # a recursive WITH finds this
            self._slots[id(node)] = self._offered(node)
        return self._slots[id(node)]

    def _offered(self, node: exp.Expr) -> list[Slot]:
        if isinstance(node, exp.Select):
            return [slot for item in node.expressions for slot in self._selected(node, item)]
        if isinstance(node, exp.SetOperation):
            first, second = self.slots(node.this), self.slots(node.expression)
            if isinstance(node, exp.Union) and len(first) == len(second):
                return [Slot(a.name, a.origins + b.origins) for a, b in zip(first, second, strict=True)]
            return first
        if relation := self._subject.stored(node):
            return [Slot(name, (field,), node) for name, field in fields_of(self._subject.schema, relation).items()]
        if query := inner_query(node):
            names = [fold(name) for name in node.alias_column_names or (common_table(node) or node).alias_column_names]
            slots = enumerate(self.slots(query))
            return [Slot(names[at] if at < len(names) else slot.name, slot.origins, node) for at, slot in slots]
        return []

    def _selected(self, select: exp.Select, item: exp.Expr) -> list[Slot]:
        if not isinstance(item.this if isinstance(item, exp.Column) else item, exp.Star):
            return [Slot(fold(item.alias_or_name), (item.unalias(),))]
        alias, found = fold(item.text("table")), []
        for source in sources_of(select):
            if not alias or alias == fold(source.alias_or_name):
                shared = [] if alias else self.shared_names(source)
                found += [slot for slot in self.slots(source) if slot.name not in shared]
        return found

    def shared_names(self, source: exp.Expr) -> list[str]:
        """The columns on which USING or NATURAL joins this item of FROM."""
        join = source.parent
        if not isinstance(join, exp.Join) or not join.parent:
            return []
        if join.method != "NATURAL":
            return [fold(name.name) for name in join.args.get("using") or ()]
        earlier = sources_of(join.parent)[: (join.index or 0) + 1]
        names = {slot.name for other in earlier for slot in self.slots(other)}
        return [slot.name for slot in self.slots(source) if slot.name in names]

    def find(self, column: exp.Column) -> Slot | None:
        name, alias = fold(column.name), fold(column.table)
        select = column.parent_select
        while select is not None:
            if slot := self.offered_to(select, name, alias):
                return slot
            for item in () if alias else select.expressions:
                if fold(item.alias) == name and not any(node is column for node in item.find_all(exp.Column)):
                    return Slot(name, (item.unalias(),))
            select = select.parent_select
        return None

    def offered_to(self, select: exp.Expr, name: str, alias: str = "") -> Slot | None:
        if id(select) not in self._sources:
            self._sources[id(select)] = list(map(self._described, sources_of(select)))
        for known_as, source, stored in self._sources[id(select)]:
            if alias and alias != known_as:
                continue
            if stored is None:
                if slot := next((slot for slot in self.slots(source) if slot.name == name), None):
                    return slot
            elif name in stored:
                return Slot(name, (stored[name],), source)
        return None

    def _described(self, source: exp.Expr) -> tuple[str, exp.Expr, dict[str, Field] | None]:
        relation = self._subject.stored(source)
        return fold(source.alias_or_name), source, fields_of(self._subject.schema, relation) if relation else None

    def sort_key(self, query: exp.Expr, key: exp.Expr) -> Slot:
        """What a key of ORDER BY or GROUP BY stands for: a position, a result's column, or itself."""
        slots = self.slots(query)
        if key.is_int and 0 < int(key.to_py()) <= len(slots):
            return slots[int(key.to_py()) - 1]
        named = (s for s in slots if isinstance(key, exp.Column) and not key.table and s.name == fold(key.name))
        return next(named, Slot("", (key,)))

    def definitions(self, slot: Slot) -> tuple[exp.Expr, ...]:
        """The expressions that a column passes through, from the outermost on."""
        found: list[exp.Expr] = []
        waiting = list(slot.origins)
        while waiting:
            node = waiting.pop(0)
            if isinstance(node, exp.Expr) and not any(node is seen for seen in found):
                found.append(node)
                inner = map(self.find, node.find_all(exp.Column))
                waiting += [origin for slot in inner if slot for origin in slot.origins]
        return tuple(found)


def inner_query(source: exp.Expr) -> exp.Expr | None:
    """The query behind an item of FROM that is not a stored table."""
    holder = common_table(source) or source
    inner = holder.this if isinstance(holder, exp.CTE | exp.Subquery | exp.Lateral) else None
    return inner if isinstance(inner, exp.Query) else None


_FIELDS: WeakKeyDictionary[Schema, dict[str, dict[str, Field]]] = WeakKeyDictionary()


def fields_of(schema: Schema, relation: Relation) -> dict[str, Field]:
    """By their folded names. They are worked out once for all the queries on a database."""
    known = _FIELDS.setdefault(schema, {})
    if relation.name not in known:
        known[relation.name] = {fold(column.name): _field(schema, relation, column) for column in relation.columns}
    return known[relation.name]


def _field(schema: Schema, relation: Relation, column: Column) -> Field:
    declared = [each for each in relation.columns if each.primary]
    # Warehouses seldom declare keys. There a table starts with its id, unless it only links two others.
    first = relation.columns[0] if not all(map(_is_id, relation.columns)) else None
    identity = declared == [column] if declared else column is first and _is_id(column) and not column.references
    target = Field(schema.target(relation, column), fold(column.references[1])) if column.references else None
    key = identity or column.primary or target is not None or _is_id(column)
    spelling = ".".join((*relation.parts, column.name))
    return Field(fold(relation.name), fold(column.name), column.type.upper(), identity, key, target, spelling)


def _is_id(column: Column) -> bool:
    return "id" in stems(column.name) or (fold(column.name).endswith("id") and "TEXT" not in column.type.upper())
