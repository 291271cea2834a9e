"""Reads a query's syntax tree into its logic."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from sqlglot import exp
from sqlglot.errors import SqlglotError

from rose.analysis.checks.facts import Subject, row_limit, sources_of
from rose.analysis.logic.conditions import OPPOSITE, compared, constant_of, matched
from rose.analysis.logic.lineage import Lineage, Slot, fields_of, inner_query
from rose.analysis.logic.parts import (
    NOTHING,
    PERIODS,
    Condition,
    Constant,
    Field,
    Logic,
    Measure,
    Operator,
    Output,
    Ranking,
    Reading,
    Unknown,
    Value,
    combined,
)
from rose.analysis.side import Side, per_side
from rose.sql.schema import fold

_OPERATORS: dict[type, Operator] = {
    **dict.fromkeys((exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is), "in"),
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
}
_MIRRORED: dict[Operator, Operator] = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
# These change how a value is written or typed, not which value it is.
_SAME_VALUE = (
    *(exp.Paren, exp.Alias, exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Nullif, exp.Collate, exp.Ordered),
    *(exp.Coalesce, exp.TsOrDsToTimestamp, exp.IgnoreNulls, exp.Order, exp.Distinct, exp.Any, exp.AnyValue),
)
_PLACES: dict[type, str] = {exp.RowNumber: "row number", exp.Rank: "rank", exp.DenseRank: "dense rank"}
_PERIOD_OF = {"%Y": "year", "%Y-%m": "month", "%Y-%m-%d": "day", "1,4": "year", "1,7": "month", "1,10": "day"}
_MOST_STEPS = 20_000  # nested WITH queries can double the work at each level
_MOST_EVALUATIONS = 12


class _TooLarge(Exception):
    pass


@per_side
def reading_of(side: Side) -> Reading | None:
    """None for a bare table, and for SQL that cannot be followed."""
    subject = side.subject
    if not subject or not isinstance(subject.tree, exp.Query):
        return None
    try:
        reading = _Reader(subject, side.now).read(subject.tree)
    except (_TooLarge, SqlglotError, RecursionError):
        return None
    return reading if len(reading.outputs) == len(side.table.columns) else None


class _Reader:
    """Each method returns what it was asked for, and adds to `logic` whatever else it meets on the way."""

    def __init__(self, subject: Subject, now: datetime) -> None:
        self._subject, self._lineage, self._now = subject, Lineage(subject), now
        self._rows: dict[int, Logic] = {}
        self._open: set[int] = set()
        self._evaluated: dict[str, Constant] = {}
        self._steps = 0

    def read(self, query: exp.Expr) -> Reading:
        outputs = []
        for slot in self._lineage.slots(query):
            logic = Logic()
            value, definitions = self._slot(slot, logic), self._lineage.definitions(slot)
            fixed = bool(definitions) and all(isinstance(o, exp.Expr) and self._is_fixed(o) for o in slot.origins)
            outputs.append(Output(value, logic, definitions, fixed))
        return Reading(self.rows(query), tuple(outputs), self._order(query, Logic()))

    # Rows

    def rows(self, query: exp.Expr) -> Logic:
        if id(query) in self._rows:
            return self._rows[id(query)]
        logic = self._rows[id(query)] = Logic()
        # The query's clauses may name the very column that is being read.
        reading, self._open = self._open, set()
        self._read_rows(query, logic)
        self._open = reading
        return logic

    def _read_rows(self, query: exp.Expr, logic: Logic) -> None:
        if isinstance(query, exp.SetOperation):
            self._combine(query, logic)
        elif isinstance(query, exp.Select):
            self._select(query, logic)
        elif inner := inner_query(query):
            logic.add(self.rows(inner))
        elif relation := self._subject.stored(query):
            logic.tables.add(fold(relation.name))
        distinct = query.args.get("distinct")
        one_each = isinstance(distinct, exp.Distinct) and distinct.args.get("on")
        if one_each:
            logic.groups.update(*(self.value(key, logic).fields for key in one_each.expressions))
        if one_each and (order := self._order(query, logic, len(one_each.expressions))):
            logic.rankings.add(replace(order, places=(1, 1)))
        elif query.args.get("limit"):
            offset = query.args.get("offset")
            skipped = int(offset.expression.to_py()) if offset and offset.expression.is_int else 0
            places = (skipped + 1, skipped + (row_limit(query) or 1))
            logic.rankings.add(replace(self._order(query, logic) or Ranking(NOTHING, False), places=places))

    def _combine(self, operation: exp.SetOperation, logic: Logic) -> None:
        first, second = self.rows(operation.this), self.rows(operation.expression)
        logic.add(first)
        logic.add(second)
        if isinstance(operation, exp.Union):
            apart = first.conditions ^ second.conditions
            logic.conditions = logic.conditions - apart | {replace(each, either=True) for each in apart}
            return
        if isinstance(operation, exp.Except):
            logic.conditions.add(_lacks(second.tables - first.tables or second.tables))
        for pair in zip(self._lineage.slots(operation.this), self._lineage.slots(operation.expression), strict=False):
            self._join(*(self._slot(slot, logic) for slot in pair), logic=logic)

    def _select(self, select: exp.Select, logic: Logic) -> None:
        for source in sources_of(select):
            join = source.parent if isinstance(source.parent, exp.Join) else None
            if not _is_optional(source):
                logic.add(self.rows(source))
            elif not inner_query(source):  # a subquery counts only for the columns that use it
                logic.add(self.rows(source), optional=True)
            for name in self._lineage.shared_names(source):
                ends = [self._lineage.offered_to(select, name, alias) for alias in ("", fold(source.alias_or_name))]
                self._join(*(self._slot(end, Logic()) for end in ends if end), logic=logic)
            if join and (on := join.args.get("on")):
                met = Logic()
                met.conditions.update(self.conditions(on, met))
                if _is_optional(source) and inner_query(source):
                    met = Logic(joins=met.joins)
                logic.add(met, optional=_is_optional(source))
        for clause in ("where", "having", "qualify"):
            if test := select.args.get(clause):
                for condition in self.conditions(test.this, logic):
                    logic.conditions.add(condition)
                    # A test of an outer join's column drops the rows that had no match.
                    if clause == "where" and not condition.either:
                        logic.tables |= logic.optional & {field.table for field in condition.subject.fields}
        logic.groups.update(*(value.fields for value in self._group_keys(select)))

    def _group_keys(self, select: exp.Expr) -> list[Value]:
        if not (group := select.args.get("group")):
            return []
        if group.args.get("all"):
            values = [self._slot(slot, Logic()) for slot in self._lineage.slots(select)]
            return [value for value in values if not value.measures]
        return [self._slot(self._lineage.sort_key(select, key), Logic()) for key in group.iter_expressions()]

    def _order(self, query: exp.Expr, logic: Logic, skip: int = 0) -> Ranking | None:
        keys = query.args["order"].expressions[skip:] if query.args.get("order") else []
        # A first key such as `x IS NULL` only says where NULL or a total goes.
        for ordered in keys:
            value = self._slot(self._lineage.sort_key(query, ordered.this), logic)
            descending = bool(ordered.args.get("desc"))
            if value.place:
                return replace(value.place, descending=value.place.descending != descending)
            if (value.fields or value.measures) and not value.functions & {"is", "grouping"}:
                return Ranking(value, descending)
        return None

    def _join(self, *ends: Value, logic: Logic) -> bool:
        fields = frozenset(end.plain for end in ends if end.plain)
        if len(fields) > 1:
            logic.joins.add(fields)
        return all(end.plain for end in ends)

    # Conditions

    def conditions(self, node: exp.Expr, logic: Logic, negated: bool = False) -> list[Condition]:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        negated ^= bool(node.args.get("negate")) != isinstance(node, exp.NEQ | exp.NullSafeNEQ | exp.Not)
        if isinstance(node, exp.Not | exp.Escape):
            return self.conditions(node.this, logic, negated)
        if isinstance(node, exp.And | exp.Or):
            parts = [self.conditions(part, logic, negated) for part in node.flatten(unnest=False)]
            return _any_of(parts) if isinstance(node, exp.Or) != negated else _all_of(parts)
        if isinstance(node, exp.Between):
            ends: tuple[tuple[Operator, str], ...] = ((">=", "low"), ("<=", "high"))
            parts = [self._compare(node.this, side, [node.args[end]], logic, negated) for side, end in ends]
            return _any_of(parts) if negated else _all_of(parts)
        if isinstance(node, exp.Exists) or (isinstance(node, exp.In) and node.args.get("query")):
            inner = node.args.get("query") or node.this
            logic.add(self.rows(inner))
            if isinstance(node, exp.In):
                self._join(self.value(node.this, logic), self.value(inner, Logic()), logic=logic)
            return [_lacks(self.rows(inner).tables)] if negated else []
        if isinstance(node, exp.In):
            return self._compare(node.this, "in", node.expressions, logic, negated)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self._is_null(node.this, logic, negated)
        if isinstance(node, exp.Like | exp.ILike) and (pattern := _bare(node.expression)).is_string:
            return matched(self.value(node.this, logic), pattern.name, negated)
        if type(node) in _OPERATORS:
            return self._compare(node.this, _OPERATORS[type(node)], [node.expression], logic, negated)
        if self._is_fixed(node):
            return []
        value = self.value(node, logic)
        if value.plain:
            return compared(value, "in", [float(not negated)], False)
        constants = frozenset(constant_of(literal.name) for literal in node.find_all(exp.Literal))
        return [Condition(value, "other", constants, negated=negated, text=f"{value} by {node.key}", written=constants)]

    def _is_null(self, node: exp.Expr, logic: Logic, negated: bool) -> list[Condition]:
        slot = self._lineage.find(node) if isinstance(node, exp.Column) else None
        value = self.value(node, logic)
        if slot and slot.source and _is_optional(slot.source) and value.plain:
            joined = value.plain.key or any(value.plain in join for join in logic.joins)
            if joined and node.find_ancestor(exp.Where):
                logic.add(self.rows(slot.source))
                return [] if negated else [_lacks(self.rows(slot.source).tables)]
        return compared(value, "null", [], negated)

    def _compare(
        self, left: exp.Expr, operator: Operator, rights: list[exp.Expr], logic: Logic, negated: bool
    ) -> list[Condition]:
        if len(rights) == 1 and self._is_fixed(left):
            left, rights, operator = rights[0], [left], _MIRRORED.get(operator, operator)
        if self._is_fixed(left):
            return []
        subject = self.value(left, logic)
        if not all(map(self._is_fixed, rights)):
            other = combined(self.value(right, logic) for right in rights)
            parts = [part for side in (left, *rights) for part in side.walk(prune=lambda n: isinstance(n, exp.Query))]
            literals = frozenset(constant_of(part.name) for part in parts if isinstance(part, exp.Literal))
            inner = [self.rows(part).conditions for part in parts if isinstance(part, exp.Query)]
            among = frozenset[Condition]().union(*inner) if inner else None
            found = self._compare_values(subject, operator, other, logic, negated)
            return [replace(condition, constants=literals, among=among) for condition in found]
        constants = [self._constant(right) for right in rights]
        if subject.place and len(constants) == 1 and isinstance(place := constants[0], float) and not negated:
            kept = {"in": (int(place), int(place)), "<=": (1, int(place)), "<": (1, int(place) - 1)}
            if operator in kept:
                logic.rankings.add(replace(subject.place, places=kept[operator]))
                return []
        return [each for each in compared(subject, operator, constants, negated) if not self._ends_today(each)]

    def _compare_values(
        self, subject: Value, operator: Operator, other: Value, logic: Logic, negated: bool
    ) -> list[Condition]:
        if negated and operator in OPPOSITE:
            operator, negated = OPPOSITE[operator], False
        if operator == "in" and not negated:
            alike = (subject.fields, subject.measures) == (other.fields, other.measures)
            if alike or self._join(subject, other, logic=logic) or not (subject.all_fields and other.all_fields):
                return []
        if operator in (">", ">=") or (operator == "in" and str(subject) > str(other)):
            subject, other, operator = other, subject, _MIRRORED.get(operator, operator)
        sign = ("!=" if negated else "=") if operator == "in" else operator
        return [Condition(subject, operator, other=other, negated=negated, text=f"{subject} {sign} {other}")]

    def _ends_today(self, condition: Condition) -> bool:
        """A bound at the present only leaves out the future, which a question on the past need not mention."""
        ends = (end for end in condition.constants if isinstance(end, datetime) and condition.operator == "<")
        now = self._now.replace(tzinfo=None)
        return any(now < end <= now + timedelta(days=1) for end in ends) and "=" not in condition.text.split()

    def _is_fixed(self, node: exp.Expr) -> bool:
        """Whether no row has a say in the expression."""
        if isinstance(node, exp.Literal):
            return True
        parts = node.find_all(exp.Column, exp.Query, exp.AggFunc, exp.Window, exp.Star)
        return all(isinstance(part, exp.Column) and self._subject.text_of(part) is not None for part in parts)

    def _constant(self, node: exp.Expr) -> Constant:
        bare = _bare(node)
        if isinstance(bare, exp.Literal | exp.Column):
            return constant_of(bare.name)
        if isinstance(bare, exp.Boolean) or bare.is_number:
            return constant_of(bare.to_py())
        # Only the engine knows what "30 days ago" comes to.
        sql = self._subject.sql(exp.select(node.copy()))
        if sql not in self._evaluated:
            table = self._subject.probe(sql) if len(self._evaluated) < _MOST_EVALUATIONS else None
            self._evaluated[sql] = (
                constant_of(table.rows[0][0]) if table and table.rows else Unknown(self._subject.sql(node))
            )
        return self._evaluated[sql]

    # Values

    def value(self, node: exp.Expr, logic: Logic, *, measured: bool = False) -> Value:
        """Inside a measure, which is what `measured` says, a CASE filters rows as WHERE does."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLarge
        if isinstance(node, exp.Column):
            slot = self._lineage.find(node)
            return self._slot(slot, logic, measured=measured) if slot else NOTHING
        if isinstance(node, exp.Literal | exp.Identifier | exp.DataType | exp.Star):
            return NOTHING
        if isinstance(node, exp.Query):
            logic.add(self.rows(node), optional=not node.find_ancestor(exp.Where, exp.Having) and _has_source(node))
            return combined(self._slot(slot, logic) for slot in self._lineage.slots(node)[:1])
        if isinstance(node, exp.Window):
            return self._window(node, logic)
        if isinstance(node, exp.Filter):
            logic.conditions.update(self.conditions(node.expression.this, logic))
            return self.value(node.this, logic)
        if isinstance(node, exp.WithinGroup):
            inner = self.value(node.expression, logic, measured=True)
            return Value(measures=inner.measures | {Measure(node.this.key, inner.fields)})
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node, logic, measured)
        if measured and isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            logic.conditions.update(self.conditions(node, logic))
            return NOTHING
        between_values = isinstance(node, exp.Min | exp.Max) and node.expressions
        if isinstance(node, exp.AggFunc) and not isinstance(node, (*_SAME_VALUE, exp.Grouping)) and not between_values:
            return self._aggregate(node, logic)
        parts = [self.value(part, logic, measured=measured) for part in node.iter_expressions()]
        return combined(parts, *_function(node)) if any(part != NOTHING for part in parts) else NOTHING

    def _slot(self, slot: Slot, logic: Logic, *, measured: bool = False) -> Value:
        if slot.source and inner_query(slot.source) and _is_optional(slot.source):
            logic.add(self.rows(slot.source), optional=True)
        values = []
        for origin in slot.origins:
            if isinstance(origin, Field):
                values.append(Value(frozenset({origin})))
            elif id(origin) not in self._open:
                self._open.add(id(origin))
                values.append(self.value(origin, logic, measured=measured))
                self._open.remove(id(origin))
        return combined(values)

    def _choice(self, node: exp.Case | exp.If, logic: Logic, measured: bool) -> Value:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        tests: list[Condition] = []
        for branch in branches:
            if isinstance(node, exp.Case) and node.this:
                tests += self._compare(node.this, "in", [branch.this], logic, False)
            else:
                tests += self.conditions(branch.this, logic)
        results = [*(branch.args["true"] for branch in branches), node.args.get("default"), node.args.get("false")]
        value = combined(self.value(result, logic, measured=measured) for result in results if result)
        if measured:
            logic.conditions.update(tests)
            return value
        logic.choices.update(tests)
        return value if value.fields or value.measures else combined((test.subject for test in tests), "case")

    def _window(self, window: exp.Window, logic: Logic) -> Value:
        select = window.parent_select
        named = (w for w in (select and select.args.get("windows")) or () if fold(w.name) == fold(window.alias))
        frame = next(named, window)
        logic.groups.update(*(self.value(key, logic).fields for key in frame.args.get("partition_by") or ()))
        order = window.args.get("order") or frame.args.get("order")
        if not order:
            return self.value(window.this, logic)
        first = order.expressions[0]
        ranking = Ranking(self.value(first.this, logic), bool(first.args.get("desc")))
        if name := _PLACES.get(type(window.this)):
            return Value(measures=ranking.key.measures | {Measure(name, ranking.key.fields)}, place=ranking)
        value = self.value(window.this, logic)
        return replace(value, measures=value.measures | {Measure("sequence", ranking.key.fields)})

    def _aggregate(self, node: exp.AggFunc, logic: Logic) -> Value:
        argument = node.this.this if isinstance(node.this, exp.Order) else node.this
        inner = self.value(argument, logic, measured=True) if isinstance(argument, exp.Expr) else NOTHING
        if isinstance(node, exp.Min | exp.Max):
            if inner != NOTHING:
                logic.rankings.add(Ranking(inner, isinstance(node, exp.Max), (1, 1)))
            return combined([inner], node.key)
        if isinstance(node, exp.Count | exp.CountIf):
            return self._count(node, inner.fields, isinstance(argument, exp.Distinct))
        name = f"distinct {node.key}" if isinstance(argument, exp.Distinct) else node.key
        if name not in ("sum", "avg") or (inner.measures and name == "avg"):
            name = "average of averages" if name == "avg" and inner.averages else name
            return Value(measures=inner.measures | {Measure(name, inner.fields)})
        # A sum of ones is a count, a sum of sums is a sum, and an average is a sum over a count.
        if not inner.fields and not inner.measures:
            return combined([self._count(node, inner.fields, False)], *{name} - {"sum"})
        measures = {Measure("sum", inner.fields)} if inner.fields else set()
        measures |= inner.measures | ({Measure("count")} if name == "avg" else set())
        select = node.parent_select
        counted = frozenset(self._row_keys(select)) if select and not inner.measures else inner.counted
        return Value(measures=frozenset(measures), functions=frozenset({name} - {"sum"}), counted=counted)

    def _count(self, node: exp.AggFunc, fields: frozenset[Field], distinct: bool) -> Value:
        if not distinct and not all(field.key for field in fields):
            return Value(measures=frozenset({Measure("count", fields)}))
        select = node.parent_select
        counted = frozenset(self._row_keys(select)) if select else frozenset()
        if distinct and not (len(fields) == 1 and fields <= counted):
            return Value(measures=frozenset({Measure("distinct count", fields)}))
        return Value(measures=frozenset({Measure("count")}), counted=counted, named=fields)

    def _row_keys(self, select: exp.Select) -> Iterator[Field]:
        """The columns, if any, of which each row that a SELECT takes in has a value of its own, within its group."""
        logic, joins = Logic(), self.rows(select).joins
        for source in sources_of(select):
            inner = inner_query(source)
            if inner and (keys := self._group_keys(inner) or self._distinct_keys(inner)):
                looked_up = {field for join in joins for field in join if any(e.identity for e in join - {field})}
                left = combined(keys).fields - combined(self._group_keys(select)).fields
                yield from left - looked_up or left
                return
            logic.add(self.rows(source))
        tables = logic.tables | logic.optional
        for table in tables:
            reached = {table}
            for _ in tables:
                ends = ((one, other) for join in joins for one in join for other in join - {one})
                reached |= {other.table for one, other in ends if one.table in reached and other.identity}
            if tables <= reached and (relation := self._subject.schema.relation(table)):
                yield from (field for field in fields_of(self._subject.schema, relation).values() if field.identity)

    def _distinct_keys(self, query: exp.Expr) -> list[Value]:
        return [self._slot(slot, Logic()) for slot in self._lineage.slots(query)] if query.args.get("distinct") else []


