"""Finds the aliases that can be renamed or dropped without changing what a query means.

A name is replaced everywhere or nowhere, by a name that nothing else has. That keeps every
reference bound as it was, whatever the engine's rules of scope.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from rose.sql.query import Query
from rose.sql.schema import Schema, fold

Uses = dict[str, list[exp.Identifier]]
_BUILT_IN_COLUMNS = {"rowid", "oid", "_rowid_", "true", "false"}


def plain_aliases(query: Query, schema: Schema) -> tuple[dict[int, str], set[int]]:
    """New names by token position ("" drops the alias), and the positions that define an alias."""
    if query.tree is None:
        return {}, set()
    identifiers = [node for node in query.find_all(exp.Identifier) if "start" in node.meta]
    identifiers.sort(key=_start)
    tables: Uses = defaultdict(list)
    columns: Uses = defaultdict(list)
    for node in identifiers:
        (tables if _names_table(node) else columns)[fold(node.name)].append(node)
    # Where sqlglot saw no name, the engine still might.
    seen = set(map(_start, identifiers))
    doubtful = {
        fold(token.name)
        for token, following in zip(query.tokens, [*query.tokens[1:], query.tokens[0]], strict=True)
        if token.kind in ("word", "double", "quoted") and token.start not in seen and following.text != "("
    }
    # A real table named like a fresh alias must keep that name to itself.
    fixed = {name for name, uses in tables.items() if name in doubtful or not _is_own_table(name, uses, schema)}
    names = _renamed({name: uses for name, uses in tables.items() if name not in fixed}, _fresh("t", fixed))
    names |= _column_names(query, schema, columns, doubtful, fixed)
    return names, {_start(node) for node in identifiers if _defines(node) and not _names_cte(node)}


def _column_names(query: Query, schema: Schema, columns: Uses, doubtful: set[str], fixed: set[str]) -> dict[int, str]:
    relations = [schema.relation(name) for name in fixed]
    real = _BUILT_IN_COLUMNS | {fold(c.name) for relation in relations if relation for c in relation.columns}
    all_known = all(relations) and all(table.name for table in query.find_all(exp.Table))
    double_quoted = {token.start for token in query.tokens if token.kind == "double"}
    names: dict[int, str] = {}
    renamable: Uses = {}
    for name, uses in columns.items():
        if name in doubtful or not any(map(_defines, uses)):
            continue
        bare = [use for use in uses if isinstance(use.parent, exp.Column) and not use.parent.table]
        outside_own_alias = [use for use in bare if not _within_own_alias(use)]
        if not outside_own_alias:
            names |= {_start(use): "" for use in uses if _heads_result(use)}
        uses = [use for use in uses if _start(use) not in names]
        may_be_text = any(_start(use) in double_quoted for use in bare)
        if all_known and name not in real and not may_be_text and any(map(_defines, uses)):
            renamable[name] = uses
    return names | _renamed(renamable, _fresh("c", real | doubtful | columns.keys() - renamable.keys()))


def _renamed(aliases: Uses, fresh: Iterator[str]) -> dict[int, str]:
    in_order = sorted(aliases.values(), key=lambda uses: min(_start(use) for use in uses if _defines(use)))
    return {_start(use): name for uses, name in zip(in_order, fresh, strict=False) for use in uses}


def _fresh(prefix: str, taken: set[str]) -> Iterator[str]:
    return (f"{prefix}{number}" for number in count(1) if f"{prefix}{number}" not in taken)


def _start(node: exp.Identifier) -> int:
    return int(node.meta["start"])


def _names_table(node: exp.Identifier) -> bool:
    if isinstance(node.parent, exp.Column):
        return node.arg_key != "this" or node.parent.arg_key == "field"  # as in `x IN name`
    return isinstance(node.parent, exp.Table | exp.TableAlias) and node.arg_key != "columns"


def _is_own_table(name: str, uses: list[exp.Identifier], schema: Schema) -> bool:
    """Whether the name stands only for something that the query itself defines."""
    if any(not _defines(use) and use.arg_key != "table" for use in uses):
        return any(map(_names_cte, uses)) and schema.relation(name) is None and not name.startswith("sqlite_")
    return any(map(_defines, uses))


def _defines(node: exp.Identifier) -> bool:
    return isinstance(node.parent, exp.TableAlias) or (isinstance(node.parent, exp.Alias) and node.arg_key == "alias")


def _names_cte(node: exp.Identifier) -> bool:
    return node.parent is not None and isinstance(node.parent.parent, exp.CTE)


def _within_own_alias(node: exp.Identifier) -> bool:
    alias = node.find_ancestor(exp.Alias)
    return alias is not None and fold(alias.alias) == fold(node.name) and alias.parent is node.parent_select


def _heads_result(node: exp.Identifier) -> bool:
    """Whether this alias only titles a column of the final result."""
    if not (isinstance(node.parent, exp.Alias) and node.arg_key == "alias" and node.parent.parent):
        return False
    above = node.parent.parent.parent
    while isinstance(above, exp.SetOperation):
        above = above.parent
    return above is None
