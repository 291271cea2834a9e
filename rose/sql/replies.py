"""Finds the final SQL in a model's reply. The rule is set out in docs/formats.md.

A reply is read once, from left to right. SQL is stepped over token by token, so that the fences and tags in its
literals and comments mean nothing. Whether a query would run is never asked: a broken final query beats a sound draft.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from sqlglot import exp

from rose.engines import Dialect, dialects
from rose.sql.query import Query, statement_starts
from rose.sql.tokens import Token, scan

RULE = "reply-1"  # in the keys of stored results; a change to this module's answers needs a new name

_ASIDES = "think|thinking|thought|reasoning|reflection|scratchpad|analysis|tool_call|tool_response|observation"
_ANSWERS = "answer|final_answer|final_sql|solution"
_FIELDS = ("finalsql", "finalquery", "revisedsql", "sql", "sqlquery", "query", "finalanswer", "answer")
# Reasoning that some model families mark with tokens of their own, and what ends it.
_TOKEN_ASIDES = {
    "[think]": "[/think]",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis": "<|channel|>final",
}
_MARKS = rf"""
    (?P<aside><(?:{_ASIDES})> | \A\s*\[think\] | <\|begin_of_thought\|> | <\|channel\|>analysis)
  | (?P<aside_end></(?:{_ASIDES})> | \[/think\] | <\|end_of_thought\|> | <\|channel\|>final)
  | (?P<answer><(?:{_ANSWERS})>) | (?P<answer_end></(?:{_ANSWERS})>)
  | (?P<tag></?(?:sql|query|code|output|response|explanation|s)> | \A\[sql\] | \[/sql\]
      | <[|\uff5c][^\s<>]{{1,40}}[|\uff5c]>)
  | (?P<fence>`{{3,}}+ | ^~{{3,}}+ | '{{3}}(?=sql))
"""
_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_MARK = re.compile(_MARKS, _FLAGS)
_EVENT = re.compile(
    rf"""{_MARKS} | `(?P<inline>[^`\n]++)`(?!`) | (?P<gap>\n | [:\uff1a](?:\*\*)?)
    | (?P<midline>(?-i:(?<=[a-z,])[ ](?=SELECT\s|WITH\s)))""",
    _FLAGS,
)
_BLANK = re.compile(r"[\s\ufeff]*")
_LABEL = re.compile(r"[ \t]*(?:(\w*sql\w*|text)\b|([\w+#-]+)(?=[ \t]*\r?\n))", re.IGNORECASE)
_NEUTRAL_LABELS = ("", "text", "txt", "plaintext", "markdown", "json", "xml")
_BACKTICKS = re.compile(r"`{3,}")
_FENCE_LINE = re.compile(r"\n[ \t]*(`{3,})[ \t]*\r?\n")
# Three apostrophes also occur within SQL, where a string ends with a quote.
_APOSTROPHES_END = re.compile(r"^[ \t]*'''[ \t]*\r?$|'''(?=\s*(?:</\w+>|\Z))", re.MULTILINE)
_LAST_ANSWER = re.compile(rf"</(?:{_ANSWERS})>\s*(?:<\|\w+\|>\s*)?\Z", re.IGNORECASE)
_JSON = re.compile(r'\{\s*"')

# What tells a line of prose from a line of SQL. Literals, quoted names and comments are blanked out first.
_NOT_WORDS = re.compile(r"""(?<!\w)[A-Za-z]?'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^]]*\]?|\s*(?:--|/\*|\$\w*\$|\s#).*""")
_SENTENCE = re.compile(
    r"[.!?:](?:\*\*|[_)])?\s*$|[a-z]\. [A-Z][a-z]|[\u3002\uff01\uff1a\uff1f]"
    r"|\b(?:[Tt]h(?:e|is|ese|at)|which) [a-z]|[a-z]'(?:s|t|ll|re|ve) |^[A-Z][A-Za-z]+(?: \w+)?: "
)
_MARKDOWN = re.compile(r"#{1,6} \w|\*\*[^\W\d]|\| .*\|\s*$|(?:[-*>]|\d+\.) (?:\*\*|`|[A-Z][a-z]+ [a-z]+ [a-z])")
_CAPITALISED = re.compile(r"[(*_]?(?:[A-Z]+[a-z:]|I[ ']|A [a-z]|(?:this|the|it) |[^\x00-\x7f])|(?:[-*>]|\d+\.) ")
_WORDS = re.compile(r"[A-Z][a-z]*(?:,? [a-z]+)+,?\s*")
_LEAD_IN = re.compile(r"(?:[A-Z][a-z]*(?: [A-Za-z]+)*|sql|SQL|[-=_*]{3,})\s*$")
_LEADS_ON = re.compile(r"\b(?:union|all|except|intersect|as)\s*$", re.IGNORECASE)  # to the rest of a query
_CLAUSE = re.compile(
    r"(?:from|where|and|or|not|on|group|order|having|limit|union|except|intersect|join|inner|left)\b", re.IGNORECASE
)
# The outline of a statement, which even a broken one has and a quoted keyword has not.
_SHAPE = re.compile(
    r"[\s(]*(?:select\b.*\bfrom\b|with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\s*\(|insert\s+into|delete\s+from"
    r"|update\s+\S+\s+set)",
    re.IGNORECASE | re.DOTALL,
)
_JOINT = re.compile(r"`+\s*\n;\n\s*`+\w*\s*")
_CONTRACTION = re.compile(r"(?<=[a-z])'(?:s|t|d|m|ll|re|ve) [a-z]")
_LONGEST_LINE, _LONGEST_PARSED = 400, 100_000  # these keep the work in proportion to the reply


@dataclass(frozen=True, slots=True)
class Final:
    sql: str | None
    # Completes "the SQL was taken out of" or, if there is none, "holds no SQL:". Plain SQL has none.
    account: str = ""
    fenced: bool = False


def final_sql(reply: str, dialect: Dialect, *, writes: bool = False) -> Final:
    return _Reader(reply, dialect, writes).final()


def portable_sql(reply: str, *, writes: bool | None = None) -> str | None:
    """The final SQL before the database is known, or the whole reply where the engine or the task would matter."""
    found = {final_sql(reply, dialect, writes=bool(writes)).sql for dialect in dialects()}
    if writes is None:
        found.add(final_sql(reply, dialects()[0], writes=True).sql)
    return found.pop() if len(found) == 1 else reply


def has_answer(reply: str) -> bool:
    """Whether a tag such as <answer> occurs anywhere, even in reasoning."""
    return any(mark.lastgroup == "answer" for mark in _MARK.finditer(reply))


@dataclass(frozen=True, slots=True)
class _Block:
    sql: str
    word: str  # the first, in lower case
    place: str  # "fence", "json", "inline" or "text"
    end: int  # in the reply


class _Reader:
    def __init__(self, text: str, dialect: Dialect, writes: bool) -> None:
        self.text, self.dialect, self.writes = text, dialect, writes
        self.starts = {word for each in dialects() for word in statement_starts(each)}
        self.queries = {word for each in dialects() for word in each.query_starts}
        self.blocks: list[_Block] = []  # those outside <answer> tags
        self.answer: list[_Block] | None = None  # those of the last <answer>
        self.open_answer: list[_Block] | None = None
        self.fence = ""  # the mark that opened the fence in which the reader stands
        self.reasoned = self.marked = self.broken_json = False
        self.lack = "it has text but no query"

    def final(self) -> Final:
        text = self.text
        first = self._first_token(0)
        opens_as_sql = first is None or first.text.lower() in self.starts
        opens_as_prose = first is not None and not first.text.isupper() and _is_sentence(self._line(first.start))
        if opens_as_sql and ((not opens_as_prose and self._end(0) == len(text)) or self._is_valid(text)):
            return Final(text)
        self._read()
        blocks = self.blocks if self.answer is None else self.answer
        if self.open_answer:  # with no SQL after it, the tag was only mentioned
            blocks = self.open_answer
        answered = blocks is not self.blocks
        if not (block := self._last(blocks)):
            if self.marked or opens_as_prose or (not opens_as_sql and _is_sentence(self._line(self._skip_blank(0)))):
                return Final(None, "its <answer> has no query" if answered else self.lack)
            return Final(text)  # the database will say what is wrong with it
        if block.sql == text.strip():
            return Final(text)
        places = {"fence": "a Markdown fence", "json": "a JSON field", "inline": "a sentence", "text": "the text"}
        account = places[block.place] + " in <answer>" * answered + " after the reasoning" * self.reasoned
        if (count := sum(each.place != "inline" for each in blocks)) > 1:
            account += f", as the final one of {count} pieces of SQL"
        return Final(block.sql, account, block.place == "fence")

    @property
    def _kept(self) -> list[_Block]:
        return self.blocks if self.open_answer is None else self.open_answer

    def _last(self, blocks: list[_Block]) -> _Block | None:
        """Inline code quotes SQL more often than it gives it. So does a schema, or the check that follows a write."""

        def rank(block: _Block) -> tuple[bool, bool]:
            beside = block.word in self.queries if self.writes else block.word == "create"
            return block.place != "inline", not beside

        return max(reversed(blocks), key=rank, default=None)

    def _read(self) -> None:
        text, at = self.text, self._piece(0)
        while event := _EVENT.search(text, at):
            kind, at = event.lastgroup, event.end()
            self.marked |= kind not in ("gap", "inline", "midline")
            if kind == "gap":
                at = self._after_gap(event)
            elif kind == "midline":
                at = self._midline(at)
            elif kind == "inline":
                if _SHAPE.match(event[kind]) or event[0] == text.strip():
                    self._add(event[kind].strip(), "select", "inline")
            elif kind == "fence":
                at = self._fence(event)
            elif kind == "aside":
                at = self._aside(event)
            elif kind == "answer_end":
                if self.open_answer is not None:
                    self.answer, self.open_answer = self.open_answer, None
            else:
                if kind == "aside_end":  # a chat template often supplies the opening tag
                    self.blocks, self.answer, self.open_answer, self.reasoned = [], None, None, True
                    self.lack = "no query follows its reasoning"
                elif kind == "answer":
                    self.open_answer = []
                    if _BLANK.fullmatch(text, at):
                        self.answer = []
                self.fence = ""
                at = self._piece(at)

    def _aside(self, opening: re.Match[str]) -> int:
        mark = opening[0].strip().lower()
        closing = re.compile(re.escape(_TOKEN_ASIDES.get(mark) or f"</{mark[1:]}"), re.IGNORECASE)
        self.reasoned, self.fence = True, ""
        if end := closing.search(self.text, opening.end()):
            self.lack = "no query stands outside its reasoning"
            return self._piece(end.end())
        self.blocks, self.lack = [], "its reasoning is never closed, so any query in it is a draft"
        rest = len(self.text)
        if _LAST_ANSWER.search(self.text, opening.end()):  # the reply was finished, and only the tag forgotten
            marks = _MARK.finditer(self.text, opening.end())
            rest = max((mark.start() for mark in marks if mark.lastgroup == "answer"), default=rest)
        return rest

    def _fence(self, mark: re.Match[str]) -> int:
        text, at = self.text, mark.end()
        found = _LABEL.match(text, at)
        label = (found[1] or found[2]).lower() if found else ""
        if found and label not in self.starts:
            at = found.end()
        elif self.fence:
            self.fence = ""
            return self._statement(at, opening=False)
        else:
            label = ""
        if mark[0] == "'''":
            return self._apostrophes(at)
        self.fence = mark[0]
        if "sql" in label or any(label in each.fence_tags for each in dialects()):
            return self._statement(at, opening=True, labelled=True)
        if label in _NEUTRAL_LABELS:
            return self._piece(at)
        closing = re.compile(rf"{mark[0]}|</(?:{_ASIDES}|{_ANSWERS})>").search(text, at)
        end = closing.start() if closing else len(text)
        # Chat pages guess a block's language, and often guess wrong.
        return self._piece(at) if _SHAPE.match(text, at, end) and not text[at:end].lstrip()[1].islower() else end

    def _apostrophes(self, start: int) -> int:
        closing = _APOSTROPHES_END.search(self.text, start)
        end = closing.start() if closing else self._end(start)
        self._add(self.text[start:end].strip(), "", "fence")
        return closing.end() if closing else end

    def _piece(self, start: int) -> int:
        """Reads what stands first in the reply, a fence or a tag. Returns where to go on."""
        at = self._skip_blank(start)
        if self.text.startswith("'''", at) and not _MARK.match(self.text, at):
            return self._apostrophes(at + 3)
        if _JSON.match(self.text, at):
            return self._json(at, alone=True)
        return self._statement(start, opening=True)

    def _after_gap(self, gap: re.Match[str]) -> int:
        text, at = self.text, self._skip_blank(gap.end())
        if _JSON.match(text, at) and not self.broken_json:
            return self._json(at, alone=False)
        if gap[0] == "\n":
            # Only prose may lead up to a query, or else the rest of a broken one would pass for a whole.
            before = text[max(0, gap.start() - _LONGEST_LINE) : gap.start()].rstrip().rpartition("\n")[2].strip()
            if not (_is_sentence(before) or _MARKDOWN.match(before) or _leads_in(before)):
                return at
        return self._statement(gap.end(), opening=False)

    def _midline(self, start: int) -> int:
        """A query that finishes a sentence, as in "The query is SELECT ..."."""
        before = self.text[max(0, start - 200) : start].rpartition("\n")[2]
        if not _WORDS.fullmatch(before.replace("SQL ", "")) or _LEADS_ON.search(before):
            return start
        if before.split()[0].lower() in ("explain", "insert", "create"):  # which a query may follow in SQL too
            return start
        end = self._end(start)
        if _SHAPE.match(sql := self._unpunctuated(self.text[start:end].strip())) and self._is_valid(sql):
            self._add(sql, "select", "inline")
        return end

    def _unpunctuated(self, sql: str) -> str:
        """Without the full stop of the sentence that it finishes."""
        return sql[:-1] if sql.endswith(".") and not self._is_valid(sql) and self._is_valid(sql[:-1]) else sql

    def _json(self, start: int, *, alone: bool) -> int:
        """An object is stepped over whole, since its other fields hold reasoning."""
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(self.text, start)
        except (ValueError, RecursionError):
            self.broken_json = True
            if not alone:
                return start
            self.marked, self.lack = True, "its JSON is cut short or not valid"
            closing = re.compile(rf"^```|</(?:{_ASIDES}|{_ANSWERS})>", re.MULTILINE).search(self.text, start)
            return closing.start() if closing else len(self.text)
        self.marked, self.lack = True, "its JSON has no query in a field such as sql"
        fields = {re.sub(r"[\W_]", "", key).lower(): each for key, each in value.items()}
        given = next((fields[name] for name in _FIELDS if name in fields), None)
        if isinstance(given, str) and (sql := final_sql(given, self.dialect, writes=self.writes).sql):
            first = next(scan(sql, self.dialect), None)
            if first and self._is_start(first.text.lower(), misspelt=True):
                self._add(sql.strip(), first.text.lower(), "json")
        return end

    def _statement(self, gap: int, *, opening: bool, labelled: bool = False) -> int:
        """Keeps the SQL that starts after `gap`, if any does. Returns where to go on.

        The more its place promises SQL, the less it has to look like SQL.
        """
        text, start = self.text, self._skip_blank(gap)
        first = self._first_token(start)
        if first is None or _MARK.match(text, first.start):
            end = first.start if first else len(text)
            if labelled:
                self._add(text[start:end].strip(), "", "fence")
            return end
        word = first.text.lower()
        if not self._is_start(word, misspelt=labelled or first.text.isupper()):
            return first.start
        line = self._line(first.start)
        doubted = not labelled and _is_sentence(line)
        if doubted and not first.text.isupper():
            return first.start + len(first.text)
        end = self._end(start)
        sql = text[start:end].strip() if opening else self._unpunctuated(text[start:end].strip())
        capitals = first.text.isupper() and word != "from"
        if doubted:
            is_sql = bool(opening and _SHAPE.match(line)) or (capitals and self._is_valid(sql))
        elif word == "(":
            is_sql = bool(_SHAPE.match(sql) or re.match(r"[\s(]*(?:SELECT|WITH|VALUES)\b", sql))
        elif labelled or _SHAPE.match(text, first.start, end):
            is_sql = True
        elif opening:
            is_sql = not (first.text.istitle() or word == "from") or self._is_valid(sql)
        else:
            starts_line = "\n" in text[gap - 1 : start]
            is_sql = (capitals and starts_line) or ((capitals or not self._kept) and self._is_valid(sql))
        # A query may start with FROM, but so does the clause that an explanation quotes.
        if is_sql and not (word == "from" and self._kept and _spaced(sql) in _spaced(self._kept[-1].sql)):
            self._add(sql, word, "fence" if self.fence or text.startswith("```", end) else "text", start, end)
        return max(end, first.start + 1)

    def _is_start(self, word: str, *, misspelt: bool) -> bool:
        return word in self.starts or (misspelt and bool(get_close_matches(word[:20], ("select", "with"), cutoff=0.65)))

    def _add(self, sql: str, word: str, place: str, start: int = 0, end: int = 0) -> None:
        blocks, block = self._kept, _Block(sql, word, place, end)
        # The statements of a list were joined with semicolons, and each may have a fence of its own.
        if blocks and _JOINT.fullmatch(self.text, blocks[-1].end, start):
            earlier = blocks.pop()
            block = replace(earlier, sql=f"{earlier.sql}\n;\n{sql}", end=end)
        blocks.append(block)

    def _end(self, start: int) -> int:
        """Where the SQL that begins at `start` ends: at a mark or a line of prose, outside literals and comments."""
        text, before = self.text, None
        for token in self._tokens(start):
            if token.text[0] in "`[" and _MARK.match(text, token.start):
                return token.start
            if token.text[0] == "`" and (
                run := _BACKTICKS.search(text, token.start, token.start + len(token.text) + 9)
            ):
                if run.start() < token.start + len(token.text):  # a fence straight after a name in backticks
                    return run.end() - 3
            elif token.kind == "symbol" and ("<" in token.text or "~" in token.text):
                # PostgreSQL reads *</ as one operator.
                if mark := next(
                    filter(None, (_MARK.match(text, token.start + i) for i in range(len(token.text)))), None
                ):
                    return mark.start()
            elif self.fence and (line := _FENCE_LINE.search(token.text)) and len(line[1]) >= len(self.fence):
                return token.start + line.start(1)  # as in Markdown, so that a stray quote spoils one block only
            if before and self._starts_prose(token, before):
                return token.start
            before = token
        return len(text)

    def _starts_prose(self, token: Token, before: Token) -> bool:
        gap = self.text[before.start + len(before.text) : token.start]
        if ("\n" not in gap and before.text != ";") or before.text.lower() in (
            ",",
            "select",
            "distinct",
            "from",
            "join",
        ):
            return False
        line = self._line(token.start)
        if not (before.text == ";" or gap.count("\n") > 1):
            may_end = before.kind != "symbol" or before.text in (")", "]")
            if not may_end or _CLAUSE.match(line):
                return False
        elif _WORDS.fullmatch(line) and len(line.split()) >= (3 if before.text == ";" else 6):  # no full stop
            return not _CLAUSE.match(line) and token.text.lower() not in self.starts
        return bool(_MARKDOWN.match(line) or (_CAPITALISED.match(line) and _is_sentence(line)))

    def _tokens(self, start: int) -> Iterator[Token]:
        """The apostrophe of "it's" opens no literal."""
        while True:
            for token in scan(self.text, self.dialect, start):
                if _CONTRACTION.match(self.text, token.start):
                    start = token.start + 1
                    break
                yield token
            else:
                return

    def _first_token(self, start: int) -> Token | None:
        return next(scan(self.text, self.dialect, start), None)

    def _is_valid(self, sql: str) -> bool:
        """Whether sqlglot reads it as one statement. A fenced block would pass for a name in backticks."""
        if len(sql) > _LONGEST_PARSED:
            return False
        query = Query(sql, self.dialect)
        fenced = (token.text for token in query.tokens if sql.startswith("```", token.start))
        if any(token.text == ";" for token in query.tokens) or any(text == "``" or text.split()[1:] for text in fenced):
            return False
        return query.tree is not None and not isinstance(query.tree, exp.Command)

    def _line(self, start: int) -> str:
        """From here to the end of the line, or to a mark."""
        line = self.text[start : start + _LONGEST_LINE].partition("\n")[0]
        if len(line) == _LONGEST_LINE:
            line += " …"  # where it was cut is not where it ends
        mark = _MARK.search(line, 1)
        return line[: mark.start()] if mark else line

    def _skip_blank(self, start: int) -> int:
        blank = _BLANK.match(self.text, start)
        return blank.end() if blank else start


def _is_sentence(line: str) -> bool:
    return bool(_SENTENCE.search(_NOT_WORDS.sub("X", line)))


def _leads_in(line: str) -> bool:
    """A line of words with no punctuation, such as "Here is my query", that does not read as part of one."""
    return bool(_LEAD_IN.match(line)) and not _LEADS_ON.search(line)


def _spaced(sql: str) -> str:
    return " ".join(sql.split())
