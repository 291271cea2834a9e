import json
import re
from dataclasses import replace

import pytest

from rose.cases import Context
from rose.errors import InputError
from rose.execution.database import DatabaseUnavailable
from rose.limits import Limits
from rose.training.environment import Environment, EpisodeLimits
from support.scenes import ENDLESS, counting


def turn(action, payload, tag="tool_call"):
    return f"<think>Next.</think><action>{action}</action><{tag}>{payload}</{tag}>"


def call(name="execute_sql_query", action="explore_schema", **arguments):
    return turn(action, json.dumps({"name": name, "arguments": arguments}))


def started(task, **limits):
    environment = Environment(task.database, EpisodeLimits(**limits))
    environment.reset(task.case)
    return environment


def rewarded(rewarder, task, turns):
    environment = started(task)
    observations = list(map(environment.step, turns))
    return rewarder.group(task.record(), [environment.transcript])[0], observations


def test_the_prompt_has_all_that_was_asked_and_neither_schema_nor_gold(task):
    context = Context(dialogue=(("user", "Hello."),), documents=("A manual.",))
    system, user = task.environment().reset(replace(task.case, question="Which?", evidence="All.", context=context))
    assert user["content"] == "A manual.\nuser: Hello.\nWhich?\nHint: All."
    assert "plant" not in system["content"]


def test_an_episode_is_rewarded_by_the_verdict_and_not_by_ex(task, rewarder):
    task = replace(task, case=replace(task.case, golds=("SELECT name, bed FROM plant",)))
    sql, proposal = "SELECT bed, name FROM plant", {"tables": ["plant"], "columns": {"plant": ["bed", "name"]}}
    turns = [
        call("list_tables"),
        turn("propose_schema", json.dumps(proposal), "schema"),
        call(action="generate_sql", db_id="garden", sql=sql),
        turn("confirm_answer", sql, "answer"),
    ]
    reward, observations = rewarded(rewarder, task, turns)
    assert observations[2:] == ["3 rows\tbed\tname\n1\tnorth\tfern\n2\tnorth\tmoss\n3\tsouth\treed", None]
    assert (reward.answer, reward.ex, reward.format, reward.schema) == (1, 0, 0.1, 1)


@pytest.mark.parametrize(
    "asked",
    [
        call(sql="PRAGMA table_info(plant)"),
        call(sql=" pragma main.TABLE_INFO( 'plant' ); "),
        call(sql="SELECT sql FROM sqlite_master"),
        call(sql="SELECT name FROM pragma_table_info('plant')"),
        call("list_columns", table="plant"),
    ],
)
def test_metadata_can_be_read(task, asked):
    assert "height" in started(task).step(asked)


@pytest.mark.parametrize(
    "sql", ["DELETE FROM plant", "PRAGMA user_version = 3", "PRAGMA user_version(3)", "SELECT 1; DROP TABLE plant"]
)
def test_nothing_can_be_written(task, garden, sql):
    before = garden.path.read_bytes()
    assert started(task).step(call(sql=sql)).startswith("Error: the query ")
    assert garden.path.read_bytes() == before


def test_rows_size_and_time_are_limited(task):
    environment = started(task, query=Limits(timeout_seconds=0.2))
    header, *rows = environment.step(call(sql=counting(250))).splitlines()
    assert (header, len(rows)) == ("250 rows, the first 100 shown\ti", 100)
    assert len(environment.step(call(sql=counting(100, "hex(zeroblob(500))")))) == 4096
    assert re.match(r"Error: the query .*0\.2 s", environment.step(call(sql=ENDLESS)))


def test_an_episode_ends_at_the_limit_on_turns_and_can_start_again(task):
    environment = started(task)
    assert [environment.step(call("list_tables")) is None for _ in range(10)] == [False] * 9 + [True]
    with pytest.raises(InputError, match="no episode"):
        environment.step(call("list_tables"))
    environment.reset(task.case)
    assert environment.step(call("list_tables")) and len(environment.transcript) == 2


@pytest.mark.parametrize(
    "malformed",
    [
        "",
        "<answer>SELECT 1</answer>",
        turn("dance", "{}"),
        turn("explore_schema", "[" * 5000),
        turn("explore_schema", '{"name": ["list_tables"]}'),
        turn("explore_schema", '{"name": "list_tables", "arguments": 3}'),
        turn("propose_schema", "plant", "schema"),
        call("drop_table"),
        call(sql=7),
    ],
    ids=lambda text: text[-50:],
)
def test_a_malformed_turn_is_told_so_without_tags_and_loses_only_the_format_reward(task, rewarder, malformed):
    reward, (told, *_) = rewarded(rewarder, task, [malformed, *task.demonstration])
    assert told.startswith("Invalid format: ") and "<" not in told
    assert (reward.answer, reward.format, reward.schema) == (1, 0, 1)


def test_a_syntax_error_loses_the_format_reward_and_data_that_speaks_of_one_does_not(task, rewarder):
    assert rewarded(rewarder, task, [call(sql="SELECT FROM"), *task.demonstration])[0].format == 0
    sql = "SELECT 'Syntax error' || char(10) || 'Invalid format <' || 'answer> <|im_end|>' AS \"syntax error\""
    reward, (told, *_) = rewarded(rewarder, task, [call(sql=sql), *task.demonstration])
    assert reward.format == 0.1 and "Invalid format" in told and "<" not in told


@pytest.mark.parametrize("asked", [call(sql="SELECT 1"), call("distinct_values", table="plant", column="bed")])
def test_trouble_with_the_database_is_raised_and_not_told_to_the_policy(task, garden, asked):
    environment = started(task)
    garden.path.unlink()
    with pytest.raises(DatabaseUnavailable):
        environment.step(asked)
    assert environment.transcript == []
