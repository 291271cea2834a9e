"""Every way to link two columns: a relabelling, then a reading of the values, then a stand-in for NULL."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from rose.analysis.alignment.columns import Column, Link, counts, is_numeric, is_one_to_one, texts
from rose.analysis.alignment.dates import date_links, read_dates
from rose.analysis.alignment.numbers import number_links
from rose.analysis.alignment.numerals import read_numbers
from rose.analysis.alignment.outcome import ELSE, Kind, Otherwise
from rose.analysis.alignment.vocabulary import NOTHING, plain_letters
from rose.analysis.alignment.words import fold, truth, truths, word_links
from rose.cases import Cell

Labels = Mapping[Cell | Otherwise, Cell]
_MOST_STAND_INS = 3


def links_between(gold: Column, predicted: Column) -> list[Link]:
    """Those under which some cells agree, the plainest first."""
    plain = Link(gold, predicted)
    shares = not counts(gold).keys().isdisjoint(counts(predicted))
    if shares and not plain.lacking:
        # The NULLs that seem to match may be the blanks of a total row.
        return [plain, *_with_stand_ins(plain)] if None in counts(gold) and plain.left[1] else [plain]
    found = [plain, *_readings(gold, predicted)]
    if gold.labels or predicted.labels:
        found += _relabelled(gold, predicted)
    if None in counts(gold) or None in counts(predicted) or None in gold.labels:
        found += [filled for link in found for filled in _with_stand_ins(link)]
    return [link for link in found if (shares or link is not plain) and link.shared]


def _readings(gold: Column, predicted: Column) -> Iterator[Link]:
    yield from word_links(gold, predicted)
    dates = list(date_links(gold, predicted))
    yield from dates
    if not any(link.complete for link in dates):
        yield from number_links(gold, predicted)


def learned_link(gold: Column, predicted: Column, paired: Sequence[int | None]) -> Link | None:
    """Words for months or truth values in a language that cannot be read, where other columns pair the rows."""
    pairs = {(gold.cells[row], cell) for row, cell in zip(paired, predicted.cells, strict=True) if row is not None}
    names = dict(pairs)
    if len(pairs) < 2 or len(names) < len(pairs) or not is_one_to_one(names):
        return None
    words = {cell: name for cell, name in pairs if isinstance(name, str) and any(map(str.isalpha, name))}
    if len(words) < len(pairs - {(None, None)}) or not counts(gold).keys().isdisjoint(words.values()):
        return None
    kind: Kind = "truth-words"
    if words.keys() <= truths(gold).keys() and not gold.measure:
        if any(truth(name) not in (None, truth(cell)) for cell, name in words.items()):
            return None
    else:
        kind = "date-format"
        months = next((each.values for each in read_dates(gold) if each.needed == {"y", "m"}), {})
        if not words.keys() <= months.keys() or read_dates(predicted):
            return None
        if any(re.findall(r"\d+", name) not in ([], [str(months[cell]["y"])]) for cell, name in words.items()):
            return None
    return Link(gold, predicted, names, {}, (kind,), "its words are paired with the gold's values by their rows alone")


def _relabelled(gold: Column, predicted: Column) -> Iterator[Link]:
    """Rewrites one column with the labels that the other's query gives."""
    options = [(gold, predicted, predicted.labels), (predicted, gold, gold.labels)]
    if gold.labels and predicted.labels:
        options.append((gold, predicted, _through(gold.labels, predicted.labels)))
    for column, other, labels in options:
        names = _renaming(column, other, labels)
        if not names:
            continue
        renamed = column.mapped(names)
        pair = (renamed, predicted) if column is gold else (gold, renamed)
        kind: Kind = "truth-words" if all(None not in map(truth, each) for each in names.items()) else "relabelling"
        for link in (Link(pair[0], pair[1]), *word_links(*pair)):
            keys = link.gold_keys if column is gold else link.predicted_keys
            keys = {cell: keys.get(name, name) for cell in counts(column) for name in [names.get(cell, cell)]}
            theirs, ours = (keys, link.predicted_keys) if column is gold else (link.gold_keys, keys)
            yield Link(gold, predicted, theirs, ours, (kind, *link.steps), link.weak)


