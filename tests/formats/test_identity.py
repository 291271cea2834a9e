"""A question is known again in a new version by its content, and never by its position or id alone."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.cases import Case, Context
from rose.formats.identity import Pairing, fingerprint, follow, follow_prints


def case(question, gold="SELECT 1", question_id=0, db_id="garden", **fields):
    return Case(question_id=question_id, db_id=db_id, question=question, golds=(gold,) if gold else (), **fields)


def templated(n):
    """As alike as two different questions can be."""
    return case(f"How many plants are in bed {n}?", f"SELECT count(*) FROM plant WHERE bed = {n}", n, f"db{n % 2}")


EDITS = {
    "keep": lambda c: c,
    "correct": lambda c: replace(c, golds=(c.golds[0] + " AND alive",)),
    "add a gold": lambda c: replace(c, golds=(*c.golds, "SELECT 0")),
    "hint": lambda c: replace(c, evidence="A bed is a plot."),
    "hint and correct": lambda c: replace(c, evidence="Count the living.", golds=(c.golds[0] + " AND alive",)),
    "reword": lambda c: replace(c, question=c.question.replace("are in", "grow in")),
}


@st.composite
def versions(draw):
    """Two versions, and for each new question the old position that it really has."""
    fates = draw(st.lists(st.sampled_from([*EDITS, "drop"]), min_size=2, max_size=12))
    old = list(map(templated, range(len(fates))))
    new = [(at, EDITS[fate](old[at])) for at, fate in enumerate(fates) if fate != "drop"]
    new += [(None, templated(100 + n)) for n in range(draw(st.integers(0, 4)))]
    new = draw(st.permutations(new))
    ids = draw(st.sampled_from([[c.question_id for _, c in new], range(len(new)), range(1, len(new) + 1)]))
    return old, [replace(c, question_id=n) for (_, c), n in zip(new, ids, strict=True)], [at for at, _ in new]


@given(versions())
def test_every_question_is_followed_through_any_mixture_of_edits(made):
    old, new, truth = made
    assert follow(old, new) == truth


@given(versions())
def test_fingerprints_never_pair_wrongly_and_miss_only_rewordings(made):
    old, new, truth = made
    found = follow_prints(*([(c.question_id, fingerprint(c)) for c in side] for side in (old, new)))
    assert all(
        at == real or (at is None and "grow" in c.question) for at, real, c in zip(found, truth, new, strict=True)
    )


TANGLED = st.lists(
    st.builds(
        case,
        st.sampled_from(["Which plants?", "which plants", "Which tall plants?", "Tallest?"]),
        st.sampled_from([None, "SELECT 1", "SELECT 2"]),
        st.integers(0, 3),
        st.sampled_from(["garden", "shop"]),
        evidence=st.sampled_from(["", "hint"]),
    ),
    max_size=7,
)


@given(TANGLED, TANGLED, st.randoms())
def test_the_pairing_is_one_to_one_whatever_the_order(old, new, random):
    def pairs(old, new):
        found = follow(old, new)
        assert len(taken := [at for at in found if at is not None]) == len(set(taken))
        return sorted(repr((c, None if at is None else old[at])) for c, at in zip(new, found, strict=True))

    assert pairs(old, new) == pairs(random.sample(old, len(old)), random.sample(new, len(new)))
    assert follow(old, old) == list(range(len(old)))


NORTH = case("How many plants are in the north bed?", "SELECT count(*) FROM plant WHERE bed = 'north'", 5)
LATER = Context(dialogue=(("user", "What did we sell in 2019?"),))


@pytest.mark.parametrize(
    ("changes", "is_same"),
    [
        ({"question": "Wie viele Pflanzen stehen im Nordbeet?"}, True),
        ({"question": "How many living plants are in the north bed?", "golds": ("SELECT 2",)}, True),
        ({"question": "how many plants are in the north bed", "golds": ("SELECT 2",), "question_id": 6}, True),
        ({"db_id": "garden_2"}, True),
        ({"question": "How many plants are in the south bed?", "golds": ("SELECT 2",)}, False),
        ({"question": "Who is the gardener?", "golds": ("SELECT 2",)}, False),
        ({"question": "Who is the gardener?", "question_id": 6}, False),
        ({"context": LATER, "golds": ("SELECT 2",)}, False),
        ({"db_id": "shop", "golds": ("SELECT 2",)}, False),
    ],
)
def test_a_changed_question_needs_more_than_its_id(changes, is_same):
    other = case("Which tills are open?", "SELECT 3", 9, "shop")
    assert follow([NORTH, other], [replace(NORTH, **changes), other]) == [0 if is_same else None, 1]


def test_repeats_are_told_apart_by_gold_and_then_by_id():
    old = [case("Tallest?", gold, n) for n, gold in enumerate(["SELECT 1", "SELECT 1", "SELECT 2"])]
    assert follow(old, [replace(old[2], question_id=0), old[1]]) == [2, 1]
    assert follow(old[:1], old[:2]) == [0, None]


def test_words_that_several_questions_share_pair_none_of_them():
    old = [case("How many are tall?", f"SELECT {n}", n, evidence=f"Tall is over {n}.") for n in range(3)]
    assert follow(old[:2], [old[0], replace(old[2], question_id=1)]) == [0, None]


def test_a_pairing_says_what_changed_and_carries_predictions():
    old = list(map(templated, range(5)))
    pairing = Pairing.between(old, [old[4], EDITS["correct"](old[0]), templated(9), EDITS["reword"](old[1])])
    assert pairing.carried("abcde", "-") == ["e", "a", "-", "b"]
    assert str(pairing) == "1 question unchanged, 1 with only the gold changed, 1 reworded, 1 added, 2 dropped"
