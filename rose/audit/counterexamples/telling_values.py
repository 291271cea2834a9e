"""Finds the values that could tell two queries apart, such as those at and beside a condition's boundary."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

from sqlglot import exp

from rose.analysis.checks.facts import Subject
from rose.analysis.side import Side
from rose.audit.counterexamples.table_profiles import ColumnProfile, TableProfile, literal, quoted, writable
from rose.cases import Cell
from rose.sql.schema import fold

Place = tuple[str, int]  # a table and the position of a column

_MOST_CONDITIONS = 40  # a query
_MOST_LITERALS = 12  # a condition
_CONDITIONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Like, exp.Is)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_START = re.compile(r"\d{4}(-\d\d){0,2}")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")


class TellingValues:
    def __init__(self, sides: Sequence[Side], profiles: Mapping[str, TableProfile]) -> None:
        self._profiles = profiles
        self.passing: dict[Place, list[str]] = defaultdict(list)  # values likely to meet a condition
        self.edges: dict[Place, list[str]] = defaultdict(list)  # values on both sides of its boundary
        self.links: dict[Place, list[Place]] = defaultdict(list)  # columns compared with each other
        self.sizes: list[int] = []  # numbers of rows that a query counts to
        self._asked: set[str] = set()
        names = {fold(token.name) for side in sides if side.query for token in side.query.tokens}
        whole_rows = "natural" in names or any(map(_reads_whole_rows, sides))
        self.read = {
            (name, index)
            for name, profile in profiles.items()
            for index, column in enumerate(profile.relation.columns)
            if whole_rows or fold(column.name) in names
        }
        for side in sides:
            if subject := side.subject:
                for condition in list(subject.tree.find_all(*_CONDITIONS))[:_MOST_CONDITIONS]:
                    self._learn(subject, condition, side.now.year)
                for cut in subject.tree.find_all(exp.Limit, exp.Fetch, exp.Offset):
                    self._count_to(cut)
        self._share()

    def _places(self, subject: Subject, node: exp.Expr) -> Iterator[Place]:
        """The stored columns under a node. One that comes through a subquery is found by its name."""
        for column in node.find_all(exp.Column):
            source = subject.source(column)
            named = [a.this for a in subject.tree.find_all(exp.Alias) if fold(a.alias) == fold(column.name)]
            names = {fold(column.name)} | {fold(c.name) for n in named if not source for c in n.find_all(exp.Column)}
            for name, profile in self._profiles.items():
                if not source or source.relation is profile.relation:
                    yield from ((name, i) for i, c in enumerate(profile.relation.columns) if fold(c.name) in names)

    def _learn(self, subject: Subject, condition: exp.Expr, year: int) -> None:
        operands = list(condition.iter_expressions())
        texts = [text for operand in operands if (text := _constant(subject, operand)) is not None]
        places = list(dict.fromkeys(self._places(subject, condition)))
        if condition.find(exp.Count) or not places or not subject.source(condition.this):
            self._count_to(condition)
        if not texts and not isinstance(condition, exp.Is):
            sides = [list(self._places(subject, _output(operand))) for operand in operands]
            for one in sides[0]:
                for other in sides[-1]:
                    if one != other:
                        self.links[one].append(other)
                        self.links[other].append(one)
            if not condition.find(exp.Select):
                texts = [node.name for node in condition.find_all(exp.Literal) if "%" not in node.name]
        if isinstance(condition.this, exp.Count):
            return
        for place in places:
            habit = self._profiles[place[0]].habits[place[1]]
            if texts and {*habit.values} <= {*texts}:  # no real value falls on the condition's other side
                self._add(place, [], [unseen(habit, 1)])
            for text in texts[:_MOST_LITERALS]:
                below, at, above = around(text, habit, year)
                if isinstance(condition, exp.Like):
                    below, at, above = [], matching(text, habit, year), []
                beside = {"gt": above, "gte": at + above, "lt": below, "lte": at + below}
                self._add(place, beside.get(condition.key, at), below + at + above)
        if len(places) == 1 and not condition.find(exp.Select, exp.AggFunc):
            self._ask_data(subject, condition, places[0])

    def _ask_data(self, subject: Subject, condition: exp.Expr, place: Place) -> None:
        """Real values that meet a condition, which may be too involved to solve."""
        plain = isinstance(condition, exp.EQ | exp.In) and isinstance(condition.this, exp.Column)
        if plain and self.passing.get(place):
            return
        relation, bare = self._profiles[place[0]].relation, condition.copy()
        for column in bare.find_all(exp.Column):
            column.set("table", None)
        name = quoted(relation.columns[place[1]].name)
        sql = f"SELECT DISTINCT {name} FROM {quoted(relation.name)} WHERE {subject.sql(bare)} LIMIT 2"
        if sql not in self._asked:
            self._asked.add(sql)
            if found := subject.probe(sql):
                self._add(place, [cell for (cell,) in found.rows if writable(cell)], [])

    def _add(self, place: Place, passing: list[Cell], edges: list[Cell]) -> None:
        self.passing[place] += map(literal, passing)
        self.edges[place] += map(literal, edges)

    def _count_to(self, node: exp.Expr) -> None:
        numbers = (each.name for each in node.iter_expressions() if isinstance(each, exp.Literal) and each.is_int)
        self.sizes += [int(number) for number in numbers if len(number) < 3 and 1 < int(number) < 20]

    def _share(self) -> None:
        """A value wanted in a column is wanted in the key that it refers to, and in the columns joined to it."""
        pairs = [(place, other) for place, others in self.links.items() for other in others]
        for name, profile in self._profiles.items():
            for key in profile.foreign_keys:
                pairs += [((name, c), (key.parent, t)) for c, t in zip(key.columns, key.targets, strict=True)]
        for wanted in (self.passing, self.edges):
            for source, target in pairs * 2:
                if target[0] in self._profiles and self._textual(source) == self._textual(target):
                    wanted[target] += [value for value in wanted[source] if value not in wanted[target]]

    def _textual(self, place: Place) -> bool:
        return isinstance(self._profiles[place[0]].habits[place[1]].values[0], str)


def _constant(subject: Subject, node: exp.Expr) -> str | None:
    node = node.unnest()
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal):
        return f"-{node.this.name}"
    return node.name if isinstance(node, exp.Literal) else subject.text_of(node)


def _output(operand: exp.Expr) -> exp.Expr:
    inner = operand.unnest()
    return inner.selects[0] if isinstance(inner, exp.Query) and inner.selects else operand


def _reads_whole_rows(side: Side) -> bool:
    return not side.tree or any(not isinstance(star.parent, exp.Count) for star in side.tree.find_all(exp.Star))


def number_in(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    return int(float(text)) if float(text).is_integer() else float(text)


def around(text: str, habit: ColumnProfile, year: int) -> tuple[list[Cell], list[Cell], list[Cell]]:
    """Values just below, at and just above a literal. Any of the three may be missing."""
    model, number = habit.values[0], number_in(text)
    if isinstance(model, str) and _DATE.match(model):
        return _dates_around(text, model, year)
    if isinstance(model, int | float):
        if number is None:
            return [], [], []
        if any(isinstance(value, float) for value in habit.values):
            step = 1 if isinstance(number, int) else 0.1
            return [round(float(number - step), 6)], [float(number)], [round(float(number + step), 6)]
        whole = int(number // 1)
        below, at = (whole - 1, [whole]) if whole == number else (whole, [])
        signed = below >= 0 or number < 0 or any(isinstance(value, int) and value < 0 for value in habit.values)
        return [below] if signed else [], [*at], [whole + 1]
    if not isinstance(model, str) or not writable(text):
        return [], [], []
    if number is None:
        return [], [text], []
    return [str(round(number - 1, 6)).zfill(len(text))], [text], [str(round(number + 1, 6)).zfill(len(text))]


def _dates_around(text: str, model: str, year: int) -> tuple[list[Cell], list[Cell], list[Cell]]:
    """A literal is the start of a date, or else a month or an age."""
    with contextlib.suppress(ValueError, OverflowError):
        if start := _DATE_START.match(text):
            first = date.fromisoformat(start.group() + "0000-01-01"[start.end() :])
            later = first + timedelta({4: 366, 7: 31, 10: 1}[start.end()])
            after = later if start.end() == 10 else later.replace(day=1)
            days = [first - timedelta(1)], [first, after - timedelta(1)], [after]
            below, at, above = ([f"{day}{model[10:]}" for day in part] for part in days)
            return [*below], [text] if len(text) == len(model) else [*at], [*above]
        if isinstance(number := number_in(text), int) and 0 < number < 130:
            ages = [f"{date(year - number + step, 6, 15)}{model[10:]}" for step in (1, 0, -1)]
            months = [f"{model[:5]}{number:02}-15{model[10:]}"] if number <= 12 else []
            return [ages[0]], [ages[1], *months], [ages[2]]
    return [], [], []


def matching(pattern: str, habit: ColumnProfile, year: int) -> list[Cell]:
    """Values that a LIKE pattern accepts."""
    model = habit.values[0]
    if not isinstance(model, str) or _DATE.match(model):
        return around(pattern.strip("%-"), habit, year)[1]
    texts = (pattern.replace("_", "a").replace("%", filler) for filler in ("", "a"))
    return [text for text in texts if text and writable(text)]


def unseen(habit: ColumnProfile, turn: int) -> Cell:
    """A value for a column whose real ones are used up."""
    model = habit.values[-1]
    if isinstance(model, str):
        if _DATE.match(model):
            return f"{int(model[:4]) + turn:04}-01-15{model[10:]}"
        return str(number + turn) if (number := number_in(model)) is not None else f"{model}{turn}"
    return model + bytes([turn]) if isinstance(model, bytes) else (model or 0) + turn