def _is_optional(source: exp.Expr) -> bool:
    """Whether an outer join keeps rows that have no match in this item of FROM."""
    clause = source.parent
    if isinstance(clause, exp.Join) and clause.side in ("LEFT", "FULL"):
        return True
    joins = (clause and clause.parent and clause.parent.args.get("joins")) or []
    later = joins[(clause.index or 0) + 1 :] if isinstance(clause, exp.Join) else joins
    return any(join.side in ("RIGHT", "FULL") for join in later)


def _bare(constant: exp.Expr) -> exp.Expr:
    return constant.this if isinstance(constant, exp.Cast | exp.Lower | exp.Upper | exp.Paren) else constant


def _has_source(subquery: exp.Expr) -> bool:
    return bool(subquery.parent_select and sources_of(subquery.parent_select))


def _lacks(tables: set[str]) -> Condition:
    """An anti-join, however it is written. Its tables are compared with the query's others."""
    return Condition(NOTHING, "has", negated=True, text=f"that a row has no match in {' or '.join(sorted(tables))}")


def _all_of(parts: list[list[Condition]]) -> list[Condition]:
    return _merged([condition for part in parts for condition in part], negated=True)


def _any_of(parts: list[list[Condition]]) -> list[Condition]:
    conditions = [condition for part in parts for condition in part]
    merged = _merged(conditions, negated=False)
    return merged if len(merged) == 1 else [replace(condition, either=True) for condition in merged]


