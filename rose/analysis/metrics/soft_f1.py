"""BIRD's Soft-F1: partial credit for cells, with rows paired by position."""

from rose.cases import Table


def soft_f1(predicted: Table, gold: Table) -> float:
    if not predicted.rows and not gold.rows:
        return 1.0
    ours, theirs = list(dict.fromkeys(predicted.rows)), list(dict.fromkeys(gold.rows))
    hits = 0.0
    errors = float(abs(len(ours) - len(theirs)))  # false positives and false negatives weigh the same in F1
    for row, wanted in zip(ours, theirs, strict=False):
        found = sum(cell in wanted for cell in row)
        hits += found / len(wanted)
        errors += (len(row) - found + sum(cell not in row for cell in wanted)) / len(wanted)
    return 2 * hits / (2 * hits + errors) if hits else 0.0
