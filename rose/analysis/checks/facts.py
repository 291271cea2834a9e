"""What a check is given, and what it finds."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from rose.analysis.comparison import same_rows
from rose.analysis.question import stems
from rose.cases import Row, Table
from rose.sql.canonical import quote
from rose.sql.query import Node, Query, as_stored, common_table, spelt
from rose.sql.schema import Column, Relation, Schema, fold

_ROW_NUMBER = "rose_row_number"


@dataclass(frozen=True, slots=True)
class Fact:
    """A fact about one query on its data. The text names no alias, so it holds for every spelling."""

    kind: str
    text: str
    changes_answer: bool
    proof_sql: str = ""
    proof_rows: tuple[Row, ...] = ()
    repaired_sql: str | None = None
    repaired: Table | None = None

    @property
    def worth_telling(self) -> bool:
        """Text that the data does not bear out is telling even where no repair is known."""
        return self.changes_answer or self.kind in ("absent-literal", "quoted-text")


@dataclass(frozen=True, slots=True)
class ColumnSource:
    """The stored column behind a column reference."""

    relation: Relation
    column: Column
    alias: str

    @property
    def is_key(self) -> bool:
        return self.column.primary or self.column.references is not None or "id" in stems(self.column.name)

    def __str__(self) -> str:
        return ".".join((*self.relation.parts, self.column.name))


@dataclass(frozen=True)
class Subject:
    """A query that ran, and the means to ask its database more."""

    query: Query
    tree: exp.Expr
    result: Table
    schema: Schema
    probe: Callable[[str], Table | None]
    unprobed: str = ""  # why every probe gives None, if that is so

    def sql(self, tree: exp.Expr) -> str:
        sql = tree.sql(self.query.dialect.grammar)
        return self._numbered(tree.copy()).sql(self.query.dialect.grammar) if _ROW_NUMBER in sql else sql

    def _numbered(self, tree: exp.Expr) -> exp.Expr:
        """Gives a column of row numbers to each table from which `row_key` takes one."""
        aliases = {fold(column.table) for column in tree.find_all(exp.Column) if column.name == _ROW_NUMBER}
        for table in list(tree.find_all(exp.Table)):
            if fold(table.alias_or_name) in aliases and (relation := self.stored(table)):
                alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
                order = exp.Order(expressions=[exp.column(self.identifier(relation.columns[0].name))])
                number = exp.Window(this=exp.RowNumber(), order=order, over="OVER").as_(_ROW_NUMBER)
                rows = exp.select(exp.Star(), number)
                table.replace(exp.Subquery(this=rows, alias=alias))
                table.set("alias", None)
                rows.from_(table, copy=False)
        for column in tree.find_all(exp.Column):
            for qualifier in ("db", "catalog") if fold(column.table) in aliases else ():
                column.set(qualifier, None)
        return tree

    def about(self, source: ColumnSource, template: str, **parts: exp.Expr) -> str:
        """A probe of one table, in the dialect's spelling. The template may hold {table}, {column} and its parts."""
        table, column = self.names_of(source)
        others = {name: self.sql(part) for name, part in parts.items()}
        return spelt(template, self.query.dialect, table=table, column=column, **others)

    def standalone(self, select: exp.Query) -> exp.Query:
        """A copy of part of the query that runs alone, unless it is correlated."""
        copy = select.copy()
        common = self.tree.args.get("with_")
        if common and not copy.args.get("with_"):
            copy.set("with_", common.copy())
        return copy

    def stored(self, table: exp.Expr) -> Relation | None:
        """The database's own table or view that an item of FROM names."""
        return next(iter(self.schema.find(self.query.paths([table]))), None)

    def source(self, node: exp.Expr) -> ColumnSource | None:
        node = node.unnest()
        if not isinstance(node, exp.Column):
            return None
        select = node.parent_select
        alias = fold(node.table)
        while select is not None:
            for table in sources_of(select):
                if alias and alias != fold(table.alias_or_name):
                    continue
                relation = self.stored(table)
                if relation and (column := relation.column(node.name)):
                    return ColumnSource(relation, column, table.alias_or_name)
            select = select.parent_select
        return None

    def identifier(self, name: str) -> exp.Identifier:
        """A name from the schema. Bare, it could be a keyword of the engine's own, such as USER."""
        return exp.to_identifier(name, quoted=self.query.dialect.identifier_case != "ignored" or quote(name) != name)

    def table(self, relation: Relation) -> exp.Table:
        """A relation that the query reads, spelt as it is there, without its alias."""
        table = self._mention(relation)
        bare = exp.Table(**{key: deepcopy(table.args[key]) for key in ("this", "db", "catalog") if table.args.get(key)})
        bare.meta.update(table.meta)  # which says whether one pair of quotes holds all its parts
        return bare

    def _mention(self, relation: Relation) -> exp.Table:
        return next(table for table in self.query.find_all(exp.Table) if self.stored(table) is relation)

    def column(self, alias: str, name: str) -> exp.Column:
        """A stored column of the table that the query knows by this alias."""
        table = next(table for table in self.query.find_all(exp.Table) if table.alias_or_name == alias)
        # After a dot, no keyword needs quotes.
        plain = name == fold(name) == quote(name) == as_stored(name, False, self.query.dialect)
        return exp.column(
            name if plain else self.identifier(name), (table.args["alias"] if table.alias else table).this.copy()
        )

    def names_of(self, source: ColumnSource) -> tuple[str, str]:
        """The table and the column as SQL, for a probe of that table alone."""
        table, grammar = self._mention(source.relation), self.query.dialect.grammar
        column = self.identifier(source.column.name)
        name = self.sql(self.table(source.relation)) if table.db else _spelt(table.name, table.this.quoted, grammar)
        return name, _spelt(column.name, column.quoted, grammar)

    def row_key(self, alias: str, relation: Relation) -> exp.Expr:
        """One value that tells a table's rows apart: its primary key, the engine's own mark of a row, or a number."""
        dialect = self.query.dialect
        own = () if relation.definition else dialect.row_id
        names = [column.name for column in relation.columns if column.primary] or own
        if not names or (len(names) > 1 and not dialect.row_function):
            return exp.column(_ROW_NUMBER, self.column(alias, _ROW_NUMBER).args["table"])
        parts = [self.column(alias, name) for name in names]
        return parts[0] if len(parts) == 1 else exp.Anonymous(this=dialect.row_function, expressions=parts)

    def text_of(self, node: exp.Expr) -> str | None:
        """The value of a string literal, or of a double-quoted name that the engine reads as one."""
        if isinstance(node, exp.Literal):
            return node.name if node.is_string else None
        if not isinstance(node, exp.Column) or node.table or not self.query.dialect.double_quoted_text:
            return None
        start = node.this.meta.get("start")
        if start is None or self.query.text[start] != '"' or self.source(node) or self.may_be_unlisted(node):
            return None
        defined = {fold(alias.alias) for alias in self.query.find_all(exp.Alias)}
        derived = self.tree.find(exp.CTE) or any(
            not isinstance(table, exp.Table)
            for select in self.query.find_all(exp.Select)
            for table in sources_of(select)
        )
        name = fold(node.name)
        return None if name in defined or (derived and name in self.schema.spellings) else node.name

    def may_be_unlisted(self, column: exp.Column) -> bool:
        """Whether the name may be of a column that the schema does not list, such as one of a table function."""
        listed = (name for alias in self.query.find_all(exp.TableAlias) for name in alias.columns)
        if fold(column.name) in (*self.query.dialect.row_id, *(fold(name.name) for name in listed)):
            return True
        test = column.parent
        if isinstance(test, exp.Predicate) and any(map(self.source, test.iter_expressions())):
            return False
        tables = self.query.find_all(exp.Table, exp.Values)
        return not all(self.stored(table) or common_table(table) for table in tables)

    def position(self, key: exp.Expr) -> int | None:
        """The index of the column that a sort key gives by its number."""
        while isinstance(key, exp.Paren | exp.Collate):
            key = key.this
        return int(key.name) - 1 if isinstance(key, exp.Literal) and key.is_int else None

    def repair(self, kind: str, text: str, node: Node, edit: Callable[[Node], object]) -> Fact | None:
        """Runs the query with one part repaired, and reports whether the answer changes."""
        position = next(index for index, other in enumerate(self.tree.walk()) if other is node)
        tree = self.tree.copy()
        twin = list(tree.walk())[position]
        assert isinstance(twin, type(node))
        edit(twin)
        return self.rewrite(kind, text, tree)

    def rewrite(self, kind: str, text: str, tree: exp.Expr) -> Fact | None:
        """Runs a repaired version of the whole query, and reports whether the answer changes."""
        sql = self.sql(tree)
        repaired = self.probe(sql)
        if repaired is None:
            return None
        return Fact(kind, text, self.differs(repaired), sql, tuple(repaired.rows[:5]), sql, repaired)

    def differs(self, other: Table) -> bool:
        return other.rows != self.result.rows and same_rows(other, self.result) is None


