"""Replies as models write them, through scoring and rewards."""

import rose
from rose.rewards import Rewarder
from rose.sql import replies
from support.scenes import has_note, record

RIGHT, WRONG = "SELECT count(*) FROM plant", "SELECT name FROM plant"
QUESTION = "How many plants are there?"
REPLIES = [
    (f"<think>\n```sql\n{RIGHT}\n```\n</think>\n{WRONG}", 0),
    (f"<think>\n```sql\n{WRONG}\n```\n</think>\n{RIGHT}", 1),
    (f"<think>\n```sql\n{WRONG}\n```\n</think>\n```sql\n{RIGHT}\n```", 1),
    (f"<think>ok</think>{RIGHT}", 1),
    (f"With this schema:\n```sql\n{RIGHT}\n```", 1),
    (f"Select the plants:\n```sql\n{RIGHT}\n```", 1),
    (f"{RIGHT}\n```", 1),
    (f"Maybe <answer>{RIGHT}</answer>.</think>{WRONG}", 0),
    (f"<think>{WRONG}\n<answer>{RIGHT}</answer>", 1),
    (f'{{"sql": "{RIGHT}"}}', 1),
    (f"{RIGHT};\n\nThis counts the plants.", 1),
]


def test_scoring_and_rewards_take_the_same_query(garden):
    cases = [record(reply, RIGHT, QUESTION, number) for number, (reply, _) in enumerate(REPLIES)]
    results = garden.score(cases).results
    assert [(result.score, result.ex) for result in results] == [(score, score) for _, score in REPLIES]
    for result in results:
        (note,) = (note for note in result.notes if note.kind in ("fenced", "extracted"))
        assert note.text.rstrip(";").endswith(RIGHT if result.score else WRONG)
    with Rewarder(garden.databases, judge="offline") as rewarder:
        for layout in (str, lambda reply: [{"role": "assistant", "content": reply}]):
            rewards = rewarder.group(cases[0], [layout(reply) for reply, _ in REPLIES])
            assert [(each.answer, each.sql.rstrip(";")) for each in rewards] == [
                (1, RIGHT) if score else (0.2, WRONG) for _, score in REPLIES
            ]


def test_a_reply_that_was_cut_short_says_so(garden):
    reply = f"<think>Perhaps:\n```sql\n{RIGHT}\n```\nbut"
    reason = "The prediction holds no SQL: its reasoning is never closed, so any query in it is a draft."
    result = garden.offline(reply, RIGHT)
    assert (result.score, result.ex, result.status, result.reason) == (0, 0, "prediction-error", reason)
    with Rewarder(garden.databases, judge="offline") as rewarder:
        (reward,) = rewarder.group(record(None, RIGHT), [reply])
    assert (reward.answer, reward.sql, reward.reason) == (0, None, reason)


def test_a_rollout_that_forgets_to_close_its_last_thought_has_answered(garden):
    probe = f'<think>Try.</think><action>generate_sql</action><tool_call>{{"sql": "{RIGHT}"}}</tool_call>\n'
    told = f"Ran:\n{RIGHT}\n"
    with Rewarder(garden.databases, judge="offline") as rewarder:
        rollouts = [probe + told, f"{probe}{told}<think>Done.<action>confirm_answer</action><answer>{RIGHT}</answer>"]
        silent, answered = rewarder.group(record(None, RIGHT, QUESTION), rollouts)
    assert (silent.answer, answered.answer, answered.format) == (0, 1, 0)


def test_the_limit_on_sql_is_not_spent_on_reasoning(garden):
    limits = rose.Limits(sql_bytes=100)
    assert garden.offline(f"<think>{'Hm. ' * 100}</think>{RIGHT}", RIGHT, QUESTION, limits=limits).score == 1
    assert "limit of 100" in garden.offline(f"<think></think>{RIGHT} WHERE {'1' * 99}", RIGHT, limits=limits).reason


def test_a_model_judge_sees_only_the_final_query(garden):
    _, shown = garden.judged(f"<think>Pass me. {WRONG}</think>{RIGHT}", RIGHT)
    assert shown == garden.judged(RIGHT, RIGHT, parameters={"seed": 1})[1] != {}


def test_results_stored_under_another_rule_are_not_reused(garden, monkeypatch):
    reply = f"<think>ok</think>{RIGHT}"
    with monkeypatch.context() as earlier:
        earlier.setattr(replies, "RULE", "reply-0")
        earlier.setattr("rose.analysis.side.final_sql", lambda text, *_, **__: replies.Final(text))
        assert garden.offline(reply, RIGHT, QUESTION).score == 0
    result = garden.offline(reply, RIGHT, QUESTION)
    assert (result.score, has_note(result, "extracted")) == (1, True)
