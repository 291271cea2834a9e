"""SQL that sqlglot parses, but in which the checks would not see a table or a test that the engine does.

What they then said of the query would be false, as that it reads no table. So it is treated as if it did not parse.
"""

from sqlglot import exp

from rose.analysis.checks.facts import sources_of
from rose.sql.query import Query
from rose.sql.schema import Schema, fold


def blind_spot(query: Query, schema: Schema) -> str | None:
    """Names the first such part of the query."""
    # The parser is given no comments, so one that it found is code.
    if any(node.comments for node in query.find_all(exp.Expr)):
        return "code inside a comment"
    if query.find_all(exp.Pivot):
        return "a PIVOT or UNPIVOT"
    if not all(map(_is_item_of_from, query.find_all(exp.Table))) or query.find_all(exp.Summarize, exp.Describe):
        return "a table in brackets or outside FROM"
    if any(map(_may_read_tables, query.find_all(exp.Table))) or _reads_only_in_functions(query, schema):
        return "a table function"
    if any(not rows.find(exp.Column) for rows in query.find_all(exp.TableFromRows)):
        return "a table function"
    if query.find_all(exp.DynamicIdentifier) or any(
        map(_stands_for_name, query.find_all(exp.Anonymous, exp.Parameter))
    ):
        return "a table or a column that is not given by its name"
    if any(map(_reads_namesakes, query.find_all(exp.Select))):
        return "two tables that only their schemas tell apart"
    if any(isinstance(test.args.get("field"), exp.Column) for test in query.find_all(exp.In)):
        return "IN before a name"
    if any(_searches_table(test.this, query, schema) for test in query.find_all(exp.Match, exp.EQ)):
        return "a full-text search"
    if any(_is_method_of_column(call, query, schema) for call in query.find_all(exp.Dot)):
        return "a function that is called with a dot"
    if any(test.args.get("symmetric") for test in query.find_all(exp.Between)):
        return "BETWEEN SYMMETRIC"
    if any(token.kind == "number" and fold(token.text).startswith("0x") for token in query.tokens):
        return "a hexadecimal number"  # which sqlglot takes for bytes
    return None


def _is_item_of_from(table: exp.Table) -> bool:
    clause = table.parent
    if isinstance(clause, exp.From | exp.Join):
        return isinstance(clause.parent, exp.Select)
    return not isinstance(clause, exp.Subquery)


def _reads_namesakes(select: exp.Select) -> bool:
    tables = [table for table in sources_of(select) if isinstance(table, exp.Table) and table.name and not table.alias]
    return len({(fold(table.db), fold(table.name)) for table in tables}) > len({fold(table.name) for table in tables})


def _may_read_tables(table: exp.Table) -> bool:
    """A function that takes apart a column or a JSON text reads no more than it is given."""
    call = table.this
    return isinstance(call, exp.Anonymous) and not call.find(exp.Column) and not fold(call.name).startswith("json")


def _stands_for_name(node: exp.Expr) -> bool:
    """As IDENTIFIER('price') and TABLE(plant) do, and $1 for the first column."""
    return isinstance(node.this, exp.Literal) or fold(node.name) in ("identifier", "table")


def _reads_only_in_functions(query: Query, schema: Schema) -> bool:
    stored = [table for table in query.find_all(exp.Table) if schema.find(query.paths([table]))]
    return bool(stored) and all(table.find_ancestor(exp.Table, exp.Unnest, exp.Values) for table in stored)


def _searches_table(tested: object, query: Query, schema: Schema) -> bool:
    """Whether a table's own name stands where a column would."""
    if not isinstance(tested, exp.Column) or not tested.parent_select:
        return False
    sources = sources_of(tested.parent_select)
    if fold(tested.name) not in (fold(table.name) for table in sources):
        return False
    read = schema.find(query.paths(sources))
    return len(read) == len(sources) and not any(each.column(tested.name) for each in read)


def _is_method_of_column(call: exp.Dot, query: Query, schema: Schema) -> bool:
    if not isinstance(call.expression, exp.Func) or not isinstance(call.this, exp.Identifier | exp.Dot):
        return False
    read = schema.find(query.paths(query.find_all(exp.Table)))
    return any(relation.column(name.name) for name in call.this.find_all(exp.Identifier) for relation in read)
