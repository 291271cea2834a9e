"""Reads a schema from the statements that would create it, as in a dump."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp

from rose.engines import Dialect
from rose.engines.driver import TablePath
from rose.errors import InputError
from rose.formats.records import CSV_SUFFIXES, letters, read_objects, suffix_of
from rose.formats.text import read_text, without_gzip
from rose.phrases import shorten
from rose.sql.query import Query, as_stored
from rose.sql.schema import Column, Relation, fold
from rose.sql.tokens import scan

EVERY_DATABASE = "*"
_USUAL_SCHEMAS = ("public", "main", "dbo")  # a query need not name them
# What a dump holds that is not SQL: the rows after COPY, psql's commands and SQL Server's GO.
_NOT_SQL = re.compile(
    r"^COPY [^\n]* FROM stdin;$.*?(?:^\\\.$|\Z)|^\\[^\n]*|^GO[ \t]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE
)
_DEFINITION = re.compile(
    r"create (?:(?!as |on |function |procedure |trigger |index )\S+ ){0,20}?(?:table|view) "
    r"|comment on (?:table|column|view|materialized view) |alter table .* add |use "
)


def read_schemas(path: Path, dialect: Dialect) -> dict[str, str]:
    """By database, the statements that define its tables. A single file serves every database."""
    if not path.is_dir():
        return schemas_from({EVERY_DATABASE: _script(path, dialect)}, dialect, path)
    scripts: dict[str, str] = {}
    for file in sorted(path.glob("[!.]*")):
        if suffix_of(file) == ".sql":
            scripts[without_gzip(file).stem] = read_text(file)
        # Spider 2.0 keeps <db>/DDL.csv, or <db>/<schema>/DDL.csv.
        elif file.is_dir() and (tables := [*file.glob("DDL.csv"), *sorted(file.glob("*/DDL.csv"))]):
            uses = ("" if each.parent == file else f"USE {_quoted(each.parent.name, dialect)};\n" for each in tables)
            scripts[file.name] = "".join(use + _script(each, dialect) for use, each in zip(uses, tables, strict=True))
    if not scripts:
        raise InputError("holds no schema file", source=path, mend="Name each database's file DB_ID.sql.")
    return schemas_from(scripts, dialect, path)


def _quoted(name: str, dialect: Dialect) -> str:
    return exp.to_identifier(name).sql(dialect.grammar)


def _script(path: Path, dialect: Dialect) -> str:
    if suffix_of(path) not in CSV_SUFFIXES:
        return read_text(path)
    rows = [{letters(key): value for key, value in record.fields.items()} for record in read_objects(path)]
    statements = [str(row.get("ddl", "")) for row in rows]
    for row in rows:
        if row.get("tablename") and row.get("description"):
            comment = exp.Literal.string(row["description"]).sql(dialect.grammar)
            statements.append(f"COMMENT ON TABLE {_quoted(row['tablename'], dialect)} IS {comment}")
    return "".join(f"{statement}\n;\n" for statement in statements)


def schemas_from(scripts: Mapping[str, str], dialect: Dialect, source: object = "schema") -> dict[str, str]:
    """The scripts with nothing but their definitions, so that a dump's rows are neither sent nor stored."""
    schemas = {name: "".join(f"{text}\n;\n" for text in _definitions(sql, dialect)) for name, sql in scripts.items()}
    if not any(re.search(r"(?im)^create\b", text) for text in schemas.values()):
        mend = "Give statements such as pg_dump --schema-only writes, each ending in a semicolon, and check --dialect."
        raise InputError("there is no CREATE TABLE or CREATE VIEW here", source=source, mend=mend)
    return schemas


def _definitions(script: str, dialect: Dialect) -> Iterator[str]:
    script = _NOT_SQL.sub(";", script).replace("\xa0", " ")  # as SQL that was copied from a page has
    for is_end, group in groupby(scan(script, dialect), lambda token: token.text == ";"):
        tokens = list(group)
        if not is_end and _DEFINITION.match("".join(f"{fold(token.text)} " for token in tokens[:30])):
            yield script[tokens[0].start : tokens[-1].start + len(tokens[-1].text)]


def relations_in(script: str, dialect: Dialect) -> tuple[list[Relation], list[str]]:
    """The tables and views that a script defines, and the start of each statement that could not be read."""
    catalog, unread = _Catalog(dialect), []
    for statement in _definitions(script, dialect):
        if tree := _parsed(statement, dialect):
            catalog.apply(tree)
        elif statement[:6].lower() == "create":
            unread.append(shorten(" ".join(statement.split()), 60))
    return catalog.relations(), unread


def _parsed(statement: str, dialect: Dialect) -> exp.Expr | None:
    """Vendors put options of their own after a table's columns, so a second try ends there."""
    depth, end = 0, len(statement)
    for token in Query(statement, dialect).tokens:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == ")" and not depth:
            end = token.start + 1
            break
    for text in dict.fromkeys((statement, statement[:end])):
        try:
            tree = sqlglot.parse_one(text, read=dialect.grammar)
        except (sqlglot.errors.SqlglotError, RecursionError, ValueError, IndexError):
            continue
        if not isinstance(tree, exp.Command) and (text == statement or not tree.expression):
            return tree
    return None


