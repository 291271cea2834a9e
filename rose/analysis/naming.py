"""Two queries that find the same things and name them by other columns, such as an id against a name."""

from sqlglot import exp

from rose.analysis.alignment import Shown, align
from rose.analysis.checks.facts import sources_of
from rose.analysis.logic import Output, reading_of
from rose.analysis.logic.parts import Field
from rose.analysis.presentation import shown
from rose.analysis.question import stems
from rose.analysis.side import Side
from rose.sql.schema import fold

_MOST_ROWS = 20_000  # the proof runs one of the queries again
Renamed = tuple[list[Output], list[Output]]  # the prediction's columns, and the gold's


def id_against_name(prediction: Side, gold: Side) -> Renamed | None:
    """The columns that only the prediction shows and those that only the gold does, if they name the same rows."""
    if not (suspects := may_name_alike(prediction, gold)):
        return None
    own, other = suspects
    if (wider := _showing_too(prediction, other)) and align(wider, shown(gold)).same:
        return suspects
    if (wider := _showing_too(gold, own)) and align(wider, shown(prediction)).same:
        shared = len(prediction.table.columns) - len(own) >= len(gold.table.columns) - len(other)
        return suspects if shared else None
    return None


def may_name_alike(prediction: Side, gold: Side) -> Renamed | None:
    """Those columns, if one query's are a key and the other's are names for it. Only a probe can tell the rest."""
    ours, theirs = reading_of(prediction), reading_of(gold)
    if not ours or not theirs or not 0 < len(prediction.table.rows) == len(gold.table.rows) <= _MOST_ROWS:
        return None
    own, other = _only_in(ours.outputs, theirs.outputs), _only_in(theirs.outputs, ours.outputs)
    for names, keys in ((own, other), (other, own)):
        key = keys[0].value.plain if len(keys) == 1 else None
        if key and key.key and names and all(_is_name_for(name, key) for name in names):
            return own, other
    return None


def is_name(output: Output) -> bool:
    words = (word for field in output.value.fields for word in stems(field.name))
    return not output.is_measure and any(word.endswith(("name", "title")) for word in words)


def _only_in(outputs: tuple[Output, ...], others: tuple[Output, ...]) -> list[Output]:
    known = {other.value.fields for other in others if not other.is_measure}
    stored = (output for output in outputs if not output.is_measure and (output.value.plain or is_name(output)))
    return [output for output in stored if output.value.fields not in known]


def _is_name_for(name: Output, key: Field) -> bool:
    return is_name(name) and all(field.table in (key.table, (key.target or key).table) for field in name.value.fields)


def _showing_too(side: Side, outputs: list[Output]) -> Shown | None:
    """The side's result when it is made to show these columns as well."""
    subject = side.subject
    if not subject or not isinstance(subject.tree, exp.Select):
        return None
    tables = {fold(each.name): table for table in sources_of(subject.tree) if (each := subject.stored(table))}
    columns = []
    for field in sorted(field for output in outputs for field in output.value.fields):
        relation = subject.stored(tables[field.table]) if field.table in tables else None
        if not relation or not (column := relation.column(field.name)):
            return None
        alias = tables[field.table].args.get("alias") or tables[field.table]
        columns.append(exp.Column(this=exp.to_identifier(column.name, quoted=True), table=alias.this.copy()))
    tree = subject.tree.select(*columns)
    if tree.args.get("group") and not tree.args["group"].args.get("all"):
        tree.group_by(*(column.copy() for column in columns), copy=False)
    wider = side.probe(subject.sql(tree))
    return Shown(wider, measures=shown(side).measures) if wider else None
