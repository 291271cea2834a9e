"""The bounded message that a request carries. Untrusted text never starts a line."""

from collections.abc import Iterable

from rose.analysis.preview import show_table
from rose.analysis.side import Side
from rose.phrases import one_line, shorten

# With the instructions and the reply schema, this keeps a request under 8,000 tokens of four characters.
RECORD_CHARACTERS = 23_000
_FRAME_CHARACTERS = 600  # for fixed lines, such as headings


def clip(text: str, characters: int) -> str:
    return shorten(one_line(text), characters)


def show_query(side: Side, characters: int) -> str:
    """A failed query keeps its own aliases, which the error may name."""
    if side.query is None:
        return "no SQL"
    return clip(" ".join(side.query.text.split()) if side.failure else side.canonical or "", characters)


def show_outcome(side: Side, characters: int = 500) -> str:
    if side.failure:
        return f"FAILED, the query {clip(side.failure.message, 300)}"
    return shorten(show_table(side.table), characters)


class Room:
    """What is left of a record. The parts that matter most take theirs first."""

    def __init__(self) -> None:
        self.left = RECORD_CHARACTERS - _FRAME_CHARACTERS

    def take(self, lines: Iterable[str], most: int = RECORD_CHARACTERS) -> list[str]:
        """The first lines that fit. Later ones are never computed."""
        taken: list[str] = []
        for line in lines:
            if (size := len(line) + 1) > min(most, self.left):
                break
            taken.append(line)
            most -= size
            self.left -= size
        return taken
