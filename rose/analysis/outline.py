"""What a query reads, tests and returns, apart from how it is written."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Subject
from rose.analysis.question import stems
from rose.analysis.side import Side, per_side
from rose.sql.schema import fold

Value = str | float  # a text in lower case and without wildcards, or a number

_OPERATORS: dict[type, str] = {
    exp.EQ: "=",
    exp.In: "=",
    exp.Like: "=",
    exp.NEQ: "!=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
_NEGATED = {"=": "!=", "!=": "=", ">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
_LAYOUT = (exp.Identifier, exp.Alias, exp.TableAlias, exp.Paren)


class Condition(NamedTuple):
    """A comparison with a literal."""

    column: str  # empty if what is compared is no stored column
    operator: str
    value: Value

    def __str__(self) -> str:
        value = f"{self.value:.12g}" if isinstance(self.value, float) else repr(self.value[:40])
        return f"{self.column or 'a value'} {self.operator} {value}"


@dataclass(frozen=True, slots=True)
class Output:
    """One column of the result."""

    sources: tuple[ColumnSource, ...]
    aggregate: str
    plain: bool  # a stored column as it is

    @property
    def is_key(self) -> bool:
        return self.plain and is_key(self.sources[0])

    @property
    def is_name(self) -> bool:
        words = (stems(source.column.name) for source in self.sources)
        return not self.aggregate and any(word.endswith(("name", "title")) for some in words for word in some)

    def __str__(self) -> str:
        names = ", ".join(source.column.name for source in self.sources)
        return f"{self.aggregate}({names or '*'})" if self.aggregate else names or "a computed column"


@dataclass(slots=True)
class Outline:
    tables: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)  # those of `columns` that identify a row
    conditions: set[Condition] = field(default_factory=set)
    values: set[Value] = field(default_factory=set)  # every literal
    joins: set[frozenset[str]] = field(default_factory=set)
    stray_joins: set[frozenset[str]] = field(default_factory=set)  # against the declared keys
    aggregates: set[str] = field(default_factory=set)
    ranks_by: set[str] = field(default_factory=set)  # columns in ORDER BY, MIN and MAX
    extreme: str = ""  # "max" or "min": the direction of the outermost of these
    parts: Counter[str] = field(default_factory=Counter)  # the kinds of node in its tree
    outputs: tuple[Output, ...] = ()  # empty if they cannot be told, as behind a star
    limit: str = ""
    counts_distinct: bool = False
    outer_join: bool = False
    rounds: bool = False
    other_tests: bool = False  # comparisons that are neither conditions nor joins


def is_key(source: ColumnSource) -> bool:
    return source.column.primary or source.column.references is not None or "id" in stems(source.column.name)


@per_side
def outline_of(side: Side) -> Outline | None:
    """The query's outline, or None for a bare table and for SQL that sqlglot cannot parse."""
    subject = side.subject
    return _Reader(subject).read() if subject else None


