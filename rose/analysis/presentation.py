"""What a query does to a column only to present it: labels, factors, rounding and formats."""

import math
from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from rose.analysis.alignment import ELSE, Shown
from rose.analysis.alignment.outcome import Otherwise
from rose.analysis.logic import Output, reading_of
from rose.analysis.side import Side, per_side
from rose.cases import Cell
from rose.sql.schema import fold

_FORMATS = (exp.TimeToStr, exp.ToChar, exp.Format, exp.NumberToStr, exp.Concat, exp.DPipe)


@per_side
def shown(side: Side) -> Shown:
    """The side's result, with what its query tells about each column."""
    reading = reading_of(side)
    outputs = list(enumerate(reading.outputs if reading else ()))
    return Shown(
        side.table,
        labels={index: labels for index, output in outputs if (labels := _labels(output))},
        factors={index: factor for index, output in outputs if (factor := _factor(output)) != 1},
        measures=frozenset(index for index, output in outputs if output.is_measure),
        rounded={index: places for index, output in outputs if (places := _places(output)) is not None},
    )


def is_formatted(output: Output) -> bool:
    """Whether the query writes the value out as text."""
    names = (fold(call.name) for call in _parts(output, exp.Anonymous))
    return any(_parts(output, *_FORMATS)) or any("format" in name or "printf" in name for name in names)


def _parts(output: Output, *kinds: type[exp.Expr]) -> Iterator[exp.Expr]:
    """Nodes of these kinds that shape the column, from the outside in. Those in a test only choose rows."""
    for definition in output.definitions:
        nodes = definition.walk(prune=lambda node: isinstance(node, exp.Where | exp.From | exp.Join | exp.Predicate))
        yield from (node for node in nodes if isinstance(node, kinds))


def _places(output: Output) -> int | None:
    for node in _parts(output, exp.Round, exp.Cast):
        if isinstance(node, exp.Round):
            places = node.args.get("decimals") or exp.Literal.number(0)
        elif len(sizes := node.args["to"].expressions) == 2:  # as in DECIMAL(10, 2)
            places = sizes[1].this
        else:
            continue
        return int(places.to_py()) if places.is_int else None
    return None


def _factor(output: Output) -> float:
    factors = []
    for node in _parts(output, exp.Mul, exp.Div):
        for side in (node.expression,) if isinstance(node, exp.Div) else (node.this, node.expression):
            if (constant := side.unnest()).is_number and (number := float(constant.to_py())):
                factors.append(1 / number if isinstance(node, exp.Div) else number)
    return math.prod(factors)


def _labels(output: Output) -> dict[Cell | Otherwise, Cell]:
    """The words that a CASE gives, by the stored value. A test of any other kind stands for itself, as text."""
    choice = next(_parts(output, exp.Case, exp.If, exp.AggFunc), None)
    if not isinstance(choice, exp.Case | exp.If):
        return {}
    labels: dict[Cell | Otherwise, Cell] = {}
    for branch in choice.args["ifs"] if isinstance(choice, exp.Case) else [choice]:
        with suppress(LookupError):
            label = _literal(branch.args["true"])
            for stored in _stored(branch.this.unnest(), simple=isinstance(choice, exp.Case) and bool(choice.this)):
                labels.setdefault(stored, label)
    with suppress(LookupError):
        labels[ELSE] = _literal(choice.args.get("default") or choice.args.get("false"))
    return labels


def _stored(test: exp.Expr, *, simple: bool) -> list[Cell]:
    with suppress(LookupError):
        if simple:
            return [_literal(test)]
        if isinstance(test, exp.Column):
            return [1]
        if isinstance(test, exp.EQ | exp.In | exp.Is) and not test.args.get("negate"):
            return [_literal(value) for value in test.expressions or [test.expression]]
    unqualified = test.transform(lambda node: exp.column(node.name) if isinstance(node, exp.Column) else node)
    return [fold(unqualified.sql())]


def _literal(node: exp.Expr | None) -> Cell:
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean) or (node and node.is_int):
        return int(node.to_py())
    if node and node.is_number:
        return float(node.to_py())
    if isinstance(node, exp.Literal):
        return node.name
    raise LookupError
