import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.audit.observations import CONFIRMED, THRESHOLD, Observation, p_ambiguous, p_gold_wrong


def item(kind, suggests, strength):
    return Observation(layer="check", kind=kind, text="", suggests=suggests, strength=strength)


def items(*suggests):
    return st.builds(item, st.sampled_from("abcdef"), st.sampled_from(suggests), st.floats(0, 1))


ANY = st.lists(items("GoldX", "AmbQ", None), max_size=8)


@given(ANY, items("GoldX"))
def test_more_evidence_never_lowers_the_probability(evidence, more):
    assert 0 < p_gold_wrong(evidence) <= p_gold_wrong([*evidence, more]) + 1e-12 <= 1 + 1e-12
    assert p_ambiguous([*evidence, more]) == p_ambiguous(evidence)


@given(ANY)
def test_order_and_repeats_do_not_matter(evidence):
    assert p_gold_wrong(evidence[::-1] * 2) == pytest.approx(p_gold_wrong(evidence))


@given(st.lists(items(None, "AmbQ"), max_size=12))
def test_warnings_alone_never_flag_a_gold(evidence):
    assert p_gold_wrong(evidence) < THRESHOLD


def test_agreement_lowers_suspicion_and_leaves_a_proof_standing():
    agreement, warning, proof = item(CONFIRMED, None, 0.9), item("a", None, 0.1), item("b", "GoldX", 0.5)
    ranked = [[agreement], [], [warning], [proof, agreement], [proof], [proof, item("c", "GoldX", 0.5)]]
    chances = [p_gold_wrong(evidence) for evidence in ranked]
    assert chances == sorted(set(chances))
    assert chances[2] < THRESHOLD < chances[3]