class _Reader:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._outline = Outline()
        self._sources: dict[int, ColumnSource | None] = {}

    def read(self) -> Outline:
        tree = self._subject.tree
        for node in tree.walk():
            if not isinstance(node, _LAYOUT):
                self._outline.parts[node.key] += 1
                self._note(node)
        if limit := tree.args.get("limit"):
            self._outline.limit = limit.expression.name if limit.expression else "?"
        while isinstance(tree, exp.SetOperation | exp.Subquery):
            tree = tree.this
        if isinstance(tree, exp.Select) and len(tree.expressions) == len(self._subject.result.columns):
            self._outline.outputs = tuple(self._output(item.unalias()) for item in tree.expressions)
        return self._outline

    def _note(self, node: exp.Expr) -> None:
        outline = self._outline
        if isinstance(node, exp.Column) and (source := self._source(node)):
            outline.columns.add(fold(source.column.name))
            if is_key(source):
                outline.keys.add(fold(source.column.name))
        elif isinstance(node, exp.Column | exp.Literal):
            if (value := self._value(node)) is not None:
                outline.values.add(value)
        elif isinstance(node, exp.Table):
            if self._subject.schema.relation(node.name):
                outline.tables.add(fold(node.name))
        elif type(node) in _OPERATORS:
            for other in node.expressions or [node.expression]:
                if other:
                    self._compare(node, node.this, _OPERATORS[type(node)], other)
        elif isinstance(node, exp.Between):
            self._compare(node, node.this, ">=", node.args["low"])
            self._compare(node, node.this, "<=", node.args["high"])
        elif isinstance(node, _AGGREGATES):
            outline.aggregates.add(node.key)
            outline.counts_distinct |= isinstance(node.this, exp.Distinct)
            if isinstance(node, exp.Min | exp.Max):
                self._rank(node, node.key)
        elif isinstance(node, exp.Ordered):
            self._rank(node, "max" if node.args.get("desc") else "min")
        elif isinstance(node, exp.Join):
            outline.outer_join |= bool(node.side)
        elif isinstance(node, exp.Round | exp.Format) or (
            isinstance(node, exp.Anonymous) and fold(node.name) == "printf"
        ):
            outline.rounds = True

    def _rank(self, node: exp.Expr, extreme: str) -> None:
        self._outline.extreme = self._outline.extreme or extreme
        self._outline.ranks_by.update(fold(source.column.name) for source in self._sources_in(node))

    def _compare(self, test: exp.Expr, left: exp.Expr, operator: str, right: exp.Expr) -> None:
        if (value := self._value(right)) is None and (value := self._value(left)) is not None:
            left, operator = right, _MIRRORED.get(operator, operator)
        if value is not None:
            if isinstance(test.parent, exp.Not) or test.args.get("negate"):
                operator = _NEGATED[operator]
            sources = [] if isinstance(left, exp.Count | exp.Subquery) else self._sources_in(left)
            self._outline.conditions.add(Condition(fold(sources[0].column.name) if sources else "", operator, value))
        elif operator == "=" and (one := self._source(left)) and (other := self._source(right)):
            join = frozenset((fold(str(one)), fold(str(other))))
            self._outline.joins.add(join)
            if (one.column.references or other.column.references) and _targets(one).isdisjoint(_targets(other)):
                self._outline.stray_joins.add(join)
        else:
            self._outline.other_tests = True

    def _output(self, item: exp.Expr) -> Output:
        aggregate = item.find(*_AGGREGATES)
        return Output(tuple(self._sources_in(item)), aggregate.key if aggregate else "", bool(self._source(item)))

    def _value(self, node: exp.Expr) -> Value | None:
        if isinstance(node, exp.Neg):
            node = node.this
        if not isinstance(node, exp.Literal) and not self._is_quoted_text(node):
            return None
        text = node.name.strip("% ").lower()
        return float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else text

    def _is_quoted_text(self, node: exp.Expr) -> bool:
        """As `Subject.text_of`, without a walk of the whole tree for each word."""
        if not isinstance(node, exp.Column) or node.table or not node.this.args.get("quoted") or self._source(node):
            return False
        return fold(node.name) not in self._aliases and fold(node.name) not in self._subject.schema.spellings

    @cached_property
    def _aliases(self) -> set[str]:
        return {fold(alias.alias) for alias in self._subject.query.find_all(exp.Alias)}

    def _source(self, node: exp.Expr) -> ColumnSource | None:
        if id(node) not in self._sources:
            self._sources[id(node)] = self._subject.source(node)
        return self._sources[id(node)]

    def _sources_in(self, node: exp.Expr) -> list[ColumnSource]:
        return [source for source in map(self._source, node.find_all(exp.Column)) if source]


def _targets(source: ColumnSource) -> set[str]:
    return {fold(str(source)), fold(".".join(source.column.references or ())) or fold(str(source))}
