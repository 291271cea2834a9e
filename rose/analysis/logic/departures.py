"""Where a prediction's logic differs from a gold's. This states differences, and leaves it to a judge to weigh them."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from rose.analysis.logic.conditions import OPPOSITE
from rose.analysis.logic.parts import (
    NOTHING,
    Condition,
    Constant,
    Field,
    Logic,
    Measure,
    Output,
    Ranking,
    Reading,
    Unknown,
    Value,
    combined,
    listed,
)

Kind = Literal[
    "no-table",
    "other-tables",
    "stated-value",
    "other-measure",
    "other-ranking",
    "and-or",
    "other-boundary",
    "other-value",
    "dropped-filter",
    "moved-filter",
    "other-test",
    "added-filter",
    "distinct",
    "gold-repeats",
    "measure-form",
    "ranking-form",
    "limit",
    "more-tables",
    "other-join",
    "outer-join",
    "grouping",
    "by-name",
    "lookup",
    "other-column",
    "other-choice",
]
_MOST_CONDITIONS = 40  # each is held against all the other query's


@dataclass(frozen=True, slots=True)
class Departure:
    kind: Kind
    text: str
    constants: frozenset[Constant] = frozenset()  # as written: of the gold's condition, or of an added one
    fields: frozenset[Field] = frozenset()  # that only the prediction tests or ranks by, or that it hangs on
    scoped: bool = False  # both queries have the condition, but in other places
    narrows: bool = False  # an added condition keeps only the rows with one value


def departures(prediction: Reading, gold: Reading, columns: Sequence[int | None] | None) -> list[Departure]:
    """`columns` gives the prediction's column for each of the gold's. Columns without a partner are left out.

    With None, as when a table was reshaped, all the columns of each are taken together.
    """
    pairs = [(ours, theirs) for theirs, ours in enumerate(columns or ()) if ours is not None]
    if columns is None:
        logics = [reading.behind(range(len(reading.outputs))) for reading in (prediction, gold)]
    else:
        logics = [prediction.behind(ours for ours, _ in pairs), gold.behind(theirs for _, theirs in pairs)]
    outputs = [(prediction.outputs[ours], gold.outputs[theirs]) for ours, theirs in pairs]
    return list(_Comparison(logics[0], logics[1], outputs, prediction.rows.conditions).run())


def same_sort_key(prediction: Reading, gold: Reading) -> bool:
    """Whether both sort by one thing, in either direction. A number does not sort as its text does."""
    if not prediction.order or not gold.order:
        return False
    ours, theirs, comparison = prediction.order.key, gold.order.key, _Comparison(prediction.rows, gold.rows, [])
    as_text = {"tochar", "timetostr", "dpipe", "concat", "format"} & (ours.functions - theirs.functions)
    return comparison.made_of(ours) == comparison.made_of(theirs) and not as_text


class _Comparison:
    def __init__(
        self, ours: Logic, theirs: Logic, outputs: list[tuple[Output, Output]], filters: Set[Condition] = frozenset()
    ) -> None:
        """`filters` are those of the prediction's conditions that choose its rows, and not only a measure's."""
        self._filters = filters
        self._ours, self._theirs, self._outputs = ours, theirs, outputs
        self._equals = _classes(ours.joins | theirs.joins)
        values = [output.value for pair in outputs for output in pair]
        values += [each.key for each in ours.rankings | theirs.rankings]
        values += [each.subject for each in ours.conditions | theirs.conditions]
        # A distinct count of one of these is a count of rows. The prediction may also take more care than the gold.
        self._counted = self._fields(combined(values).counted | combined(gold.value for _, gold in outputs).named)

    def run(self) -> Iterator[Departure]:
        if self._theirs.tables and not (self._ours.tables or self._ours.optional):
            yield Departure("no-table", "the prediction reads no table")
            return
        yield from self._tables()
        for ours, theirs in self._outputs:
            yield from self._column(ours, theirs)
        yield from self._conditions()
        yield from self._rankings()
        yield from self._grouping()

    def _fields(self, fields: Iterable[Field]) -> frozenset[Field]:
        """Columns that a join or a foreign key makes equal all go by one of them."""
        ends = (field.target or field for field in fields)
        return frozenset(self._equals.get(field, field) for field in ends)

    def _value(self, value: Value) -> Value:
        if value is NOTHING:
            return value
        measures = frozenset(part for measure in value.measures for part in self._measure(measure))
        return Value(self._fields(value.fields), measures, value.functions)

    def _measure(self, measure: Measure) -> list[Measure]:
        fields = self._fields(measure.fields)
        if measure.function == "sum":  # of a + b, or of each
            return [Measure("sum", frozenset({field})) for field in fields]
        rows = measure.function == "distinct count" and fields <= self._counted
        return [Measure("count") if rows else Measure(measure.function, fields)]

    def made_of(self, value: Value) -> Value:
        return replace(self._value(value), functions=frozenset())

    def _tables(self) -> Iterator[Departure]:
        ours, theirs = self._ours, self._theirs
        every = [logic.tables | logic.optional for logic in (ours, theirs)]
        shown = any(self._fields(own.value.fields) & self._fields(other.value.fields) for own, other in self._outputs)
        if every[1] and every[0].isdisjoint(every[1]) and not shown:
            yield Departure("other-tables", f"the gold reads {listed(every[1])} and the prediction {listed(every[0])}")
            return
        for name, own, other in (("gold", theirs, ours), ("prediction", ours, theirs)):
            # A table that is joined on its own id only adds facts to rows. It drops and repeats none.
            narrowing = own.tables - _looked_up(own)
            if only := narrowing - other.tables - other.optional:
                yield Departure("more-tables", f"only the {name} reads {listed(only)}")
            if only := narrowing & other.optional:
                yield Departure("outer-join", f"only the {name} drops rows that have no match in {listed(only)}")
            pointing = (f for join in own.joins for f in join if not f.identity and f.table in own.tables)
            for field in sorted(pointing):
                targets = {end.table for join in own.joins if field in join for end in join - {field} if end.identity}
                if only := targets & own.tables - other.tables:
                    text = f"only the {name} drops the rows whose {field} is NULL, by joining {listed(only)}"
                    yield Departure("lookup", text, fields=frozenset({field}))
        for mine, its in product(ours.joins - theirs.joins, theirs.joins - ours.joins):
            if {field.table for field in mine} == {field.table for field in its}:
                yield Departure("other-join", f"the gold joins on {listed(its)} and the prediction on {listed(mine)}")

    def _column(self, ours: Output, theirs: Output) -> Iterator[Departure]:
        own, other = self.made_of(ours.value), self.made_of(theirs.value)
        text = f"the gold shows {theirs.value} and the prediction {ours.value}"
        counted = ours.value.counted, theirs.value.counted
        if ours.fixed and not theirs.fixed:
            if not any(self._pins(condition, other) for condition in self._theirs.conditions):
                yield Departure("stated-value" if theirs.is_measure else "other-column", text)
        elif own.measures != other.measures:
            yield Departure(self._measure_kind(own, other), text)
        elif counted[0] and counted[1] and self._fields(counted[0]).isdisjoint(self._fields(counted[1])):
            own_rows, other_rows = ({field.table for field in keys} for keys in counted)
            text = (
                f"the gold takes a row for each {listed(counted[1])} and the prediction for each {listed(counted[0])}"
            )
            measured = {field.table for field in theirs.value.all_fields}
            yield Departure("gold-repeats" if measured == own_rows != other_rows else "measure-form", text)
        elif not other.fields <= own.fields and not (own.fields and own.fields < other.fields and not own.measures):
            yield Departure("other-column", text)

    def _pins(self, condition: Condition, value: Value) -> bool:
        return bool(value.fields) and self._fields(condition.subject.fields) == value.fields

    def _normal(self, condition: Condition) -> Condition:
        # Where the rows agree, looking for a name inside a text is the same as asking for that name.
        operator = "in" if condition.operator == "contains" else condition.operator
        subject, other = self._value(condition.subject), self._value(condition.other)
        return replace(condition, subject=subject, other=other, operator=operator)

    def _apart(self, own: Set[Condition], other: Set[Condition]) -> list[Condition]:
        if not (own := own - other):
            return []
        known = set(map(self._normal, other))
        apart = (condition for condition in own if self._normal(condition) not in known)
        return sorted(apart, key=lambda condition: (condition.text, condition.operator))[:_MOST_CONDITIONS]

    def _only_in(self, own: set[Condition], other: set[Condition]) -> list[Condition]:
        """Also a test that both have, if only one applies it inside a subquery, as to the rows of an average."""
        apart = self._apart(own, other)
        partners = {self._normal(each): each.among for each in other if each.among is not None}
        for outer in sorted((each for each in own if each.among), key=lambda condition: condition.text):
            if outer.among and (among := partners.get(self._normal(outer))) is not None:
                inner = (each for each in self._apart(outer.among, among) if each not in apart)
                apart += [replace(each, text=f"{each.text} inside the subquery") for each in inner]
        return apart[:_MOST_CONDITIONS]

    def _conditions(self) -> Iterator[Departure]:
        added = self._only_in(self._ours.conditions, self._theirs.conditions)
        dropped = self._only_in(self._theirs.conditions, self._ours.conditions)
        added = [condition for condition in added if not _only_drops_null(condition)]
        if unknown := self._unknown(added, dropped):
            subject = min(str(each.subject) for each in unknown)
            yield Departure("other-test", f"only the database could tell whether the queries' tests of {subject} agree")
            added, dropped = ([each for each in own if each not in unknown] for own in (added, dropped))
        unpaired = list(added)
        for theirs in dropped:
            if _only_drops_null(theirs) and self._ignores_null(theirs.subject):
                continue
            kinds = [(kind, ours) for ours in added if (kind := _relation(self._normal(ours), self._normal(theirs)))]
            if not kinds:
                others = self._ours.conditions - {theirs}  # the same test elsewhere does not stand in for it
                tested = self._fields(combined(each.subject for each in others).fields)
                remains = self._fields(theirs.subject.fields) & tested and theirs.operator not in OPPOSITE
                text = f"only the gold tests {theirs.text}"
                yield Departure(
                    "other-test" if remains else "dropped-filter",
                    text,
                    theirs.written,
                    scoped=theirs in self._ours.conditions,
                )
                continue
            kind, ours = min(kinds, key=lambda found: _BEST_MATCH.index(found[0]))
            # A second test of the column, such as a quarter beside a year, may make up the difference.
            if kind != "and-or" and any(each.subject.functions != ours.subject.functions for _, each in kinds):
                kind = "other-test"
            unpaired = [condition for condition in unpaired if condition is not ours]
            text = f"the gold tests {theirs.text} and the prediction {ours.text}"
            if theirs.text == ours.text:
                text = f"the queries test {theirs.subject} in other ways"
            if kind == "and-or":
                name = "gold" if theirs.either else "prediction"
                text = f"only in the {name} is {theirs.text} one side of an OR"
            yield Departure(kind, text, theirs.written)
        for ours in unpaired:
            narrows = ours in self._filters and len(ours.written) == 1 and " = " in ours.text and not ours.either
            text = f"only the prediction tests {ours.text}"
            yield Departure("added-filter", text, ours.written, ours.subject.fields, narrows=narrows)
        if self._ours.choices and self._theirs.choices:
            for theirs in self._apart(self._theirs.choices, self._ours.choices)[:1]:
                if theirs.operator in OPPOSITE:
                    yield Departure("other-choice", f"only the gold's CASE tests {theirs.text}")

    def _unknown(self, added: list[Condition], dropped: list[Condition]) -> set[Condition]:
        """The tests of a column by both queries, if one is against an unknown value. They may well be the same."""
        return {
            condition
            for ours, theirs in product(added, dropped)
            if self._fields(ours.subject.fields) == self._fields(theirs.subject.fields)
            and any(isinstance(each, Unknown) for each in ours.written | theirs.written)
            for condition in (ours, theirs)
        }

    def _ignores_null(self, subject: Value) -> bool:
        """Whether the prediction passes over NULL in this column anyway, by measuring, ranking or comparing it."""
        used = [ours.value for ours, _ in self._outputs if ours.is_measure]
        used += [ranking.key for ranking in self._ours.rankings] + [each.subject for each in self._ours.conditions]
        return any(self._fields(subject.fields) <= self._fields(value.all_fields) for value in used)

    def _rankings(self) -> Iterator[Departure]:
        ours, theirs = (
            {replace(ranking, key=self.made_of(ranking.key)): ranking for ranking in sorted(logic.rankings, key=repr)}
            for logic in (self._ours, self._theirs)
        )
        added, dropped = [r for r in ours if r not in theirs], [r for r in theirs if r not in ours]
        for own, other in product(added, dropped):
            text = f"the gold ranks by {theirs[other]}, and the prediction by {ours[own]}"
            if (own.key, own.descending) == (other.key, other.descending):
                yield Departure("limit", f"the gold keeps {_places(other)} and the prediction {_places(own)}")
            else:
                alone = len(added) == len(dropped) == 1
                kind = self._ranking_kind(own, other) if alone else "ranking-form"
                known = combined([other.key, *(self.made_of(gold.value) for _, gold in self._outputs)]).all_fields
                yield Departure(kind, text, fields=own.key.all_fields - known)
            return
        for name, rankings, written in (("gold", dropped, theirs), ("prediction", added, ours)):
            for ranking in rankings[:1]:
                by = f" by {written[ranking]}" if ranking.key != NOTHING else ""
                yield Departure("limit", f"only the {name} keeps just {_places(ranking)}{by}")

    def _measure_kind(self, ours: Value, theirs: Value) -> Kind:
        own, other = ours.measures - theirs.measures, theirs.measures - ours.measures
        functions = {measure.function for measure in own | other}
        fields = [Value(measures=measures).all_fields for measures in (own, other)]
        if any(measure.function == "average of averages" for measure in own):
            return "other-measure"
        if {measure.function for measure in own} == {"count"} and functions == {"count", "distinct count"}:
            return "distinct"
        if not ours.measures and ours.fields and ours.fields == fields[1] and self._theirs.groups:
            return "other-measure"  # each group happens to have one row
        if not own or not other or fields[0] & fields[1]:
            return "measure-form"
        if functions == {"distinct count"} and all(field.key for field in fields[0] | fields[1]):
            return "other-measure"
        if functions <= {"count", "distinct count"}:
            return "measure-form"
        # Another table may hold the figure ready made.
        alike = self._ours.tables == self._theirs.tables
        return "other-measure" if alike and functions <= {"count", "distinct count", "sum"} else "measure-form"

    def _ranking_kind(self, ours: Ranking, theirs: Ranking) -> Kind:
        if ours.key == theirs.key:
            return "other-ranking"  # the other way round
        if NOTHING in (ours.key, theirs.key) or ours.key.all_fields & theirs.key.all_fields:
            return "ranking-form"
        if ours.key.measures and theirs.key.measures and self._measure_kind(ours.key, theirs.key) != "other-measure":
            return "ranking-form"
        return "other-ranking"

    def _grouping(self) -> Iterator[Departure]:
        """Grouping by a thing's id or by its name differs only where two things share a name."""
        ours, theirs = self._ours.groups, self._theirs.groups
        if not any(own.is_measure and other.is_measure for own, other in self._outputs):
            return
        if ours and not theirs and all(own.is_measure for own, _ in self._outputs):
            pinned = combined(each.subject for each in self._ours.conditions if each.operator == "in").fields
            if not self._fields(ours) <= self._fields(pinned):
                yield Departure("grouping", f"only the prediction groups by {listed(ours)}")
        elif ours and theirs and self._things(ours).isdisjoint(self._things(theirs)):
            yield Departure("grouping", f"the gold groups by {listed(theirs)} and the prediction by {listed(ours)}")
        elif ours and theirs:
            yield from self._by_name("gold", theirs, ours)
            yield from self._by_name("prediction", ours, theirs)

    def _by_name(self, side: str, own: set[Field], other: set[Field]) -> Iterator[Departure]:
        ids = (field for field in other if field.identity and self._fields([field]).isdisjoint(self._fields(own)))
        for table in sorted({field.table for field in ids}):
            if names := frozenset(field for field in own if field.table == table and not field.identity):
                yield Departure("by-name", f"only the {side} merges rows with the same {listed(names)}", fields=names)

    def _things(self, fields: set[Field]) -> set[str]:
        same = self._fields(fields)
        equal = {field for field, first in self._equals.items() if first in same}
        return {field.table for field in (*fields, *same, *equal)}


