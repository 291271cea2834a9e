"""Splits SQL exactly as SQLite does.

sqlglot's tokenizer also knows nested and template comments, so code that SQLite runs could hide
from the judge inside what sqlglot takes for a comment.
"""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\n\f\r\ufeff]+|--[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<string>[xX]?'[^']*(?:''[^']*)*')
      | (?P<double>"[^"]*(?:""[^"]*)*")
      | (?P<quoted>`[^`]*(?:``[^`]*)*`|\[[^\]\[]*\])
      | (?P<number>0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<word>[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_$\x80-\U0010ffff]*)
      | (?P<symbol>->>|->|\|\||<<|>>|<=|>=|<>|!=|==|.)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # the name of a group above
    text: str
    start: int

    @property
    def name(self) -> str:
        """The text without its quotes."""
        if self.kind in ("string", "double", "quoted"):
            quote = self.text[-1]
            return self.text[1:-1].replace(quote * 2, quote)
        return self.text


def tokenize(sql: str) -> list[Token]:
    """The tokens without white space, comments, or semicolons at either end."""
    tokens = [
        Token(match.lastgroup or "", match.group(), match.start())
        for match in _TOKEN.finditer(sql)
        if match.lastgroup != "blank"
    ]
    kept = [index for index, token in enumerate(tokens) if token.text != ";"]
    return tokens[kept[0] : kept[-1] + 1] if kept else []
