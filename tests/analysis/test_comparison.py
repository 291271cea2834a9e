import random
import sys
from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import settings as more
from hypothesis import strategies as st

from rose import Table
from rose.analysis.comparison import bird_ex, find_columns, same_rows


def table(rows):
    return Table(("x",) * (len(rows[0]) if rows else 1), rows)


@pytest.mark.parametrize(
    ("one", "other", "same", "ex"),
    [
        ([(1,)], [(1.0,)], True, True),
        ([(0.1 + 0.2, "a"), (0.3, "b")], [("b", 0.1 + 0.2), ("a", 0.3)], True, False),
        ([(2.9999999999999996,)], [(3,)], True, False),
        ([(1.0000001,)], [(1.0,)], False, False),
        ([(1e-20,)], [(2e-20,)], False, False),
        ([(10**15, 0.5)], [(10**15 + 1, 0.5)], False, False),
        ([(1e15,)], [(1e15 + 1,)], False, False),
        ([(float("inf"), 1)], [(1, float("inf"))], True, False),
        ([(-1,), (5,)], [(5,), (-2,)], False, False),
        ([(1,), (1,)], [(1,)], False, True),
        ([(None,)], [(0,)], False, False),
        ([(b"a",)], [("a",)], False, False),
        ([], [], False, True),
    ],
)
def test_known_pairs(one, other, same, ex):
    assert (same_rows(table(one), table(other)) is not None) == same
    assert bird_ex(table(one), table(other)) == ex


def tables(width, height):
    return st.lists(st.tuples(*[st.sampled_from([-1, -2, None, "a"])] * width), min_size=height, max_size=height)


@more(max_examples=500)
@given(st.data(), st.integers(1, 4), st.integers(0, 2), st.integers(1, 5))
def test_the_search_agrees_with_trying_every_order(data, width, extra, height):
    wide = data.draw(tables(width + extra, height))
    picked = data.draw(st.permutations(range(width + extra)))[:width]
    narrow = data.draw(st.permutations([tuple(row[i] for i in picked) for row in wide]) | tables(width, height))
    choices = {c: [tuple(row[i] for i in c) for row in wide] for c in permutations(range(width + extra), width)}
    match = find_columns(table(narrow), table(wide))
    assert (match is not None) == any(Counter(rows) == Counter(narrow) for rows in choices.values())
    if match:
        assert Counter(choices[match.columns]) == Counter(narrow)
        assert match.same_order == (narrow in choices.values())


def test_fifty_columns_that_hold_the_same_values():
    chance = random.Random(0)
    columns = [chance.sample(range(200), 200) for _ in range(50)]
    rows = list(zip(*columns, strict=True))
    shuffled = chance.sample(list(zip(*chance.sample(columns, 50), strict=True)), 200)
    assert same_rows(table(rows), table(shuffled))
    columns[7].reverse()
    assert not same_rows(table(list(zip(*columns, strict=True))), table(shuffled))


def steps_to_match(columns, rows):
    """Counts the lines and calls that Python runs to match reversed columns."""
    count = 0

    class Counted(int):
        """Makes a step of each time that a cell is hashed."""

        def __hash__(self):
            return int(self)

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    ours = list(zip(*([Counted(value) for value in column] for column in columns), strict=True))
    theirs = [row[::-1] for row in rows(ours)]
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        assert same_rows(table(ours), table(theirs))
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("rows", [list, reversed])
@pytest.mark.parametrize("alike", ["equal", "two kinds", "shuffled", "flags"])
def test_two_thousand_alike_columns_in_reverse_order_cost_in_proportion(alike, rows):
    chance = random.Random(0)
    column = {
        "equal": lambda n: range(20),
        "two kinds": lambda n: range(20) if n % 2 else range(19, -1, -1),
        "shuffled": lambda n: chance.sample(range(20), 20),
        "flags": lambda n: [int(row == n % 20) for row in range(20)],
    }[alike]
    few, many = (steps_to_match([column(n) for n in range(width)], rows) for width in (200, 2000))
    assert many < 12 * few
    assert many < 10 * steps_to_match([range(20 * n, 20 * n + 20) for n in range(2000)], rows)
