import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_validation.agreement import agree, figures, from_counts, paired_intervals

BIT = st.integers(0, 1)


@given(st.lists(st.tuples(BIT, BIT), min_size=1, max_size=30))
def test_the_resampling_formulas_are_scikit_learns(pairs):
    counts = np.bincount([2 * label + score for label, score in pairs], minlength=4)
    expected = figures(*zip(*pairs, strict=True))
    assert from_counts(counts[None])[:, 0] == pytest.approx(list(expected.values()), abs=1e-9)


def test_unscored_cases_are_left_out_and_counted():
    agreement = agree([1, 1, 0, 0, 1], [1, 0, 0, 1, None])
    assert (agreement.cases, agreement.scored, agreement.figures["accuracy"]) == (5, 4, 50)
    assert set(agreement.confusion.values()) == {1}


def test_the_interval_is_the_binomial_one():
    low, high = agree([1, 0] * 200, [1, 0] * 160 + [0, 1] * 40).intervals["accuracy"]
    assert (low, high) == pytest.approx((80 - 3.92, 80 + 3.92), abs=0.3)


def test_pairing_cancels_what_two_judges_share():
    labels, weak = [1, 0] * 100, [1, 0] * 60 + [0, 1] * 40
    assert set(paired_intervals(labels, weak, weak).values()) == {(0, 0)}
    low, high = paired_intervals(labels, [1, 0] * 65 + [0, 1] * 35, weak)["accuracy"]
    assert 0 < low < 5 < high
