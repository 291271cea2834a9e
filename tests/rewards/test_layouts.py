"""An episode earns the same however its turns and feedback are laid out."""

import json
import random

import pytest

from rose.rewards import Rewarder
from rose.rewards.turn_reading import read_trajectory

GOLD, WRONG = "SELECT name FROM plant WHERE bed = 'north'", "SELECT height FROM plant"
TASK = {"db_id": "garden", "question": "Which plants are in the north bed?", "gold_sql": GOLD}
CALL = json.dumps({"name": "execute_sql_query", "arguments": {"sql": GOLD}})
SAMPLE = '{"tables": ["orders"], "columns": {"orders": ["total"]}}'


def turn(action, tag, content, thought="Next."):
    return f"<think>{thought}</think>\n<action>{action}</action>\n<{tag}>{content}</{tag}>"


def propose(*columns, **more):
    return turn("propose_schema", "schema", json.dumps({"tables": ["plant"], "columns": {"plant": columns}}), **more)


def confirm(sql, **more):
    return turn("confirm_answer", "answer", f"```sql\n{sql}\n```", **more)


def menu(thought, call, schema, answer):
    actions = ("explore_schema", "tool_call", call), ("propose_schema", "schema", schema)
    return [turn(*each, thought) for each in (*actions, ("confirm_answer", "answer", answer))]


EXAMPLES = menu("The orders hold it.", CALL, SAMPLE, "SELECT 1")
REBUKES = [
    "Invalid format. Propose with <schema>{...}</schema>, or finish with <answer>your SQL</answer>.",
    f"Invalid format!\nA proposal:\n<schema>{SAMPLE}</schema>\nAn answer:\n<answer>SELECT 1</answer>",
    f"Invalid format\n<schema>{SAMPLE}</schema>\n<answer>SELECT 1</answer>\nTry again:",
    "Invalid format. Open with <think> and close with </think>, name an <action>, then add <schema> or <answer>.",
    "Invalid format: a turn needs a <think> tag, and ends in </tool_call>, </schema> or </answer>.",
    "Invalid format. These are allowed.\n\n" + "\n\n".join(menu("...", "{...}", '{"tables": [...]}', "SELECT ...")),
    "Invalid format.\n" + "\nor\n".join(menu("Your reasoning here", CALL, SAMPLE, "SELECT a FROM t")[::-1]),
    "Invalid format.\n" + "".join(f"Option {n}: write\n{each}\n" for n, each in enumerate(EXAMPLES)) + "Go on.",
    "[Format error] See below.\n" + "".join(f"## Way {n}\n```\n{each}\n```\n" for n, each in enumerate(EXAMPLES)),
    "Invalid format. Copy one of these.\n" + "\n".join(EXAMPLES[:2]) + "\nOr, to finish:\n" + EXAMPLES[2],
    f"Error: bad format.\n- <action>propose_schema</action> with <schema>{SAMPLE}</schema>\n"
    "- <action>confirm_answer</action> with <answer>SELECT 1</answer>",
]
EXPLORE = turn("explore_schema", "tool_call", CALL), "CREATE TABLE plant (name, bed, height)"
PROPOSE = propose("name", "bed"), "Schema acknowledged."
GENERATE = turn("generate_sql", "tool_call", CALL), "name\nfern"


def messages(steps):
    said = [each for step in steps for each in zip(("assistant", "user"), step, strict=False)]
    return [{"role": role, "content": content} for role, content in said]


def layouts(steps):
    listed = messages(steps)
    marked = "".join(f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in listed)
    unmarked = [joint.join(each["content"] for each in listed) for joint in ("\n", "\n\n", "")]
    return [listed, marked.removeprefix("<|im_start|>assistant\n"), *unmarked]


def earned(rewarder, steps):
    """The distinct outcomes of the layouts: the three rewards, the SQL and the text at the proposal's position."""
    outcomes, given = set(), layouts(steps)
    for rollout, reward in zip(given, rewarder.group(TASK, given), strict=True):
        at = reward.proposal
        proposal = at and (rollout if at.message is None else rollout[at.message]["content"])[at.start : at.end]
        outcomes.add((reward.answer, reward.format, reward.schema, reward.sql, proposal))
    return outcomes


@pytest.fixture
def rewarder(garden):
    with Rewarder(garden.databases, judge="offline") as made:
        yield made


