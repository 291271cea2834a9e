"""The published table of rewards, and what is known when a verdict is lacking."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.conversations.episode import Attempt, Episode, UserRequest, outcome, totals


def played(mode, first, follow_up=()):
    events = tuple(Attempt(phase, "SELECT 1") for phase, tries in enumerate((first, follow_up), 1) for _ in tries)
    episode = Episode(id="e", db_id="d", mode=mode, requests=(UserRequest(question="?"),) * 2, events=events)
    return outcome(episode, [*first, *follow_up])


@pytest.mark.parametrize(
    ("mode", "first", "follow_up", "reward"),
    [
        ("c-interact", [True], [True], 1.0),
        ("c-interact", [True], [False, True], 0.9),
        ("c-interact", [False, True], [True], 0.8),
        ("c-interact", [False, True], [False, True], 0.7),
        ("c-interact", [False, True], [False, False], 0.5),
        ("c-interact", [False, False, True], [], 0),
        ("c-interact", [False], [True], 0),
        ("c-interact", [True, None], [False], 0.7),
        ("c-interact", [None, True], [True], None),
        ("a-interact", [False, False, True], [False, True], 1.0),
        ("a-interact", [None, True], [False], 0.7),
        ("a-interact", [False], [None], 0),
        ("multi-turn", [True], [True], 1),
        ("multi-turn", [False], [True], 0),
    ],
)
def test_rewards_follow_the_table(mode, first, follow_up, reward):
    assert played(mode, first, follow_up).reward == reward


def test_an_unscored_episode_is_not_a_zero():
    figures = totals([played("a-interact", [True], [True]), played("a-interact", [True], [None])])
    assert (figures.reward, figures.scored) == (1.0, 1)
    assert [(phase.passed, phase.scored, phase.episodes) for phase in figures.phases] == [(2, 2, 2), (1, 1, 2)]


VERDICTS = st.lists(st.sampled_from([True, False, None]), max_size=3)


@given(st.sampled_from(["c-interact", "a-interact", "multi-turn"]), VERDICTS, VERDICTS)
def test_a_reward_is_given_exactly_when_no_unknown_verdict_could_change_it(mode, first, follow_up):
    ways = product(*([True, False] if verdict is None else [verdict] for verdict in first + follow_up))
    rewards = {played(mode, way[: len(first)], way[len(first) :]).reward for way in ways}
    assert played(mode, first, follow_up).reward == (rewards.pop() if len(rewards) == 1 else None)
