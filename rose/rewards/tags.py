"""The protocol's tags, and the blocks that they enclose."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

PAYLOADS = {
    "explore_schema": "tool_call",
    "propose_schema": "schema",
    "generate_sql": "tool_call",
    "confirm_answer": "answer",
}
# Only at the start of a line, since the rows that a query returned may speak of errors too.
COMPLAINT = re.compile(
    r"^[^\w\n]{0,9}(?:(?:\w+ )?\w*error\b.*\b(?:syntax|format)\b|(?:syntax|format) error|invalid format)",
    re.IGNORECASE | re.MULTILINE,
)
# Feedback may follow a turn with no line break.
JOINED = r"(?<=[.!?>}])(?-i:\[?(?:Invalid format|Format error|Error: .{0,80}\bformat\b))"
REBUKE = re.compile(f"{COMPLAINT.pattern}|{JOINED}", COMPLAINT.flags)
_TAG = re.compile(r"</?(think|action|tool_call|schema|answer)>")
_ACTION = re.compile(r"<action>\s*\w+\s*</action>")


class Block(NamedTuple):
    tag: str
    start: int
    end: int
    content: str | None  # None if the tag is never closed; `end` is then that of the tag


def blocks_in(text: str) -> list[Block]:
    """A tag within a block, as in a thought about the protocol, is only text. An unclosed tag hides nothing."""
    tags = list(_TAG.finditer(text))
    places = defaultdict(list)
    for tag in tags:
        places[tag[0]].append(tag.start())

    def following(written: str, at: int) -> int:
        index = bisect_right(places[written], at)
        return places[written][index] if index < len(places[written]) else len(text)

    blocks: list[Block] = []
    for tag in tags:
        if tag[0].startswith("</") or (blocks and tag.start() < blocks[-1].end):
            continue
        closing, again = following(f"</{tag[1]}>", tag.start()), following(tag[0], tag.start())
        if closing == len(text) or _is_abandoned(text, tag, closing, again):
            blocks.append(Block(tag[1], tag.start(), tag.end(), None))
        else:
            blocks.append(Block(tag[1], tag.start(), closing + len(tag[0]) + 1, text[tag.end() : closing].strip()))
    return blocks


def in_sentence(text: str, at: int) -> bool:
    """Whether the tag here stands among words, as one does that is only spoken of."""
    before = text[max(0, at - 20) : at].rpartition("\n")[2]
    words = before.rstrip()
    return bool(words) and not words.endswith((">", ".")) and before.endswith((" ", "`", "'", '"', "("))


def _is_abandoned(text: str, tag: re.Match[str], closing: int, again: int) -> bool:
    """Whether the next closing tag belongs to a later turn or to feedback. A thought may speak of anything."""
    inner = text[tag.end() : min(closing, again)]
    reopened, acted, rebuked = again < closing, bool(_ACTION.search(inner)), bool(REBUKE.search(inner))
    if tag[1] != "think":
        return reopened or acted or (rebuked and in_sentence(text, closing))  # SQL may speak of errors too
    if reopened and (in_sentence(text, tag.start()) or not in_sentence(text, again)):
        return True
    return reopened + acted + rebuked > 1
