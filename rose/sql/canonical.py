"""The one spelling of a query that judges see, so that equivalent spellings share a verdict.

It is built token by token. Generating it from sqlglot's tree would merge queries that differ:
CAST(x AS NUMERIC) and CAST(x AS REAL) come out the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from rose.engines import Dialect
from rose.sql.query import Query
from rose.sql.schema import Schema, fold
from rose.sql.tokens import Token

_SYNONYMS = {"<>": "!=", "==": "="}
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Words that mean something else once their quotes are gone.
_RESERVED = frozenset(
    """add all alter and as asc autoincrement between by case cast check collate commit constraint create cross
    current_date current_time current_timestamp default deferrable delete desc distinct drop else end escape
    except exists false filter foreign from full glob group having in index inner insert intersect into is isnull
    join left like limit match natural not nothing notnull null offset on or order outer over primary raise
    recursive references regexp returning right select set table then to transaction true union unique update
    using values when where window with""".split()  # noqa: SIM905
)
_CALLED = {"cast", "left", "right", "like", "glob"}
Uses = dict[str, list[exp.Identifier]]
_BUILT_IN_COLUMNS = {"rowid", "oid", "_rowid_", "true", "false"}


def quote(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and fold(name) not in _RESERVED:
        return name
    return "`" + name.replace("`", "``") + "`"


def canonical(query: Query, schema: Schema) -> str:
    """One line, with no comments, one letter case and numbered aliases."""
    if query.dialect.identifier_case != "ignored" or query.dialect.aliases_are_data:
        return _joined([_cautious_spelling(token, query.dialect) for token in query.tokens])
    names, definitions = _plain_aliases(query, schema)
    words: list[str] = []
    following = [fold(token.text) for token in query.tokens[1:]] + [""]
    for token, after in zip(query.tokens, following, strict=True):
        if token.start in definitions:
            if words[-1] != "AS":
                words.append("AS")
            if names.get(token.start) == "":
                words.pop()
                continue
        word = names.get(token.start) or _spelling(token, after, schema)
        if not (word in ("INNER", "OUTER") and after == "join" and words[-1] != "."):
            words.append(word)
    return _joined(words)


def _spelling(token: Token, after: str, schema: Schema) -> str:
    if token.kind not in ("word", "quoted"):
        return _SYNONYMS.get(token.text, token.text)
    name = fold(token.name)
    if token.kind == "quoted":
        return quote(schema.spellings.get(name, name))
    if after != "(" and name not in _RESERVED and name in schema.spellings:
        return schema.spellings[name]
    return name.upper() if name.isascii() else name


def _cautious_spelling(token: Token, dialect: Dialect) -> str:
    """Changes only letter case, for engines on which another alias or other quotes could change the result."""
    if token.kind != "word":
        return token.text
    name = fold(token.text)
    return name.upper() if name in _RESERVED else token.text if dialect.identifier_case == "kept" else name


def _joined(words: list[str]) -> str:
    parts, before = [], "("
    for word in words:
        name = fold(before)
        call = word == "(" and name.isidentifier() and (name not in _RESERVED or name in _CALLED)
        tight = call or before in ("(", ".") or word in (")", ",", ".")
        parts.append(word if tight else f" {word}")
        before = word
    return "".join(parts)


def _plain_aliases(query: Query, schema: Schema) -> tuple[dict[int, str], set[int]]:
    """Returns new names by token position ("" drops the alias), and the positions that define an alias.

    A name is replaced everywhere or nowhere, by an unused one, so references stay bound under any rules of scope.
    """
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
