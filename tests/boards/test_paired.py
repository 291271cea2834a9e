import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from rose.boards.significance import paired

MARK = st.sampled_from([0, 1, None])


@given(st.lists(st.tuples(MARK, MARK), min_size=1, max_size=60))
def test_the_test_is_scipys_and_is_symmetric(pairs):
    ours, theirs = zip(*pairs, strict=True)
    test, mirrored = paired(ours, theirs), paired(theirs, ours)
    differing = test.gained + test.lost
    assert test.p_value == pytest.approx(binomtest(test.gained, differing).pvalue if differing else 1, abs=1e-4)
    assert mirrored.interval == (-test.interval[1], -test.interval[0])


def test_the_interval_covers_the_truth_about_95_times_in_100():
    chance, covered = random.Random(0), 0
    for _ in range(1000):
        pairs = chance.choices([(1, 0), (0, 1), (1, 1)], [0.08, 0.03, 0.89], k=200)
        low, high = paired(*zip(*pairs, strict=True)).interval
        covered += low <= 5 <= high
    assert 930 <= covered <= 980
