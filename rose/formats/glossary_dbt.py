"""Writes a dbt project's metrics, measures, dimensions, tables and columns as definitions.

A judge compares them with SQL, so they are given in the warehouse's own tables and columns. The formula comes before
the description, since a long entry loses its end.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rose.formats.dbt import Node, Project, Table
from rose.formats.glossary_text import sql_line
from rose.glossary import Definition

_AGGREGATES = {
    "average": "AVG({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}
_CALL = re.compile(r"\{\{-?\s*(Dimension|TimeDimension|Entity|[Mm]etric)\((.*?)\)\s*-?\}\}", re.DOTALL)
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_GRAINS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")


def dbt_definitions(project: Project) -> list[Definition]:
    """In an order that does not depend on the order in which dbt found its files."""
    layer = _Layer(project)
    metrics = sorted(map(layer.metric, project.metrics), key=lambda each: (each.key, each.text))
    semantics = [each for model in layer.models.values() for each in layer.semantics(model)]
    tables = [each for table in sorted(project.tables, key=lambda table: table.path) for each in layer.described(table)]
    keys = {each.key for each in metrics + semantics + tables}
    return [replace(each, uses=tuple(key for key in each.uses if key in keys)) for each in metrics + semantics] + tables


@dataclass
class _Formula:
    """What the writing of one formula has met."""

    table: str = ""
    uses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Layer:
    """Looks up the names by which the parts of a project refer to each other."""

    def __init__(self, project: Project) -> None:
        self._short_paths = Counter(path[-2:] for path in {table.path for table in project.tables})
        self._tables = {name: self._name(table.path) for table in project.tables for name in table.references}
        self.models = {model.name: model for model in sorted(project.semantic_models, key=lambda model: model.name)}
        self._metrics = {metric.name for metric in project.metrics}
        self._measures = {
            each.name: (model, each) for model in self.models.values() for each in model.named("measures")
        }
        self._elements: dict[str, list[tuple[Node, Node]]] = {}
        for model in self.models.values():
            for each in (*model.named("dimensions"), *model.named("entities")):
                self._elements.setdefault(each.name, []).append((model, each))

    def described(self, table: Table) -> Iterator[Definition]:
        name, node = self._name(table.path), table.node
        if node.description or _other_names(node):
            text = _entry(f"Table {name}", _other_names(node), "", [node.description])
            terms = tuple(dict.fromkeys([table.path[-1], *_terms(node)]))
            yield Definition(text, terms, name, key=f"table {name}", describes_table=True)
        for column in sorted(node.named("columns"), key=lambda column: column.name):
            if column.description or _other_names(column):
                text = _entry(f"{name}.{column.name}", _other_names(column), "", [column.description])
                key = _column_key(name, column.name)
                yield Definition(text, _terms(column), name, column.name, key, describes_table=True)

    def semantics(self, model: Node) -> Iterator[Definition]:
        table = self._table_of(model)
        if model.description:
            text = _entry(f"Table {table}", [], "", [model.description])
            yield Definition(text, _terms(model), table, key=f"table {table}", describes_table=True)
        for measure in model.named("measures"):
            if measure.name not in self._metrics:  # beside that metric it would seem a second, unfiltered meaning
                formula = _Formula()
                sql = self._aggregate(model, measure, [], formula)
                kind = "Metric" if measure.text("create_metric") == "true" else "Measure"
                yield _definition(kind, measure, sql, formula, f"metric {measure.name}")
        for each in (*model.named("dimensions"), *model.named("entities")):
            sql = sql_line(each.text("expr", "name"))
            if not sql.isidentifier():
                formula = _Formula(table, _columns_in(sql, table))
                yield _definition("Dimension", each, f"{sql} in {table}", formula, f"dimension {table}.{each.name}")
            elif each.description or _other_names(each):
                others = [name for name in _terms(each) if name != sql]
                text = _entry(f"{table}.{sql}", others, "", [each.description])
                yield Definition(text, _terms(each), table, sql, _column_key(table, sql), describes_table=True)

    def metric(self, metric: Node) -> Definition:
        # Each version of dbt nests the same settings in another way.
        nested = metric.one("type_params")
        inner = (nested.one(key) for key in ("cumulative_type_params", "conversion_type_params"))
        settings = metric.merged(nested, nested.one("metric_aggregation_params"), *inner)
        kind, formula, filters = settings.text("calculation_method", "type").lower(), _Formula(), _filters(settings)
        if kind in ("ratio", "derived", "expression", "conversion"):
            write = {"ratio": self._ratio, "conversion": self._conversion}.get(kind, self._derived)
            sql = write(settings, formula) + self._where(filters, formula, ", all counted only where")
        elif settings.text("agg"):
            model = self.models.get(settings.text("semantic_model"), Node({}, metric.source))
            sql = self._aggregate(model, settings, filters, formula)
        elif settings.text("model"):  # before dbt 1.6
            measure = settings.having(agg=kind, expr=settings.text("expression", "sql"))
            sql = self._aggregate(settings, measure, filters, formula)
        else:
            sql = self._input(settings.one("measure", "input_metric", "metric"), formula, filters, inline=True)
        if kind != "conversion" and (window := _span(settings.one("window"))):
            sql += f", over the last {window} at each date"
        elif grain := settings.text("grain_to_date"):
            sql += f", from the start of the {grain} to each date"
        elif kind == "cumulative":
            sql += ", over all time up to each date"
        return _definition("Metric", metric, sql, formula, f"metric {metric.name}")

    def _ratio(self, settings: Node, formula: _Formula) -> str:
        return " / ".join(self._input(settings.one(key), formula) for key in ("numerator", "denominator"))

    def _derived(self, settings: Node, formula: _Formula) -> str:
        sql = self._render(settings.text("expr", "expression", "sql"), formula)
        for each in settings.each("metrics") + settings.each("input_metrics"):
            if each.fields.keys() != {"name"} or isinstance(each.fields["name"], str):  # old manifests nest lists here
                alias, meaning = each.text("alias", "name"), self._input(each, formula)
                sql += f", with {alias} = {meaning}" if meaning != alias else ""
        return sql

    def _conversion(self, settings: Node, formula: _Formula) -> str:
        base, converted = (
            self._input(settings.one(f"{side}_measure", f"{side}_metric"), formula, inline=True)
            for side in ("base", "conversion")
        )
        share = "number" if settings.text("calculation") == "conversions" else "share"
        window = _span(settings.one("window"))
        alike = [
            settings.text("entity"),
            *(each.text("base_property") for each in settings.each("constant_properties")),
        ]
        within = f" within {window}" if window else ""
        return f"the {share} of ({base}) followed{within} by ({converted}) for the same {' and '.join(alike)}"

    def _input(self, given: Node, formula: _Formula, filters: list[str] | None = None, *, inline: bool = False) -> str:
        """A measure is written out. Another metric is named, and its own entry comes along."""
        filters = _filters(given) + (filters or [])
        if inline and given.name in self._measures:
            model, measure = self._measures[given.name]
            formula.notes.append(measure.description)
            filled = measure.having(fill_nulls_with=given.fields.get("fill_nulls_with"))
            return self._aggregate(model, filled, filters, formula)
        formula.uses.append(f"metric {given.name}")
        sql = given.name + self._where(filters, formula, " where")
        if offset := _span(given.one("offset_window")):
            sql += f" {offset} earlier"
        if grain := given.text("offset_to_grain"):
            sql += f" at the start of the {grain}"
        return sql if sql == given.name else f"({sql})"

    def _aggregate(self, model: Node, measure: Node, filters: list[str], formula: _Formula) -> str:
        table = formula.table = self._table_of(model)
        function, of = measure.text("agg").lower(), sql_line(measure.text("expr", "name"))
        if function == "percentile":
            settings = measure.merged(measure.one("agg_params"))
            discrete = settings.text("use_discrete_percentile", "percentile_type") in ("true", "discrete")
            sql = f"PERCENTILE_{'DISC' if discrete else 'CONT'}({settings.text('percentile')}) of {of}"
        else:
            sql = _AGGREGATES[function].format(of) if function in _AGGREGATES else f"{function.upper()}({of})"
        if filler := measure.text("fill_nulls_with"):
            sql = f"COALESCE({sql}, {filler})"
        sql += (f" FROM {table}" if table else "") + self._where(filters, formula, " WHERE")
        formula.uses += [*_columns_in(sql, table), f"table {table}"]
        if (snapshot := measure.one("non_additive_dimension")).name:
            which = "first" if snapshot.text("window_choice", "window_agg") == "min" else "last"
            groups = [
                self._element(name, formula) for name in snapshot.texts("window_groupings") + snapshot.texts("group_by")
            ]
            sql += f", only at the {which} {self._element(snapshot.name, formula)}"
            sql += f" of each {' and '.join(groups)}" if groups else ""
        if time := measure.text("agg_time_dimension", "timestamp") or model.one("defaults").text("agg_time_dimension"):
            sql += f", dated by {self._element(time, formula)}"
        return sql

    def _where(self, filters: list[str], formula: _Formula, word: str) -> str:
        conditions = [self._render(each, formula) for each in filters]
        if len(conditions) > 1:
            conditions = [f"({each})" if re.search(r"\bor\b", each, re.IGNORECASE) else each for each in conditions]
        return f"{word} {' AND '.join(conditions)}" if conditions else ""

    def _render(self, template: str, formula: _Formula) -> str:
        def rendered(call: re.Match[str]) -> str:
            name, *others = _QUOTED.findall(call[2]) or [call[2]]
            if call[1].lower() == "metric":
                formula.uses.append(f"metric {name}")
                return f"({name} for each {' and '.join(others)})" if others else name
            grain = next((each.lower() for each in others if each.lower() in _GRAINS), "")
            if name.rpartition("__")[2] in _GRAINS and call[1] == "TimeDimension" and name.count("__") > 1:
                name, _, grain = name.rpartition("__")
            sql = self._element(name, formula)
            return f"DATE_TRUNC('{grain}', {sql})" if grain else sql

        return sql_line(_CALL.sub(rendered, template))

    def _element(self, reference: str, formula: _Formula) -> str:
        """The SQL of a dimension or an entity. In `customer__region`, the entity tells whose region is meant."""
        *entities, name = reference.split("__")

        def fit(pair: tuple[Node, Node]) -> tuple[bool, bool]:
            own = (each.name for each in pair[0].named("entities") if each.text("type").lower() != "foreign")
            owner = not entities or entities[-1] in (pair[0].text("primary_entity"), *own)
            return owner, self._table_of(pair[0]) == formula.table

        candidates = [pair for pair in self._elements.get(name, []) if fit(pair)[0] and (entities or fit(pair)[1])]
        candidates = candidates or [pair for pair in self._elements.get(name, []) if entities and fit(pair)[1]]
        if not candidates:
            return reference
        model, element = max(candidates, key=fit)
        table, sql = self._table_of(model), sql_line(element.text("expr", "name"))
        if sql.isidentifier():
            formula.uses.append(_column_key(table, sql))
            return sql if table == formula.table else f"{table}.{sql}"
        formula.uses.append(f"dimension {table}.{name}")
        return f"({sql})" if table == formula.table else f"({sql} in {table})"

    def _table_of(self, model: Node) -> str:
        relation, call = model.one("node_relation"), model.text("model")
        if alias := relation.text("alias"):
            return self._name((*filter(None, [relation.text("database"), relation.text("schema_name")]), alias))
        version = re.search(r"""\bv(?:ersion)?\s*=\s*['"]?([\w.]+)""", call)
        name = (_QUOTED.findall(call[: version.start()] if version else call) or [call])[-1]
        return self._tables.get(f"{name}.{version[1]}" if version else name, name)

    def _name(self, path: tuple[str, ...]) -> str:
        """The database is named only where it tells two tables apart."""
        return ".".join(path if self._short_paths[path[-2:]] > 1 else path[-2:])


def _definition(kind: str, node: Node, sql: str, formula: _Formula, key: str) -> Definition:
    own = node.description
    notes = ["" if own.startswith("Metric created from measure") else own, *formula.notes]  # dbt's own filler
    text = _entry(f"{kind} {node.name}", _other_names(node), sql, notes)
    return Definition(text, _terms(node), formula.table, key=key, uses=tuple(dict.fromkeys(formula.uses)))


def _entry(subject: str, other_names: list[str], sql: str, notes: list[str]) -> str:
    text = f"{subject} ({', '.join(other_names)})" if other_names else subject
    text += f" = {sql}" if sql else ""
    said = " ".join(dict.fromkeys(filter(None, notes)))
    return " ".join((f"{text}{'.' if sql else ':'} {said}" if said else text).split())


def _terms(node: Node) -> tuple[str, ...]:
    """A label such as "Monthly recurring revenue (MRR)" gives two."""
    labels = (part.strip() for name in _other_names(node) for part in re.split(r"[()]", name))
    return tuple(dict.fromkeys(filter(None, [node.name, *labels])))


def _other_names(node: Node) -> list[str]:
    meta = node.one("meta").merged(node.one("config").one("meta"))
    # `meta` is free in form, so what is not text there is another tool's.
    given = [each.fields.get("name") for key in ("label", "synonyms", "aliases") for each in meta.each(key)]
    names = [node.text("label"), *(name.strip() for name in given if isinstance(name, str))]
    own = node.name.replace("_", " ").casefold()
    return [name for name in dict.fromkeys(names) if name and name.replace("_", " ").casefold() != own]


def _filters(node: Node) -> list[str]:
    old = [" ".join(each.text(key) for key in ("field", "operator", "value")) for each in node.each("filters")]
    new = (part for each in node.each("filter") for part in each.each("where_filters") or [each])
    return [sql for sql in (*old, *(each.text("where_sql_template", "name") for each in new)) if sql]


def _span(window: Node) -> str:
    count, unit = window.text("count"), window.text("granularity", "period")
    return f"{count} {unit}{'' if count == '1' else 's'}" if count else window.name


def _columns_in(sql: str, table: str) -> list[str]:
    """The keys that its words would have as columns. Those that no entry has are dropped at the end."""
    return [_column_key(table, word) for word in re.findall(r"\b[^\W\d]\w*\b(?!\()", re.sub(r"'[^']*'", "", sql))]


def _column_key(table: str, column: str) -> str:
    return f"column {table}.{column.casefold()}"
