"""The type of an expression's values by the engine's own rules, and the divisions that therefore drop a fraction."""

import re
from collections.abc import Iterable
from typing import Literal, cast

from sqlglot import exp

from rose.analysis.checks.facts import Subject, group_keys, projected, sources_of
from rose.sql.query import common_table
from rose.sql.schema import fold

ValueType = Literal["integer", "real", "text", "date", "unknown"]

# Inside this module there are two more types, "bigint" and "decimal", since engines treat them differently.
_DECLARED = {
    "unknown": r"INTERVAL|POINT|[\[<]|^(STRUCT|MAP|UNION|ARRAY|TUPLE|ROW)|RANGE",
    "bigint": r"BIGINT|INT8|BIGSERIAL",
    "integer": r"INT|SERIAL",
    "text": r"CHAR|TEXT|CLOB|STRING",
    "real": r"REAL|FLOA|DOUB",
    "decimal": r"NUMERIC|DECIMAL",
    "date": r"DATE|TIMESTAMP",
}
# Expressions by sqlglot's key. A dialect's `result_types` overrides these.
_RESULTS = {
    "bigint": "count countif rownumber rank denserank",
    "integer": "length strposition ntile extract year quarter month week day intdiv",
    "real": "avg median stddev stddevpop stddevsamp variance variancepop corr percentilecont percentrank cumedist "
    "sqrt pow ln log exp",
    "text": "lower upper trim substring concat concatws dpipe replace groupconcat timetostr tochar left right",
    "date": "date currentdate currenttimestamp datetrunc timestamptrunc strtodate strtotime datefromparts",
}
_RESULT_OF = {key: kind for kind, keys in _RESULTS.items() for key in keys.split()}
_AS_ITS_ARGUMENT = (
    *(exp.Paren, exp.Alias, exp.Filter, exp.Window, exp.WithinGroup, exp.Subquery, exp.Neg, exp.Abs, exp.Nullif),
    *(exp.Sum, exp.Round, exp.Floor, exp.Ceil, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.AnyValue),
)
_WHOLE = ("integer", "bigint")
_NUMBERS = (*_WHOLE, "decimal", "real")  # each takes in those before it
_MOST_STEPS = 2_000  # common tables can refer to themselves, or double the work at each level


def value_type(subject: Subject, node: exp.Expr) -> ValueType:
    """The type of a node of the subject's tree. "real" is any number that can hold a fraction."""
    kind = _Typer(subject).of(node)
    return cast(ValueType, {"bigint": "integer", "decimal": "real"}.get(kind, kind))


def truncating_divisions(subject: Subject) -> list[exp.Div]:
    """The divisions that drop their fraction on this engine, other than those that are written to do so.

    Where the types do not tell, as for a NUMERIC column of SQLite, the data does.
    """
    if not subject.query.dialect.integer_division:
        return []
    found = []
    for division in subject.query.find_all(exp.Div):
        kinds = {value_type(subject, side) for side in (division.this, division.expression)}
        if "real" in kinds or _is_deliberate(subject, division):
            continue
        if kinds == {"integer"} or ((fact := subject.repair("", "", division, keep_fraction)) and fact.changes_answer):
            found.append(division)
    return found


def keep_fraction(division: exp.Div) -> None:
    """Multiplies by 1.0, since a cast to REAL would cost digits on some engines."""
    division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))


def _is_deliberate(subject: Subject, division: exp.Div) -> bool:
    """Whether the quotient is a bucket or a position, such as a decade, a quarter or the middle row."""
    divisor = division.expression.unnest()
    if any(remainder.expression.unnest() == divisor for remainder in subject.query.find_all(exp.Mod)):
        return True  # hours beside minutes
    if divisor.is_int and _is_shifted(division, int(divisor.to_py())):
        return True
    return any(_wants_whole(use, divisor) for use in _uses(subject, division))


def _is_shifted(division: exp.Div, divisor: int) -> bool:
    """Whether it is written to round up or to count from one, as `(n + 49) / 50` and `year / 100 + 1` are."""

    def shift(node: exp.Expr | None) -> int:
        parts = node.iter_expressions() if isinstance(node, exp.Add | exp.Sub) else ()
        return next((int(part.to_py()) for part in parts if part.is_int), 0)

    return 0 < shift(division.this.unnest()) < divisor or shift(_user(division, exp.Paren)) == 1


def _uses(subject: Subject, division: exp.Div) -> list[exp.Expr]:
    """Each place where the quotient stands: written out, or as a column that is named after it."""
    uses: list[exp.Expr] = [other for other in subject.query.find_all(exp.Div) if other == division]
    columns = [column for column in subject.query.find_all(exp.Column) if not subject.source(column)]
    for use in uses:  # the list grows as names are followed
        if isinstance(alias := _user(use, exp.Paren, exp.Add, exp.Sub), exp.Alias):
            uses += [column for column in columns if fold(column.name) == fold(alias.alias)]
            columns = [column for column in columns if fold(column.name) != fold(alias.alias)]
    return uses


def _user(node: exp.Expr, *passed: type[exp.Expr]) -> exp.Expr | None:
    """The nearest expression around the node that is of none of these kinds."""
    user = node.parent
    while isinstance(user, passed):
        user = user.parent
    return user


