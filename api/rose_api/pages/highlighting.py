"""A query in pieces to colour, with those marked that another query lacks."""

from difflib import SequenceMatcher
from typing import NamedTuple

from rose.sql.fences import unfence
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


def highlighted(sql: str, other: object = None) -> list[Stretch]:
    """Only white space is changed: a query written on one line gets a line for each clause."""
    tokens = tokenize(sql) if unfence(sql) is None else _fenced_tokens(sql)
    if len(tokens) > _MOST_TOKENS:
        return [Stretch(False, [Piece("", sql)])]
    differing = _differing(tokens, tokenize(unfence(other) or other)) if isinstance(other, str) else set()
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


def _fenced_tokens(text: str) -> list[Token]:
    query = unfence(text) or ""
    start = text.find(query, text.find("```"))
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
    places = list(ours)
    matcher = SequenceMatcher(None, list(ours.values()), list(theirs.values()), autojunk=len(places) > 300)
    spans = ((start, end) for tag, start, end, *_ in matcher.get_opcodes() if tag != "equal" and start < end)
    return {index for start, end in spans for index in range(places[start], places[end - 1] + 1)}


def _telling(tokens: list[Token]) -> dict[int, str]:
    """By position. Letter case, quoting and table aliases are left out, or they would drown the real differences."""
    names = [token.text if token.kind in ("string", "double") else token.name.upper() for token in tokens]
    dots = [index for index, token in enumerate(tokens) if token.text == "." and index]
    for dot in dots:  # double quotes may hold a string, but not after a dot
        names[dot + 1 : dot + 2] = [token.name.upper() for token in tokens[dot + 1 : dot + 2]]
    qualifiers, skipped = {names[index - 1] for index in dots}, {place for dot in dots for place in (dot - 1, dot)}
    for index, name in enumerate(names[1:], 1):
        follows_table = tokens[index - 1].kind != "symbol" and names[index - 1] not in _KEYWORDS
        if name in ("AS", "INNER", "OUTER") or (name in qualifiers and (follows_table or names[index - 1] == "AS")):
            skipped.add(index)
    return {index: name for index, name in enumerate(names) if index not in skipped}