def _through(theirs: Labels, ours: Labels) -> Labels:
    """From the gold's label to the prediction's, for the same stored value."""
    found: dict[Cell | Otherwise, Cell] = {}
    for stored in sorted({**theirs, **ours}, key=lambda stored: stored is ELSE):
        own = None if stored is ELSE else stored
        one, other = (labels.get(stored, labels.get(ELSE, own)) for labels in (theirs, ours))
        if found.setdefault(one, other) != other and stored is not ELSE:
            return {}
    return found


def _renaming(column: Column, other: Column, labels: Labels) -> dict[Cell, Cell]:
    """The label of each value, or nothing unless they are one to one and none says the opposite of its value."""
    spelled = {str(stored): label for stored, label in labels.items()}
    names = {c: labels.get(c, spelled.get(str(c))) for c in counts(column) if c in labels or str(c) in spelled}
    if ELSE in labels and (names or (truth(next(iter(labels))) is not None)):  # type: ignore[arg-type]
        rest = [c for c in counts(column) if c not in names and (c is not None or c not in counts(other))]
        if names or all(truth(cell) is not None for cell in rest):
            names |= dict.fromkeys((cell for cell in rest if cell not in counts(other)), labels[ELSE])
    names = {cell: name for cell, name in names.items() if cell != name}
    if not names.keys() - {None} or not is_one_to_one({cell: names.get(cell, cell) for cell in counts(column)}):
        return {}
    taken = {fold(cell) for cell in (*texts(column), *labels) if isinstance(cell, str)}
    for cell, name in names.items():
        if isinstance(name, str):
            if fold(name) in taken and fold(name) != fold(str(cell)):
                return {}
        elif isinstance(cell, int | float) and name is not None:
            return {}
        if {truth(cell), truth(name)} == {0, 1} and all(truth(c) is not None for c in names if c is not None):
            return {}
    # Both may be dates in their own right, and then 'March' is no label for '2025-02'.
    return {} if read_dates(column) and read_dates(other) else names


def _with_stand_ins(link: Link) -> Iterator[Link]:
    """Reads one value of a column as the NULLs of the other."""
    gold, predicted = link.gold, link.predicted
    if None in gold.labels and None in predicted.labels and isinstance(gold.labels[None], str):
        theirs, ours = (
            {**keys, column.labels[None]: None}
            for keys, column in ((link.gold_keys, gold), (link.predicted_keys, predicted))
        )
        yield replace(link, gold_keys=theirs, predicted_keys=ours).after("null-label")
    for side, (bare, filled) in enumerate(((gold, predicted), (predicted, gold))):
        if None not in counts(bare):
            continue
        keys = (link.predicted_keys, link.gold_keys)[side]
        spare = link.left[1 - side]
        options = [cell for cell in counts(filled) if cell is not None and keys.get(cell, cell) in spare]
        options = [cell for cell in options if cell == filled.labels.get(None)] or options
        usable = [(cell, step) for cell in options if (step := _stand_in(cell, bare, filled))]
        for cell, (kind, weak) in usable if len(usable) <= _MOST_STAND_INS else ():
            key: Hashable = keys.get(cell, cell)
            theirs, ours = {**link.gold_keys, None: key}, {**link.predicted_keys, None: key}
            # One transform holds for the column, so a NULL that remains can only be a total row's.
            if side:
                theirs.pop(None)
            else:
                ours.pop(None)
            yield replace(link, gold_keys=theirs, predicted_keys=ours).after(kind, weak=weak)


def _stand_in(cell: Cell, bare: Column, filled: Column) -> tuple[Kind, str | None] | None:
    shown = None in filled.labels and filled.labels[None] == cell
    amounts = [reading.values[cell] for reading in read_numbers(filled) if cell in reading.values]
    only_nulls = len(counts(bare)) == 1
    if amounts:
        if amounts[0] or not (shown or bare.measure or filled.measure):
            return None
        return "zero-for-null", "a NULL and a 0 may both come of finding nothing" if only_nulls else None
    if not isinstance(cell, str) or (not shown and (any(map(str.isdigit, cell)) or cell in counts(bare))):
        return None
    if not cell.strip():  # which is no label, and a value of its own in the database
        return "null-label", "an empty text stands for NULL"
    letters = "".join(filter(str.isalpha, plain_letters(cell)))
    if shown or not letters or letters in NOTHING or is_numeric(bare) or read_dates(bare):
        return "null-label", None
    return None if only_nulls else ("null-label", "what stands for NULL may be a real value")
