"""A query in pieces to colour, with those marked that another query lacks."""

from collections import defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

from rose.engines.sqlite import SQLITE
from rose.sql.replies import final_sql
from rose.sql.tokens import Token, tokenize

_CLAUSES = {"SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "WINDOW"}
_JOINING = {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "OUTER"}
_OTHERS = """ALL AND AS ASC BETWEEN BY CASE CAST COLLATE DELETE DESC DISTINCT ELSE END EXISTS FILTER GLOB IN INSERT INTO
    IS LIKE NOT NULL NULLS OFFSET ON OR OVER PARTITION RECURSIVE RETURNING SET THEN UPDATE USING VALUES WHEN WITH"""
_KEYWORDS = _CLAUSES | _JOINING | {"FIRST", "LAST", *_OTHERS.split()}
_MOST_TOKENS = 1000  # matching is quadratic at best, and a prediction may be 100 kB long


class Piece(NamedTuple):
    kind: str  # keyword, function, string, number, comment, or nothing
    text: str


class Stretch(NamedTuple):
    differs: bool
    pieces: list[Piece]


class _Word(NamedTuple):
    place: int
    name: str
    tables: set[str]  # those that its qualifier may stand for


def highlighted(sql: str, other: object = None) -> list[Stretch]:
    """Only white space is changed: a query written on one line gets a line for each clause."""
    tokens = _final_tokens(sql)
    if len(tokens) > _MOST_TOKENS:
        return [Stretch(False, [Piece("", sql)])]
    differing = _differing(tokens, _final_tokens(other)) if isinstance(other, str) else set()
    stretches = [Stretch(False, [])]
    on_one_line, end, depth = "\n" not in sql.strip(), 0, 0

    def add(kind: str, text: str, differs: bool) -> None:
        if stretches[-1].differs != differs:
            stretches.append(Stretch(differs, []))
        stretches[-1].pieces.append(Piece(kind, text))

    for index, token in enumerate(tokens):
        gap = sql[end : token.start]
        if on_one_line and gap.isspace() and index and _starts_clause(token, tokens[index - 1]):
            gap = "\n" + "  " * min(depth, 6)
        if gap:
            add("comment" if gap.strip() else "", gap, {index - 1, index} <= differing and "\n" not in gap)
        add(_kind(token, tokens[index + 1 : index + 2]), token.text, index in differing)
        depth = max(0, depth + (token.text == "(") - (token.text == ")"))
        end = token.start + len(token.text)
    add("comment", sql[end:].rstrip(), False)
    return stretches


def _final_tokens(text: str) -> list[Token]:
    query = final_sql(text, SQLITE).sql or ""
    if (start := text.rfind(query)) < 0:  # JSON spells it with escapes
        return []
    return [token._replace(start=token.start + start) for token in tokenize(query)]


def _starts_clause(token: Token, before: Token) -> bool:
    word = token.text.upper()
    return word in _CLAUSES or (word in _JOINING and before.text.upper() not in _JOINING)


def _kind(token: Token, following: list[Token]) -> str:
    if token.kind != "word":
        return token.kind if token.kind in ("string", "number") else ""
    if token.text.upper() in _KEYWORDS:
        return "keyword"
    return "function" if following and following[0].text == "(" else ""


def _differing(tokens: list[Token], others: list[Token]) -> set[int]:
    if len(others) > _MOST_TOKENS:
        return set()
    ours, theirs = _telling(tokens), _telling(others)
    matcher = SequenceMatcher(None, [w.name for w in ours], [w.name for w in theirs], autojunk=len(ours) > 300)
    differing: set[int] = set()
    for tag, start, end, their_start, their_end in matcher.get_opcodes():
        if tag == "equal":
            for word, twin in zip(ours[start:end], theirs[their_start:their_end], strict=True):
                if word.tables and twin.tables and word.tables.isdisjoint(twin.tables):
                    differing.update(range(word.place - 2, word.place + 1))
        elif start < end:
            differing.update(range(ours[start].place, ours[end - 1].place + 1))
    return differing


def _telling(tokens: list[Token]) -> list[_Word]:
    """Letter case, quoting and table aliases are left out, or they would drown the real differences."""
    names = [token.text if token.kind in ("string", "double") else token.name.upper() for token in tokens]
    dots = [index for index, token in enumerate(tokens) if token.text == "." and index]
    for dot in dots:  # double quotes may hold a string, but not after a dot
        names[dot + 1 : dot + 2] = [token.name.upper() for token in tokens[dot + 1 : dot + 2]]
    qualifiers, skipped = {names[index - 1] for index in dots}, {place for dot in dots for place in (dot - 1, dot)}
    tables: dict[str, set[str]] = defaultdict(set)  # subqueries may give one alias to several
    for index, name in enumerate(names[1:], 1):
        named = index - 1 - (names[index - 1] == "AS")
        follows_table = tokens[named].kind != "symbol" and names[named] not in _KEYWORDS
        if name in ("AS", "INNER", "OUTER"):
            skipped.add(index)
        elif name in qualifiers and (follows_table or names[named] == ")") and names[index + 1 : index + 2] != ["."]:
            skipped.add(index)
            tables[name].update([tokens[named].name.upper()] if follows_table else [])
    owners = {dot + 1: tables.get(names[dot - 1], {tokens[dot - 1].name.upper()}) for dot in dots}
    for left in owners:  # a.id = b.id is no different from b.id = a.id
        if left + 4 in owners and names[left + 1] == "=":
            owners[left] = owners[left + 4] = owners[left] | owners[left + 4]
    return [_Word(index, name, owners.get(index, set())) for index, name in enumerate(names) if index not in skipped]
