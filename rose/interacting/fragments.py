"""Cuts a gold into the pieces that a simulated user may be shown, and notices a reply that quotes one."""

import re
from collections.abc import Iterable, Iterator

from sqlglot import exp

from rose.engines import Dialect
from rose.sql.query import Query, split_statements
from rose.sql.tokens import tokenize

_CLAUSES = (exp.Group, exp.Order, exp.Limit, exp.Join, exp.ColumnDef, exp.Values)
_KEYWORDS = {
    *("select", "distinct", "from", "join", "on", "where", "group", "by", "having", "order", "asc", "desc", "limit"),
    *("union", "as", "case", "when", "then", "else", "end", "over", "partition", "filter", "and", "or", "not", "in"),
    *("is", "null", "like", "between", "insert", "into", "values", "update", "set", "delete", "create"),
}
_PIECE = re.compile(r"\w+(?:\.\d+)?|[<>!]?=|<>|[-+*/<>(]")
_QUALIFIED = re.compile(r"""\b[^\W\d]\w*["`]?\.["`]?([^\W\d]\w*)""")
_CODED = re.compile(r"_|[a-z][A-Z]")
# How many pieces in a row make a quotation. Keywords are English too, so it takes more of them.
_WITH_AN_OPERATOR, _WITH_A_KEYWORD = 3, 4


def fragments_of(gold: str, dialect: Dialect) -> list[str]:
    """Each output, condition and other clause by itself. A statement that cannot be parsed is cut into lines."""
    found: list[str] = []
    for statement in split_statements(Query(gold, dialect)):
        parts = list(_parts(tree, dialect.grammar)) if (tree := Query(statement, dialect).tree) else []
        found += parts or filter(None, map(str.strip, statement.splitlines()))
    return list(dict.fromkeys(found))


def _parts(tree: exp.Expr, grammar: str) -> Iterator[str]:
    for node in tree.dfs():
        if isinstance(node, exp.Select | exp.Update):
            lead = (
                "SET" if isinstance(node, exp.Update) else "SELECT DISTINCT" if node.args.get("distinct") else "SELECT"
            )
            yield from (f"{lead} {_alone(each, grammar)}" for each in node.expressions)
        elif isinstance(node, exp.Where | exp.Having | exp.Qualify):
            conditions = node.this.flatten() if isinstance(node.this, exp.And) else [node.this]
            yield from (f"{node.key.upper()} {_alone(each, grammar)}" for each in conditions)
        elif isinstance(node, _CLAUSES):
            yield _alone(node, grammar)


def _alone(node: exp.Expr, grammar: str) -> str:
    """A query within a fragment has fragments of its own, and would make this one the whole gold."""
    bare = node.transform(lambda inner: exp.Var(this="...") if isinstance(inner, exp.Select) else inner)
    return bare.sql(grammar, comments=False).strip()


def quotation(reply: str, secrets: Iterable[str], known: str, dialect: Dialect) -> str | None:
    """What a reply takes from any of this SQL, if anything: a stretch of it, or a name that is not plain English.

    `known` is what the user has in its own words, and may therefore repeat.
    """
    said, own = _pieces(reply), _pieces(known)
    for sql in secrets:
        spelt = {token.name for token in tokenize(sql, dialect) if token.kind in ("word", "double", "quoted")}
        names = {name.casefold() for name in spelt} - _KEYWORDS
        coded = {word.casefold() for word in (*spelt, *re.findall(r"\w+", reply)) if _CODED.search(word)}
        if taken := names & ({*said} & coded - {*own} | {name.casefold() for name in _QUALIFIED.findall(reply)}):
            return min(taken)
        for length in (_WITH_AN_OPERATOR, _WITH_A_KEYWORD):
            for run in sorted(_runs(said, length) & _runs(_pieces(sql), length) - _runs(own, length)):
                has_operator = any(not re.match(r"\w", piece) for piece in run)
                if names & {*run} and (has_operator or (length == _WITH_A_KEYWORD and _KEYWORDS & {*run})):
                    return " ".join(run)
    return None


def _pieces(text: str) -> list[str]:
    """Without the aliases, quotes and commas that a quotation may leave out."""
    return _PIECE.findall(_QUALIFIED.sub(r"\1", text).casefold())


def _runs(pieces: list[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(pieces[start : start + length]) for start in range(len(pieces) - length + 1)}