class _Catalog:
    """The tables as they stand after each statement."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._tables: dict[TablePath, Relation] = {}  # by folded path
        self._home: TablePath = ()

    def apply(self, tree: exp.Expr) -> None:
        if isinstance(tree, exp.Use):
            self._home = self._names(tree.this.parts)
        elif isinstance(tree, exp.Create):
            self._create(tree)
        elif isinstance(tree, exp.Alter):
            self._add(self._path(tree.this.parts), list(tree.find_all(exp.ColumnDef)), tree)
        elif isinstance(tree, exp.Comment) and tree.expression and isinstance(tree.this, exp.Column | exp.Table):
            *table, last = parts = tree.this.parts
            if isinstance(tree.this, exp.Column):
                self._change(self._path(table), last.name, description=tree.expression.name)
            elif relation := self._tables.get(key := _folded(self._path(parts))):
                self._tables[key] = replace(relation, description=tree.expression.name)

    def relations(self) -> list[Relation]:
        """A foreign key that names no column means the other table's primary key."""

        def resolved(column: Column) -> Column:
            if not column.references or column.references[1]:
                return column
            target = self._tables.get(_folded(column.references[0].split(".")))
            keys = [each.name for each in target.columns if each.primary] if target else []
            return replace(column, references=(column.references[0], keys[0]) if len(keys) == 1 else None)

        return [replace(each, columns=tuple(map(resolved, each.columns))) for each in self._tables.values()]

    def _create(self, tree: exp.Create) -> None:
        listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
        path = self._path((tree.this.this if isinstance(tree.this, exp.Schema) else tree.this).parts)
        query = tree.expression if isinstance(tree.expression, exp.Query) else None
        shown = [each.args.get("alias") or each.this for each in query.selects] if query else []
        columns = [each for each in listed or shown if isinstance(each, exp.ColumnDef | exp.Identifier)]
        definition = query.sql(self._dialect.grammar) if query and tree.kind == "VIEW" else ""
        description = _comment(tree.args.get("properties"))
        self._tables[_folded(path)] = Relation(".".join(path), (), description, definition, path * (len(path) > 1))
        self._add(path, columns, tree.this)

    def _add(self, path: TablePath, columns: Sequence[exp.Expr], holder: exp.Expr) -> None:
        """Adds the columns, and the keys that `holder` declares."""
        if relation := self._tables.get(_folded(path)):
            self._tables[_folded(path)] = replace(relation, columns=(*relation.columns, *map(self._column, columns)))
        for key in holder.find_all(exp.PrimaryKey, exp.PrimaryKeyColumnConstraint, exp.Reference):
            owner = key.find_ancestor(exp.ColumnDef)
            own = (
                [owner] if owner else (key.parent if isinstance(key, exp.Reference) and key.parent else key).expressions
            )
            names = [name.name for each in own if (name := each.find(exp.Identifier))]
            if not isinstance(key, exp.Reference):
                for name in names:
                    self._change(path, name, primary=True)
            elif target := key.find(exp.Table):
                theirs = [*self._names(key.this.expressions), *[""] * len(names)]
                for name, other in zip(names, theirs, strict=False):
                    self._change(path, name, references=(".".join(self._path(target.parts)), other))

    def _column(self, node: exp.Expr) -> Column:
        kind = node.args.get("kind")
        remarks = " ".join(text for each in node.walk() for text in each.comments or ())
        return Column(
            self._names([node.this if isinstance(node, exp.ColumnDef) else node])[0],
            kind.sql(self._dialect.grammar, comments=False) if kind else "",
            description=_comment(node) or " ".join(remarks.split()),
        )

    def _change(self, path: TablePath, name: str, **changes: Any) -> None:
        if (relation := self._tables.get(_folded(path))) and (old := relation.column(name)):
            columns = tuple(replace(each, **changes) if each is old else each for each in relation.columns)
            self._tables[_folded(path)] = replace(relation, columns=columns)

    def _names(self, parts: Sequence[exp.Expr]) -> TablePath:
        return tuple(as_stored(part.name, bool(part.args.get("quoted")), self._dialect) for part in parts)

    def _path(self, parts: Sequence[exp.Expr]) -> TablePath:
        path = self._names(parts)
        path = (*self._home, *path) if len(path) == 1 else path
        return path[-1:] if len(path) == 2 and fold(path[0]) in _USUAL_SCHEMAS else path


def _folded(path: Sequence[str]) -> TablePath:
    return tuple(map(fold, path))


def _comment(node: exp.Expr | None) -> str:
    """What COMMENT says, or BigQuery's OPTIONS(description = ...)."""
    for each in node.find_all(exp.CommentColumnConstraint, exp.Property) if node else ():
        if isinstance(each, exp.CommentColumnConstraint | exp.SchemaCommentProperty):
            return each.name
        if fold(each.name) == "description":
            return each.text("value")
    return ""