def _classes(joins: set[frozenset[Field]]) -> dict[Field, Field]:
    """For each joined column, the first of all those that it is equal to."""
    groups: list[set[Field]] = []
    for join in joins:
        members = {field.target or field for field in join}
        touching = [group for group in groups if group & members]
        groups = [group for group in groups if not group & members] + [members.union(*touching)]
    return {field: min(group) for group in groups for field in group}


def _looked_up(logic: Logic) -> set[str]:
    """The tables that are joined, and only ever from another table's foreign key to their own id."""
    ends = [(field, any(other.target == field for other in join)) for join in logic.joins for field in join]
    return {field.table for field, pointed_at in ends if field.identity or pointed_at}


def _only_drops_null(condition: Condition) -> bool:
    return condition.operator == "null" and condition.negated and not condition.either


_BEST_MATCH: tuple[Kind, ...] = ("and-or", "other-boundary", "other-value", "other-test", "moved-filter")


def _relation(ours: Condition, theirs: Condition) -> Kind | None:
    """How two conditions that differ are versions of one another, if they are."""
    if replace(ours, either=theirs.either) == theirs:
        return "and-or"
    if ours.subject == theirs.subject and ours.other == theirs.other and ours.negated == theirs.negated:
        alike = set(map(type, ours.constants)) == set(map(type, theirs.constants))
        alike &= ours.other == NOTHING or ours.constants == theirs.constants
        if alike and ours.operator in OPPOSITE and ours.operator[0] == theirs.operator[0]:
            return "other-boundary"
        if alike and ours.operator == theirs.operator == "in" and not _overlap(ours.constants, theirs.constants):
            return "other-value"
    own, other = (each.subject.all_fields | each.other.all_fields for each in (ours, theirs))
    if own & other or ours.subject.measures & theirs.subject.measures:
        return "other-test"
    return "moved-filter" if ours.written & theirs.written - {0.0, 1.0} else None


def _overlap(ours: frozenset[Constant], theirs: frozenset[Constant]) -> bool:
    """Whether the prediction allows each of the gold's values, if only as a part of a longer name."""
    texts = [own for own in ours if isinstance(own, str)]
    return all(v in ours or (isinstance(v, str) and any(v in own or own in v for own in texts)) for v in theirs)


def _places(ranking: Ranking) -> str:
    first, last = ranking.places or (1, 1)
    return f"place {first}" if first == last else f"places {first} to {last}"
