"""Links two columns of text that differ in case, in the words for true and false, or in the order of a list."""

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator

from rose.analysis.alignment.columns import Column, Link, counts, per_column, texts
from rose.analysis.alignment.outcome import Kind
from rose.analysis.alignment.vocabulary import TRUTHS, plain_letters
from rose.cases import Cell

_SEPARATORS = ("\n", ";", "|", "、", "\uff0c", ",", " / ", " • ")


def word_links(gold: Column, predicted: Column) -> Iterator[Link]:
    if texts(gold) and texts(predicted):
        readers: tuple[tuple[Kind, Callable[[Column], dict[Cell, Hashable]]], ...] = (
            ("letter-case", _folded),
            ("list-order", _lists),
        )
        for kind, read in readers:
            if read is _lists and not (has_lists(gold) or has_lists(predicted)):
                continue
            if not set(read(gold).values()).isdisjoint(read(predicted).values()):
                yield Link(gold, predicted, read(gold), read(predicted), (kind,))
    if (texts(gold) or texts(predicted)) and truths(gold) and truths(predicted):
        counted = any(column.measure and not texts(column) for column in (gold, predicted))
        weak = "a count of 0 or 1 may pass for a truth value" if counted else None
        yield Link(gold, predicted, truths(gold), truths(predicted), ("truth-words",), weak)


def fold(text: str) -> str:
    """Without regard to case, padding, or underscores for spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("İ", "i").replace("\u0131", "i")
    return " ".join(text.casefold().replace("_", " ").split())


@per_column
def _folded(column: Column) -> dict[Cell, Hashable]:
    return {text: fold(text) for text in texts(column)}


def truth(cell: Cell) -> int | None:
    if isinstance(cell, str):
        return TRUTHS.get(plain_letters(cell.strip()))
    return 1 if cell == 1 else 0 if cell == 0 else None


@per_column
def truths(column: Column) -> dict[Cell, Hashable]:
    if len(counts(column)) > 5:  # true, false, NULL, a label for it and one for a total
        return {}
    found: dict[Cell, Hashable] = {cell: truth(cell) for cell in counts(column) if truth(cell) is not None}
    others = any(isinstance(cell, int | float) and cell not in found for cell in counts(column))
    return {} if others or len(set(found.values())) < len(found) else found


@per_column
def items(column: Column) -> dict[Cell, list[Cell]]:
    """Each text as a list: an array, or text with one separator for the whole column."""
    joined = "\0".join(texts(column))
    separator = next((each for each in _SEPARATORS if each in joined), ",")
    return {text: _items(text, separator) for text in texts(column)}


def _items(text: str, separator: str) -> list[Cell]:
    if text[:1] + text[-1:] in ("[]", "{}"):
        try:
            array = json.loads(text)
        except (ValueError, RecursionError):
            return [item.strip(" \"'") for item in text[1:-1].split(",")]
        if isinstance(array, list):
            return [item if item is None or isinstance(item, str) else json.dumps(item) for item in array]
        return [text]
    if re.fullmatch(r"\D{0,4}\d{1,3}((,\d{3})+(\.\d+)?\D{0,4})|\D{0,4}[\d. ]+,\d+ ?[^\d,]{1,4}", text):  # one number
        return [text]
    return [item.strip() for item in text.split(separator)] if text else []


@per_column
def has_lists(column: Column) -> bool:
    joined = "\0".join(texts(column))
    return "[" in joined or any(separator in joined for separator in _SEPARATORS)


@per_column
def _lists(column: Column) -> dict[Cell, Hashable]:
    return {text: tuple(sorted(fold(str(item)) for item in each)) for text, each in items(column).items()}