def _wants_whole(use: exp.Expr, divisor: exp.Expr) -> bool:
    user = _user(use, exp.Paren, exp.Add, exp.Sub)
    if isinstance(user, exp.Mul) and divisor in (user.this.unnest(), user.expression.unnest()):
        return True
    if isinstance(user, exp.Floor) or (isinstance(user, exp.Cast) and declared(user.to.sql()) in _WHOLE):
        return True
    if not divisor.is_int:
        return False
    if isinstance(user, exp.EQ | exp.NEQ | exp.In | exp.DPipe | exp.Concat | exp.Distinct):
        return True
    if use.find_ancestor(exp.Limit, exp.Offset):
        return True
    if isinstance(user, exp.Case) and user.this and any(node is use for node in user.this.walk()):
        return True
    if not (select := use.parent_select):
        return False
    keys = group_keys(select)
    keys += [key for window in select.find_all(exp.Window) for key in window.args.get("partition_by") or ()]
    return any(use in key.find_all(type(use)) for key in keys)


def declared(name: str) -> str:
    return next((kind for kind, pattern in _DECLARED.items() if re.search(pattern, name.upper())), "unknown")


def _widest(kinds: Iterable[str]) -> str:
    found = set(kinds)
    if found and found <= set(_NUMBERS):
        return max(found, key=_NUMBERS.index)
    return found.pop() if len(found) == 1 else "unknown"


class _Typer:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._dialect = subject, subject.query.dialect
        self._steps = iter(range(_MOST_STEPS))
        self._open: set[int] = set()

    def of(self, node: exp.Expr) -> str:
        if id(node) in self._open or next(self._steps, None) is None:
            return "unknown"
        self._open.add(id(node))
        kind = self._dialect.result_types.get(node.key) or self._usual(node)
        self._open.remove(id(node))
        return self._dialect.result_types.get(f"{node.key}({kind})", kind)

    def _usual(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Literal):
            return "text" if node.is_string else "integer" if node.name.isdigit() else "real"
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Cast):
            return declared(node.to.sql())
        if isinstance(node, exp.Select | exp.Distinct):
            return self.of(node.expressions[0])
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod):
            return self._arithmetic(node)
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.Boolean):
            return "integer"  # wherever a truth value can be summed or divided
        if isinstance(node, _AS_ITS_ARGUMENT):
            return self.of(node.this)
        if isinstance(node, exp.Case | exp.If):
            branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
            values = [*(branch.args["true"] for branch in branches), node.args.get("default"), node.args.get("false")]
        elif isinstance(node, exp.Coalesce | exp.Min | exp.Max | exp.Greatest | exp.Least):
            values = [node.this, *node.expressions]
        else:
            return _RESULT_OF.get(node.key, "unknown")
        return _widest(self.of(value) for value in values if value and not isinstance(value, exp.Null))

    def _arithmetic(self, node: exp.Binary) -> str:
        kinds = [self.of(node.this), self.of(node.expression)]
        if kinds[0] == "date" and isinstance(node, exp.Add | exp.Sub):
            return "date" if isinstance(node.expression, exp.Interval) else "unknown"
        if "real" in kinds or "decimal" in kinds:
            return "real"
        if not set(kinds) <= set(_WHOLE):
            return "unknown"
        return "real" if isinstance(node, exp.Div) and not self._dialect.integer_division else _widest(kinds)

    def _column(self, column: exp.Column) -> str:
        if self._subject.text_of(column) is not None:
            return "text"
        select = column.parent_select
        if select and isinstance(column.parent, exp.Ordered) and (meant := projected(select, column)) is not column:
            return self.of(meant)
        while select is not None:
            if kind := self._read_by(select, column.table, column.name):
                return kind
            if (meant := projected(select, column)) is not column:
                return self.of(meant)
            select = select.parent_select
        return "unknown"

    def _read_by(self, select: exp.Expr, alias: str, name: str) -> str | None:
        """The type of a column of the tables that a SELECT reads, or None if they have no such column."""
        for table in sources_of(select):
            if (alias and fold(alias) != fold(table.alias_or_name)) or next(self._steps, None) is None:
                continue
            if derived := table if isinstance(table, exp.Subquery) else common_table(table):
                if kind := self._output(derived.this, [fold(each) for each in derived.alias_column_names], name):
                    return kind
            elif (relation := self._subject.stored(table)) and (column := relation.column(name)):
                return declared(column.type)
        return None

    def _output(self, query: exp.Expr, renamed: list[str], name: str) -> str | None:
        query = query.unnest()
        if not isinstance(query, exp.Query):
            return None
        names = renamed or [fold(item.alias_or_name) for item in query.selects]
        if fold(name) in names:
            return self._at(query, names.index(fold(name)))
        stars = [item.text("table") for item in query.selects if item.is_star]
        return next(filter(None, (self._read_by(query, alias, name) for alias in stars)), None)

    def _at(self, query: exp.Expr, position: int) -> str:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            return _widest(self._at(part, position) for part in (query.this, query.expression))
        known = isinstance(query, exp.Select) and position < len(query.expressions)
        plain = known and not any(item.is_star for item in query.expressions[: position + 1])
        return self.of(query.expressions[position]) if plain else "unknown"
