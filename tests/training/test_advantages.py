import re

import pytest

from rose.training.advantages import token_advantages
from rose.training.rollouts import Chat, Rollout, demonstrated


class CoarseTokenizer:
    """A block of the protocol is one token, and so is a whole observation, so that a group fits on a page."""

    eos_token_id = 0

    def __init__(self):
        self.pieces = ["§"]

    def encode(self, text, **_):
        found = [match[0] for match in re.finditer(r"(?s)«.*?»|<(\w+)>.*?</\1>|§|[^<§«]+", text)]
        self.pieces += [piece for piece in dict.fromkeys(found) if piece not in self.pieces]
        return list(map(self.pieces.index, found))

    def decode(self, tokens, **_):
        return "".join(self.pieces[token] for token in tokens)

    def apply_chat_template(self, messages, **_):
        return "".join(m["content"] + "§" if m["role"] == "assistant" else f"«{m['content']}»" for m in messages)


@pytest.fixture
def chat():
    return Chat(CoarseTokenizer())


def played(task, chat, turns):
    rollout = Rollout(task, chat)
    for turn in turns:
        rollout.take([*chat.encode(turn), chat.end])
    return rollout


def test_each_token_of_a_worked_group(task, chat, group, rewarder):
    rollouts = [played(task, chat, turns) for turns in group]
    rewards = rewarder.group(task.record(), [each.transcript for each in rollouts])
    assert [(each.answer, each.format, each.schema) for each in rewards] == [
        (1, 0.1, 1),
        (1, 0.1, 0),
        (0.2, 0.1, 0),
        (0, 0, 0),
    ]
    # Answer plus format is 1.1, 1.1, 0.3 and 0, with a mean of 0.625 and a deviation of 0.562. So the answer's
    # advantages are 0.845, 0.845, -0.578 and -1.112. The schema's rewards have a mean of 0.25 and a deviation of 0.5.
    # So its advantages are 1.5, -0.5, -0.5 and -0.5, which weigh 0.375, -0.125, -0.125 and -0.125.
    # A line is a turn: the thought, the action, the payload, the end of the turn, and then the observation.
    expected = [
        """ 1.220  1.220  1.220  1.220  0
            1.220  1.220  1.220  1.220  0
            1.220  1.220  1.220  0.845  0.845  0
            0.845  0.845  0.845  0.845  0
            0.845  0.845  0.845  0.845""",  # here a word follows the proposal
        """ 0.720  0.720  0.720  0.720  0
            0.720  0.720  0.720  0.720  0
            0.720  0.720  0.720  0.845  0
            0.845  0.845  0.845  0.845  0
            0.845  0.845  0.845  0.845""",
        """-0.703 -0.703 -0.703 -0.703  0
           -0.703 -0.703 -0.703 -0.703  0
           -0.703 -0.703 -0.703 -0.578  0
           -0.578 -0.578 -0.578 -0.578  0
           -0.578 -0.578 -0.578 -0.578""",
        """-1.112 -1.112  0
           -1.112 -1.112 -1.112 -1.112""",  # with no proposal, the schema's advantage reaches no token
    ]
    for rollout, reward, written in zip(rollouts, rewards, expected, strict=True):
        values = list(map(float, written.split()))
        assert token_advantages(rollout, reward, 0.25) == pytest.approx(values, abs=0.001)
        assert rollout.mask == [int(value != 0) for value in values]


def test_the_last_proposal_ends_the_schema_track(task, chat, rewarder):
    *explore, propose, generate, confirm = task.demonstration
    rollout = played(task, chat, [*explore, propose, generate, propose, confirm])
    (reward,) = rewarder.group(task.record(), [rollout.transcript])
    assert rollout.tokens_through(reward.proposal) == 4 * 5 + 3


def test_the_end_of_a_turn_that_was_cut_short_is_not_the_policys(task, chat):
    rollout = Rollout(task, chat)
    rollout.take(chat.encode("Well"))
    assert rollout.tokens[1] == chat.end and rollout.mask == [1, 0, 0]


def test_an_episode_ends_when_the_context_is_full(task, chat):
    rollout = Rollout(task, chat)
    rollout.take([*chat.encode(task.demonstration[0]), chat.end], room=len(rollout.prompt) + 5)
    assert rollout.done and rollout.mask == [1] * 4


def test_a_demonstration_holds_the_environments_own_observations(task, chat):
    rollout = demonstrated(task, chat)
    told = chat.decode([token for token, is_own in zip(rollout.tokens, rollout.mask, strict=True) if not is_own])
    assert rollout.done and "height" in told and "fern" in told and "<" not in told
