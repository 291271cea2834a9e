"""The tables and columns that a proposal names or a gold uses, and the reward for their agreement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from rose.engines import Dialect
from rose.engines.sqlite import SQLITE
from rose.sql.query import Query
from rose.sql.schema import Schema

SchemaRule = Literal["truematch", "totalmatch", "recall_then_precision_strict"]
_NAME_KEYS = ("name", "column_name", "column", "table_name", "table")  # a column may also say whose it is
_BY_PRECISION = ((1.0, 1.0), (0.9, 0.8), (0.8, 0.6), (0.7, 0.4), (0.6, 0.2), (0.0, 0.1))


@dataclass(frozen=True, slots=True)
class Links:
    """Names of tables and columns in lower case, with columns as ``table.column``."""

    tables: frozenset[str]
    columns: frozenset[str]


def links_named(schema: object) -> Links | None:
    """Reads a proposal, whose columns stand under ``columns`` or in each table. It is None if it names no table."""
    if not isinstance(schema, Mapping) or not isinstance(tables := schema.get("tables"), list):
        return None
    owned = [(table, table.get("columns")) for table in tables if isinstance(table, Mapping)]
    if isinstance(by_table := schema.get("columns"), Mapping):
        owned += by_table.items()
    columns = {
        f"{_name(table)}.{_name(column)}" for table, listed in owned if isinstance(listed, list) for column in listed
    }
    names = frozenset(filter(None, map(_name, tables)))
    return Links(names, frozenset(columns)) if names else None


def _name(named: object) -> str:
    name = next(filter(None, map(named.get, _NAME_KEYS)), None) if isinstance(named, Mapping) else named
    return name.strip().lower() if isinstance(name, str) else ""


def links_used(sql: str, schema: Schema | None, dialect: Dialect = SQLITE) -> Links | None:
    """Returns None if the SQL cannot be parsed or, with no schema, does not say which table a column is from."""
    query = Query(sql, dialect)
    if (tree := query.tree) is None:
        return None
    tree = tree.copy()
    for identifier in tree.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
    relations = schema.find(query.paths(query.find_all(exp.Table))) if schema else ()
    known = {each.parts[-1].lower(): {column.name.lower(): "text" for column in each.columns} for each in relations}
    try:
        scopes = traverse_scope(qualify(tree, dialect.grammar, schema={**known}, validate_qualify_columns=False))
    except (SqlglotError, RecursionError):
        return None
    tables, columns = set(), set()
    for scope in scopes:
        tables |= {source.name for source in scope.sources.values() if isinstance(source, exp.Table) and source.name}
        for column in scope.columns:
            if column.find_ancestor(exp.Select) is not scope.expression:
                continue  # a subquery's, which has its own turn
            if table := _table_of(column, scope):
                columns.add(f"{table}.{column.name}")
            elif not schema and not column.table:
                sources = [scope.sources.get(name) for name, _ in scope.references]
                if len(sources) != 1:
                    return None
                columns |= {f"{source.name}.{column.name}" for source in sources if isinstance(source, exp.Table)}
    return Links(frozenset(tables), frozenset(columns)) if tables else None


def _table_of(column: exp.Column, scope: Scope | None) -> str | None:
    while scope and column.table not in scope.sources:
        scope = scope.parent
    source = scope.sources[column.table] if scope else None
    return source.name if isinstance(source, exp.Table) else None


def schema_reward(proposed: Links | None, gold: Links, rule: SchemaRule, *, right: bool) -> float:
    if proposed is None or not (right or rule == "totalmatch"):
        return 0.0
    if rule != "recall_then_precision_strict":
        return float(proposed == gold)
    if not (gold.tables <= proposed.tables and gold.columns <= proposed.columns):
        return 0.0
    of_columns = len(gold.columns) / len(proposed.columns) if proposed.columns else 1.0
    precision = round(0.4 * len(gold.tables) / len(proposed.tables) + 0.6 * of_columns, 9)
    return next(reward for least, reward in _BY_PRECISION if precision >= least)
