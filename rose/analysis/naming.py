"""Two queries that find the same things and show them by other columns, such as an id against a name."""

from sqlglot import exp

from rose.analysis.checks.facts import sources_of
from rose.analysis.comparison import find_columns
from rose.analysis.likeness import MOST_ROWS
from rose.analysis.outline import Output, outline_of
from rose.analysis.side import Side
from rose.sql.schema import fold


def id_against_name(prediction: Side, gold: Side) -> tuple[list[Output], list[Output]] | None:
    """The columns that only the prediction shows and those that only the gold does, if they name the same rows."""
    ours, theirs = outline_of(prediction), outline_of(gold)
    if not ours or not theirs or not 0 < len(prediction.table.rows) == len(gold.table.rows) <= MOST_ROWS:
        return None
    own, other = _only_in(ours.outputs, theirs.outputs), _only_in(theirs.outputs, ours.outputs)
    if len(ours.outputs) - len(own) < len(theirs.outputs) - len(other):
        return None  # something else is missing too
    for named, names, keyed, keys in ((prediction, own, gold, other), (gold, other, prediction, own)):
        fitting = len(keys) == 1 and keys[0].is_key and names and all(_is_name_for(name, keys[0]) for name in names)
        if fitting and (_shows_too(named, keys, keyed) or _shows_too(keyed, names, named)):
            return own, other
    return None


def _only_in(outputs: tuple[Output, ...], others: tuple[Output, ...]) -> list[Output]:
    shown = {_stored(other) for other in others if not other.aggregate}
    return [output for output in outputs if (output.plain or output.is_name) and _stored(output) not in shown]


def _stored(output: Output) -> tuple[str, ...]:
    return tuple(map(str, output.sources))


def _is_name_for(name: Output, key: Output) -> bool:
    source = key.sources[0]
    table = source.column.references[0] if source.column.references else source.relation.name
    return name.is_name and fold(name.sources[0].relation.name) in (fold(table), fold(source.relation.name))


def _shows_too(side: Side, outputs: list[Output], other: Side) -> bool:
    """Whether a query gives the other's result when it is made to show these columns as well."""
    subject = side.subject
    if not subject or not isinstance(subject.tree, exp.Select):
        return False
    aliases = {fold(table.name): table.alias_or_name for table in sources_of(subject.tree)}
    sources = [output.sources[0] for output in outputs]
    if not all(fold(source.relation.name) in aliases for source in sources):
        return False
    columns = (exp.column(s.column.name, aliases[fold(s.relation.name)], quoted=True) for s in sources)
    widened = side.probe(subject.sql(subject.tree.select(*columns)))
    return widened is not None and find_columns(other.table, widened) is not None
