"""Picks the entries of a glossary that a judge is shown for one case."""

from collections.abc import Sequence, Set

from rose.glossary import Glossary
from rose.judging.schema_view import words
from rose.phrases import one_line


def definitions_for(
    glossary: Glossary, db_id: str, asked: str, tables: Sequence[str], names: Set[str], *, characters: int
) -> list[str]:
    """The whole glossary if it fits in `characters`, or else the entries that the case touches, best first.

    Args:
        asked: The question, the hint and the dialogue.
        tables: The tables that the queries read, perhaps qualified.
        names: The folded identifiers in the queries.
    """
    lines = [one_line(each.text) for each in glossary.definitions if each.db_id in ("", db_id)]
    if sum(map(len, lines)) <= characters:
        return lines
    touched = words(" ".join([asked, *tables, *names]))
    kept = []
    for line in sorted(lines, key=lambda line: -len(words(line) & touched)):
        if len(line) <= characters and words(line) & touched:
            kept.append(line)
            characters -= len(line)
    return kept
