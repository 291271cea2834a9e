import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.rewards.linking import links_named, links_used, schema_reward
from rose.rewards.tags import PAYLOADS
from rose.rewards.turn_reading import read_trajectory
from rose.sql.schema import Column, Relation, Schema

SQL = "SELECT name FROM plant WHERE bed = 'the ''north'''"


def plain(messages):
    return "\n".join(message["content"] for message in messages)


def chatml(messages):
    text = "".join(f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in messages)
    return text.removeprefix("<|im_start|>assistant\n")


def test_real_trajectories(real_data, cli):
    path = real_data / "formats/trust-sql/trajectories_3.jsonl"
    rewards = [group["rewards"][0] for group in cli("rewards", path, "--json").json["groups"]]
    assert [each["sql"] for each in rewards] == [json.loads(line)["pred_sql"] for line in path.read_text().splitlines()]
    assert [each["format"] for each in rewards] == [0.1, 0.1, 0]
    assert rewards[2]["format_fault"] == "Turn 5 has 2 <action> blocks, not one."
    assert [each["schema"] for each in rewards] == [0, 1, 0]  # the first and the last propose too many columns
    assert rewards[0]["proposed_columns"] == ["customers.currency", "customers.customerid", "customers.segment"]


@pytest.mark.parametrize("fence", ["```", "'''"])
@pytest.mark.parametrize("layout", [plain, chatml, list])
def test_layouts_agree(rollout, layout, fence):
    given = layout(rollout(SQL, {"plant": ["name"]}, fence=fence))
    trajectory = read_trajectory(given)
    assert (trajectory.sql, trajectory.format_fault) == (SQL, None)
    at = trajectory.position
    text = (given if at.message is None else given[at.message]["content"])[at.start : at.end]
    assert text == f"<schema>{json.dumps(trajectory.proposal)}</schema>"


@pytest.mark.parametrize("layout", [plain, chatml, list])
@pytest.mark.parametrize(
    ("told", "sound"),
    [('Error: near "FORM": syntax error', False), ("Error: no such column: x", True), ("7\tA syntax error", True)],
)
def test_feedback(rollout, layout, told, sound):
    assert (read_trajectory(layout(rollout(SQL, {}, told))).format_fault is None) == sound


def test_an_answer_in_a_thought_or_an_observation_is_none():
    thought = {"role": "assistant", "content": "<think>I could <answer>SELECT 1</answer></think>"}
    assert read_trajectory([thought, {"role": "user", "content": "<answer>SELECT 2</answer>"}]).sql is None


TAGS = [f"<{slash}{tag}>" for slash in ("", "/") for tag in ("think", "action", *PAYLOADS.values())]
PIECES = [*TAGS, *PAYLOADS, "<|im_start|>user\n", "<|im_start|>assistant\n", "<|im_end|>", "```", "'''", "\ud800"]
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["tables", "columns", "name"]), inner),
    max_leaves=8,
)
PROPOSALS = JSON.map(lambda value: f"<schema>{json.dumps(value)}</schema>")


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5) | PROPOSALS, max_size=30).map("".join))
def test_any_text_is_read(text):
    for given_as in (text, [{"role": "assistant", "content": text}]):
        trajectory = read_trajectory(given_as)
        links = links_named(trajectory.proposal)
        assert links is None or links.tables
        assert trajectory.format_fault or len(trajectory.turns) >= 4
        assert trajectory.sql is None or trajectory.sql.encode()
        if at := trajectory.position:
            assert text[at.start : at.end].startswith("<schema>")
            assert text[at.start : at.end].endswith("</schema>")


def named(**columns):
    return links_named({"tables": list(columns), "columns": {table: list(each) for table, each in columns.items()}})


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM T", named(t="")),
        ("SELECT * FROM t", named(t="ab")),
        ('SELECT A AS n FROM t WHERE b = "text" ORDER BY n', named(t="ab")),
        ("SELECT c FROM t JOIN u USING (a)", named(t="a", u="ac")),
        ("WITH w AS (SELECT b AS z FROM t) SELECT z FROM w", named(t="b")),
        ("SELECT b FROM t x WHERE EXISTS (SELECT 1 FROM u WHERE c = x.a)", named(t="ab", u="c")),
        ("SELECT a FROM t GROUP BY a HAVING sum(b) > 1", named(t="ab")),
        ("SELECT a FROM t ORDER BY b", named(t="ab")),
        ("SELECT b FROM t UNION SELECT c FROM u ORDER BY b", named(t="b", u="c")),
        ("SELECT FROM WHERE", None),
    ],
)
def test_gold_schema_from_sql(sql, expected):
    tables = {"T": "Ab", "u": "ac"}
    schema = Schema(Relation(name, tuple(Column(each, "") for each in tables[name])) for name in tables)
    assert links_used(sql, schema) == expected


@pytest.mark.parametrize(("columns", "expected"), [("ab", 1), ("abc", 0.6), ("abcd", 0.4), ("abcdefg", 0.1), ("a", 0)])
def test_precision_steps(columns, expected):
    assert schema_reward(named(t=columns), named(t="ab"), "recall_then_precision_strict", right=True) == expected