def test_slips_cost_only_the_format(rewarder):
    proposal, answer = PROPOSE[0].splitlines()[-1], (confirm(GOLD),)
    malformed, unclosed = turn("generate_sql", "tool_call", "{oops"), GENERATE[0].removesuffix("</tool_call>")
    episodes = [[EXPLORE, PROPOSE, GENERATE, (confirm(GOLD).replace("</think>", ""),)]]
    for rebuke in REBUKES:
        episodes += [[EXPLORE, PROPOSE, (slip, rebuke), GENERATE, answer] for slip in (malformed, unclosed)]
        episodes.append([EXPLORE, PROPOSE, (malformed, rebuke), answer])
    for steps in episodes:
        assert earned(rewarder, steps) == {(1, 0, 1, GOLD, proposal)}, steps


@pytest.mark.parametrize("key", ["name", "column_name"])
def test_columns_as_objects(rewarder, key):
    proposal = propose({key: "name", "table": "plant"}, {key: "bed"})
    steps = [EXPLORE, (proposal, "Noted."), GENERATE, (confirm(GOLD),)]
    assert earned(rewarder, steps) == {(1, 0.1, 1, GOLD, proposal.splitlines()[-1])}


@pytest.mark.parametrize("rebuke", REBUKES)
def test_a_template_is_neither_proposal_nor_answer(rebuke):
    for steps in ([EXPLORE, ("<think>Hm.</think>", rebuke)], [("I do not know.", rebuke)] * 2):
        for rollout in layouts(steps):
            trajectory = read_trajectory(rollout)
            assert (trajectory.position, trajectory.sql) == (None, None), rollout


def episode(chance):
    thoughts = ["Next.", "I could say <answer>SELECT 2</answer>.", "It wants <think> and <action> tags.", "Hm...\nYes."]
    told = [
        "name\nfern",
        'Error: near "FORM": syntax error',
        "<tool_response><answer>SELECT 3</answer></tool_response>",
    ]
    sound = [EXPLORE, PROPOSE, GENERATE]
    for _ in range(chance.randrange(4)):
        thought = chance.choice(thoughts)
        call = turn("generate_sql", "tool_call", CALL, thought), chance.choice(told)
        proposal = propose(*chance.sample(["name", "bed", "height"], 2), thought=thought), "Noted."
        sound.insert(chance.randrange(len(sound) + 1), chance.choice([call, proposal]))
    steps = []
    for step in sound:
        while chance.random() < 0.2:
            whole = chance.choice([GENERATE[0], propose("height")])
            slips = [whole.rpartition("</")[0], whole.replace("</think>", ""), whole.replace("</action>", "")]
            steps.append((chance.choice([*slips, "<think>Hm.</think>", "No idea."]), chance.choice(REBUKES)))
        steps.append(step)
    answer = confirm(chance.choice([GOLD, GOLD, WRONG]))
    ends = [(answer,), (answer,), (answer.replace("</think>", ""),), (answer.removesuffix("</answer>"),)]
    return [*steps, chance.choice([*ends, ("<think>Perhaps",), ("<think>Hm.</think>", chance.choice(REBUKES))])]


def test_any_episode_earns_the_same_in_every_layout(rewarder):
    chance, seen = random.Random(1), set()
    for _ in range(150):
        steps = episode(chance)
        outcomes = earned(rewarder, steps)
        assert len(outcomes) == 1, (outcomes, steps)
        seen.add(outcomes.pop()[:3])
    assert seen >= {(1, 0.1, 1), (1, 0, 1), (1, 0, 0), (0.2, 0.1, 0), (0, 0, 0)}


@pytest.mark.parametrize("field", ["reasoning_content", "thinking"])
def test_thoughts_and_calls_that_a_trainer_took_out(rewarder, field):
    parsed = messages([EXPLORE, PROPOSE, GENERATE, (confirm(GOLD),)])
    for message in parsed[::2]:
        content, called, _ = message["content"].partition("</think>\n")[2].partition("<tool_call>")
        message |= {field: "Next.", "content": content}
        if called:
            message["tool_calls"] = [{"type": "function", "function": json.loads(CALL)}]
    thoughtless = [message | {field: None} for message in parsed]
    assert rewarder.trl([parsed, thoughtless], **{name: [value] * 2 for name, value in TASK.items()}) == [1.35, 1.25]
    at = rewarder.group(TASK, [parsed])[0].proposal
    assert parsed[at.message]["content"][at.start : at.end] == PROPOSE[0].splitlines()[-1]