def _merged(conditions: list[Condition], *, negated: bool) -> list[Condition]:
    """Joins `a = 1 OR a = 2` into one list, and likewise `a != 1 AND a != 2`."""
    lists: dict[Value, set[Constant]] = {}
    others = []
    for each in conditions:
        if each.operator == "in" and each.constants and each.negated == negated and not each.either:
            lists.setdefault(each.subject, set()).update(each.constants)
        else:
            others.append(each)
    return others + [each for subject, values in lists.items() for each in compared(subject, "in", values, negated)]


def _function(node: exp.Expr) -> tuple[str, ...]:
    """The name of what a node does to its value. The many ways to take a year, a month or a day share a name."""
    if isinstance(node, exp.Date | exp.TsOrDsToDate) or (isinstance(node, exp.Cast) and node.is_type("date")):
        return ("day",)
    if isinstance(node, _SAME_VALUE):
        return ()
    if isinstance(node, exp.Extract | exp.Year | exp.Month | exp.Day):
        part = fold(node.name) if isinstance(node, exp.Extract) else node.key
        return ("year" if part == "year" else f"{part} number",)
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and (unit := fold(node.text("unit"))) in PERIODS:
        return (unit,)
    if isinstance(node, exp.TimeToStr):
        numbers = {"%m": "month number", "%d": "day number"}
        return ((_PERIOD_OF | numbers).get(node.text("format"), node.key),)
    if isinstance(node, exp.Substring):
        return (_PERIOD_OF.get(f"{node.text('start')},{node.text('length')}", node.key),)
    return (fold(node.name) if isinstance(node, exp.Anonymous) else node.key,)
