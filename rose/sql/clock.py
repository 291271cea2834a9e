"""Puts the pinned time in place of each reading of the clock, as the dialect spells it."""

import re
from collections.abc import Sequence
from datetime import date, datetime

from rose.engines import Dialect
from rose.sql.tokens import Token, tokenize

_TIMES = "(date|time|timetz|timestamp|timestamptz)"
_BUILT_IN_SCHEMAS = ("pg_catalog", "main", "system")  # any other qualifier names a user's own function


def pin_clock(sql: str, dialect: Dialect, now: datetime) -> tuple[str, bool]:
    """Returns the SQL with the time pinned, and whether it reads the clock."""
    tokens = tokenize(sql, dialect)
    words = [token.text.lower() for token in tokens]
    if words[:1] in (["create"], ["alter"]):  # a view or a default keeps its own words
        return sql, False
    known = {re.sub(r"\(.*", "", form) for form in dialect.clock}
    # A call gives its name to its column, by which the query may refer to it.
    around = zip(["", *words], words, [*words[1:], ""], strict=False)
    titles = {word for before, word, after in around if after != "(" and (before == "." or word not in dialect.clock)}
    values = {"now": now, "date": now.date(), "time": now.time()}
    values |= {"yesterday": _day(now.toordinal() - 1), "tomorrow": _day(now.toordinal() + 1)}
    parts: list[str] = []
    done, reads = 0, False
    for index, word in enumerate(words):
        if word not in known or tokens[index].start < done or (first := _first_token(words, index)) is None:
            continue
        if tokens[index].kind == "string" and not _is_moment(words, index):
            continue
        arguments, last = _arguments(sql, tokens, index)
        form = word if arguments is None else f"{word}({', '.join('_' * len(arguments))})"
        reads |= form in dialect.clock
        if template := dialect.clock.get(form):
            moment = template.format(*(pin_clock(each, dialect, now)[0] for each in arguments or ()), **values)
            if dialect.calls_title_columns and word in titles and tokens[index].kind == "word":
                moment = f'(SELECT {moment} AS "{word}")'
            parts += sql[done : tokens[first].start], " ", moment
            done = last.start + len(last.text)
    return "".join([*parts, sql[done:]]), reads


def _day(number: int) -> date:
    return date.fromordinal(min(max(number, 1), date.max.toordinal()))


def _is_moment(words: Sequence[str], index: int) -> bool:
    """Whether a text such as 'today' is cast to a time, or is compared as only a time would be."""
    before, after = " ".join(words[max(index - 1, 0) : index]), " ".join(words[index + 1 : index + 3])
    return bool(
        re.fullmatch(rf"{_TIMES}|zone|between|[<>]=?", before) or re.match(rf"(::|as) {_TIMES}$|[<>]=? ", after)
    )


def _first_token(words: Sequence[str], index: int) -> int | None:
    """Where the call starts, with its qualifiers. None if the word is an alias, a column or a user's function."""
    is_call = "(" in words[index + 1 : index + 2]
    while is_call and index > 1 and words[index - 1] == "." and words[index - 2] in _BUILT_IN_SCHEMAS:
        index -= 2
    return None if index and words[index - 1] in (".", "as") else index


def _arguments(sql: str, tokens: Sequence[Token], index: int) -> tuple[list[str] | None, Token]:
    """Returns the text of each argument, or None if no brackets follow the word, and the call's last token."""
    if [token.text for token in tokens[index + 1 : index + 2]] == ["("]:
        arguments, depth, start = [], 0, index + 2
        for place in range(index + 1, len(tokens)):
            text = tokens[place].text
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if not depth or (depth == 1 and text == ","):
                if place > start:
                    arguments.append(sql[tokens[start].start : tokens[place - 1].start + len(tokens[place - 1].text)])
                start = place + 1
            if not depth:
                return arguments, tokens[place]
    return None, tokens[index]
