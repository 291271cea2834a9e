"""Which rows and cells a case's page marks."""

import random
from collections import Counter
from datetime import datetime

import pytest

from rose.analysis.marking import alignment_of, marks
from rose.analysis.side import Side
from rose.cases import Table
from rose.execution.recorded import no_database
from rose.limits import Limits


def marked(ours, theirs, names="abcdef", gold_names="abcdef"):
    width = len((ours or theirs)[0]), len((theirs or ours)[0])
    tables = Table(tuple(names[: width[0]]), ours), Table(tuple(gold_names[: width[1]]), theirs)
    sides = (Side(table, no_database(None, None, "any"), Limits(), datetime(2026, 1, 1)) for table in tables)
    return marks(*tables, alignment_of(*sides))


def kinds(side):
    return [side.mark(row) for row in range(len(side.table.rows))]


@pytest.mark.parametrize(
    ("ours", "theirs", "our_kinds", "their_kinds"),
    [
        ([("x", 1), ("y", None)], [(None, "y"), (1, "x")], "same same", "same same"),
        ([("x", 0.1 + 0.2)], [("x", 0.3)], "same", "same"),
        ([("x",), ("x",), ("y",)], [("x",), ("y",), ("y",)], "same repeated same", "same same repeated"),
        ([("x",), (None,)], [("x",), ("y",), ("y",)], "same only", "same only only"),
        ([("x", 1), ("y", None)], [("x", 1), ("y", 7)], "same changed", "same changed"),
        ([(5,)], [(6,)], "changed", "changed"),
        ([], [("x",)], "", "only"),
        ([("x",)], [], "only", ""),
        ([("x", 3), ("y", 4), ("Total", 7)], [("x", 3), ("y", 4)], "same same summary", "same same"),
    ],
)
def test_rows_are_marked_by_what_they_hold(ours, theirs, our_kinds, their_kinds):
    assert list(map(kinds, marked(ours, theirs))) == [our_kinds.split(), their_kinds.split()]


def test_a_changed_cell_is_found_in_each_results_own_columns():
    ours, theirs = marked([(9, "y", "more"), (1, "x", "yet")], [("x", 1), ("y", 2)], ["n", "name", "c"], ["name", "n"])
    assert (ours.changed, theirs.changed) == ({0: {0: 2}}, {1: {1: 9}})
    assert (list(ours.lone_columns), list(theirs.lone_columns), ours.partners) == ([2], [], {0: 1, 1: 0})


def test_a_result_of_another_shape_gets_no_marks():
    ours, theirs = marked([(3, 4)], [("north", 3), ("south", 4)], ["north", "south"], ["bed", "n"])
    assert kinds(ours) + kinds(theirs) == [None] * 3


def test_noise_is_no_difference_in_a_large_result():
    theirs = [(f"row {n}", n / 7) for n in range(50_001)]
    ours = [(name, value * (1 + 1e-13)) for name, value in theirs[:-1]] + [("other", 0.5)]
    assert [side.differing for side in marked(ours, theirs)] == [[50_000], [50_000]]


def test_the_unmarked_rows_are_those_that_both_results_hold():
    chance = random.Random(17)

    def row():
        return chance.choice(["ash", "elm", "fir", "oak"]), chance.choice([11, 23, 37, 59, None])

    for _ in range(200):
        shared = [("yew", 71), ("box", None), *(row() for _ in range(chance.randrange(8)))]
        ours, theirs = (shared + [row() for _ in range(chance.randrange(3))] for _ in "12")
        chance.shuffle(ours)
        both = Counter(ours) & Counter(theirs)
        for side, rows in zip(marked([each[::-1] for each in ours], theirs, "ba"), (ours, theirs), strict=True):
            assert Counter(rows[at] for at in range(len(rows)) if side.mark(at) == "same") == both
