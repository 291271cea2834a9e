"""Splits SQL exactly as its engine does.

sqlglot's tokenizer also knows nested and template comments, so code that the engine runs could hide
from the judge inside what sqlglot takes for a comment.
"""

import re
from functools import cache
from typing import NamedTuple

_SHARED = {
    "double": r'"[^"]*(?:""[^"]*)*"',
    "number": r"0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "word": r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_$\x80-\U0010ffff]*",
}
_PLAIN_STRING, _BACKTICKS = r"'[^']*(?:''[^']*)*'", r"`[^`]*(?:``[^`]*)*`"
_ESCAPED_STRING = r"'(?:[^'\\]|\\.|'')*+'"
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"
_POSTGRES = {
    "blank": r"[ \t\n\f\r]+|--[^\n\r]*",
    "nested": r"/\*",
    "string": rf"[eE]{_ESCAPED_STRING}|(?:[xXbBnN]|[uU]&)?{_PLAIN_STRING}|{_DOLLAR_STRING}",
    **_SHARED,
    "symbol": r"::|:=|(?:[+*<>=~!@#%^&|?]|-(?!-)|/(?!\*))+|.",
}
_DIALECTS = {
    "sqlite": {
        "blank": r"[ \t\n\f\r\ufeff]+|--[^\n]*|/\*.*?(?:\*/|\Z)",
        "string": f"[xX]?{_PLAIN_STRING}",
        "quoted": rf"{_BACKTICKS}|\[[^\]\[]*\]",
        **_SHARED,
        "symbol": r"->>|->|\|\||<<|>>|<=|>=|<>|!=|==|.",
    },
    "mysql": {
        # The server runs what is inside /*! */, so that is no comment.
        "blank": r"[ \t\n\f\r]+|(?:#|--(?=[\x00-\x20]|\Z))[^\n]*|/\*(?!M?!).*?(?:\*/|\Z)",
        "string": f"[xXbBnN]?{_ESCAPED_STRING}",
        "quoted": _BACKTICKS,
        **_SHARED,
        "double": _ESCAPED_STRING.replace("'", '"'),
        "symbol": r"/\*M?!|\*/|@@?\w*|->>|->|<=>|:=|&&|\|\||<<|>>|<=|>=|<>|!=|.",
    },
    "postgres": _POSTGRES,
    "duckdb": _POSTGRES,
}


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{text})" for kind, text in _DIALECTS[dialect].items()), re.DOTALL)


class Token(NamedTuple):
    kind: str  # a key of the patterns above
    text: str
    start: int

    @property
    def name(self) -> str:
        """The text without its quotes."""
        if self.kind in ("string", "double", "quoted"):
            quote = self.text[-1]
            return self.text[1:-1].replace(quote * 2, quote)
        return self.text


def tokenize(sql: str, dialect: str = "sqlite") -> list[Token]:
    """The tokens without white space, comments, or semicolons at either end."""
    tokens, start = [], 0
    while start < len(sql):
        for match in _pattern(dialect).finditer(sql, start):
            start = match.end()
            if match.lastgroup == "nested":
                start = _end_of_nested_comment(sql, match.start())
                break
            if match.lastgroup != "blank":
                tokens.append(Token(match.lastgroup or "", match.group(), match.start()))
    kept = [index for index, token in enumerate(tokens) if token.text != ";"]
    return tokens[kept[0] : kept[-1] + 1] if kept else []


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