@lru_cache(maxsize=4096)
def _spelt(name: str, quoted: bool, grammar: str) -> str:
    return exp.Identifier(this=name, quoted=quoted).sql(grammar)


# A check yields None for a suspect that it has cleared, so that the number of probes can be bounded.
Check = Callable[[Subject], Iterator[Fact | None]]


class CannotCheck(Exception):
    """A check cannot go on, as when the engine lacks something that it needs. The message says why."""


def sources_of(select: exp.Expr) -> list[exp.Expr]:
    """The tables and subqueries that a SELECT reads, in order."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause.this for clause in clauses if clause]


def row_limit(query: exp.Expr) -> int | None:
    """The fixed number of rows that LIMIT or FETCH FIRST keeps. A percentage, WITH TIES or BY fixes none."""
    limit = query.args.get("limit")
    options = limit and limit.args.get("limit_options")
    if not limit or limit.expressions or (options and (options.args.get("percent") or options.args.get("with_ties"))):
        return None
    count = limit.args.get("count") or exp.Literal.number(1) if isinstance(limit, exp.Fetch) else limit.expression
    return int(count.to_py()) if count and count.is_int else None


def group_keys(select: exp.Select) -> list[exp.Expr]:
    """The expressions by which a SELECT groups at its finest, however GROUP BY spells them."""
    group = select.args.get("group")
    if group and group.args.get("all"):
        return [item.unalias() for item in select.expressions if not item.find(exp.AggFunc, exp.Window)]

    def flattened(key: exp.Expr) -> list[exp.Expr]:
        if isinstance(key, exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
            return [leaf for part in key.iter_expressions() for leaf in flattened(part)]
        return [projected(select, key)]

    return flattened(group) if group else []


def projected(select: exp.Select, key: exp.Expr) -> exp.Expr:
    """The expression that a position or an alias in ORDER BY or GROUP BY stands for."""
    if key.is_int and 0 < int(key.name or 0) <= len(select.expressions):
        return select.expressions[int(key.name) - 1].unalias()  # type: ignore[no-any-return]
    if isinstance(key, exp.Column) and not key.table:
        for projection in select.expressions:
            if isinstance(projection, exp.Alias) and fold(projection.alias) == fold(key.name):
                return projection.unalias()
    return key
