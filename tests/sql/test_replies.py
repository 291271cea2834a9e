"""The rule that finds the final SQL in a model's reply."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.engines import dialects
from rose.engines.postgres import POSTGRES
from rose.engines.sqlite import SQLITE
from rose.sql.replies import final_sql, portable_sql

FINAL, DRAFT = "SELECT count(*) FROM port", "SELECT name FROM ship"
# <F> stands for the final query, and <D> for a draft.
REPLIES = [
    # Reasoning
    "<think>ok</think><F>",
    "<think>\n```sql\n<D>\n```\n</think>\n\n<F>",
    "<think>\n```sql\n<D>\n```\n</think>\n\n```sql\n<F>\n```",
    "<THINKING>It's <D>, isn't it?</THINKING>\n<F>",
    "<reasoning>I could say <answer><D></answer></reasoning><F>",
    "Let's see.\n```sql\n<D>\n```\nNo, that's wrong.\n</think>\n<F>",
    "<D>\n</think>\n<F>",
    "<D>\nhmm that's wrong</think>Here's the query:\n<F>",
    "Maybe <answer><D></answer>? No.</think><F>",
    "Try\n```sql\n<D>\n</think>\n<F>",
    "Try\n```python\nx = 1\n</think>\n<F>",
    "<think>I end with </think>, then maybe:\n<D>\n</think><F>",
    "<think>a</think>```sql\n<D>\n```<think>no</think><F>",
    "```sql\n<F>\n```\n<reasoning>Not this:\n<D>\n</reasoning>",
    "[THINK]<D>[/THINK]<F>",
    "<|channel|>analysis<|message|>```sql\n<D>\n```<|end|><|start|>assistant<|channel|>final<|message|><F><|return|>",
    "<|begin_of_thought|><D><|end_of_thought|><|begin_of_solution|><F><|end_of_solution|>",
    '<tool_call>{"sql": "<D>"}</tool_call><tool_response>```sql\n<D>\n```</tool_response>\n<F>',
    # Tags
    "<answer><F></answer>",
    "<answer>\n```sql\n<F>\n```\n</answer>",
    "<answer>'''sql\n<F>\n'''</answer>",
    "<answer>'''\n<F>\n'''</answer>",
    "<answer>The query is:\n<F>\nIt counts the ports.</answer>",
    "<answer><D></answer> No, wait. <answer><F></answer>",
    "<answer><F></answer>\nYou could also try:\n```sql\n<D>\n```",
    "```sql\n<D>\n```\n<answer><F>",
    "I put it in <answer> tags: <answer><F></answer>, as <answer> asks.",
    "<think>Perhaps <D>.\n<answer><F></answer>",
    "<answer><F></answer><think>Or <D>",
    "<sql><D></sql><observation>3</observation><solution><F></solution>",
    "<SQL><F></SQL>",
    "<F><|im_end|>",
    "<F></s>",
    "<F><\uff5cend\u2581of\u2581sentence\uff5c>",
    # Fences
    "```<F>```",
    "```sql <F>```",
    "``` sql\r\n<F>\r\n```\r\n",
    "```\n<F>\n```",
    "````sql\n<F>\n````",
    "~~~sql\n<F>\n~~~",
    "```tsql\n<F>\n```",
    "```vbnet\n<F>\n```",
    "```sql\n<F>",
    "<F>\n```",
    "<F>```",
    "<F>\n```\nThis counts the ports.",
    "<D>\n```\nNo, wait:\n```sql\n<F>\n```",
    "With this schema:\n```sql\n<F>\n```",
    "Select the ports:\n```sql\n<F>\n```",
    "Select ports\n```sql\n<F>\n```",
    "Select the port's name:\n```sql\n<F>\n```\nThat's all.",
    "With `port`, use ```<F>``` with care",
    "(Assuming SQLite.)\n```sql\n<F>\n```",
    "1. Write it:\n   ```sql\n   <F>\n   ```\n2. Run it.",
    "```sql\n<D>\n```\nBetter:\n```sql\n<F>\n```",
    "```sql\nSELECT 'a FROM t\n```\nOops, it's broken.\n```sql\n<F>\n```",
    "```sql\n<D>\n```\nThat is wrong. Final answer:\n<F>",
    "```sql\n<F>\n```\nOutput:\n```\ncount(*)\n--------\n3\n```",
    "```sql\n<F>\n```\n```sql\n+---+\n| 3 |\n+---+\n```",
    "```sql\n<F>\n```\n```output\nSELECT 3\n```",
    '```sql\n<F>\n```\nIn Python:\n```python\nwith connect() as c:\n    c.execute("""\n<D>\n""")\n```',
    "```sql\n<F>\n```\n```\nfrom sqlite3 import connect\n```",
    "```sql\nCREATE TABLE port(id INT);\n```\n```sql\n<F>\n```\nFor speed:\n```sql\nCREATE INDEX i ON port(id);\n```",
    "```sql\n<F>\n```\nTo filter, add:\n```sql\nWHERE id > 1\n```",
    "```sql\n<F>\n```\nIt uses `<D>`.",
    "```sql\n<F>\n```\nExplanation:\nSELECT count(*) counts the rows.\nFROM port names a table",
    "```sql\n<F>\n```\n- **SELECT**: picks columns\n- Note: select only ports",
    # Prose
    "Here's the query:\n\n<F>",
    "Here is my query\n\n<F>",
    "SQL: <F>",
    "sql\n<F>",
    "**Answer:** <F>",
    "<F>\n\nThis query counts the ports.",
    "<F>\nIt returns 3.",
    "<F>\nExplanation: counts rows",
    "<F>\n\n**Explanation**\n- `count(*)` counts",
    "<F>\n\n- This counts every port",
    "<F>\n\n| n |\n|---|\n| 3 |",
    "<F>\n\nWhere port is the table's name.",
    "<F>\n\nWith this, you get the count.",
    "\u67e5\u8be2\u5982\u4e0b\uff1a\n<F>\n\u8fd9\u4f1a\u7edf\u8ba1\u6e2f\u53e3\u3002",
    "Voici la requ\u00eate :\n<F>\n\nElle compte les ports.",
    "First try:\n<D>\n\nThat misses some. Final:\n<F>",
    "The query is `<F>`.",
    "`<F>`",
    "<F>\n\nLet me know if you need more",
    "<F>\n\nthis counts the ports.",
    "<F>\nNOTE: counts rows",
    "Question: how many?\nSQLQuery: <F>\nSQLResult: [(3,)]\nAnswer: 3",
    "[SQL]<F>[/SQL]",
    # JSON
    '{"sql": "<F>"}',
    '{"query": "How many ports?", "SQL": "<F>", "reasoning": "not ```sql\\n<D>\\n```"}',
    '{"sql": "<D>", "final_sql": "<F>"}',
    '```json\n{"sql_query": "```sql\\n<F>\\n```"}\n```',
    '<think><D></think>Here it is:\n{"answer": "<F>"}\nDone.',
    '<answer>{"sql": "<F>"}</answer>',
]


def written(template, final=FINAL, draft=DRAFT):
    return template.replace("<F>", final).replace("<D>", draft)


@pytest.mark.parametrize("template", REPLIES)
def test_the_final_query_is_taken(template):
    for dialect in dialects():
        assert final_sql(written(template), dialect).sql == FINAL, dialect.name
    if "CREATE" not in template:  # which a write task would take
        assert portable_sql(written(template)) == FINAL


@pytest.mark.parametrize(
    "template",
    ["The SQL query is <F>", "To count them, run <F>.", "Answer: <F>.", "<F>; Hope it helps", "<F>;\n\n**Why**"],
)
def test_a_query_within_a_sentence(template):
    assert final_sql(written(template), SQLITE).sql.rstrip(";") == FINAL


@pytest.mark.parametrize("sql", ["SELECT\nTotal: sum(n),\n\nMost: max(n)\nFROM t", "FROM port", "SELECT [sql] FROM t"])
def test_less_common_syntax_stays_whole_in_a_fence(sql):
    for dialect in dialects():
        assert final_sql(f"```sql\n{DRAFT}\n```\nOr:\n```sql\n{sql}\n```", dialect).sql == sql


def test_a_heading_is_prose():
    assert final_sql(f"### Query\n{FINAL}\n### Explanation\nIt counts.", SQLITE).sql == FINAL


@pytest.mark.parametrize("template", REPLIES)
@pytest.mark.parametrize("final", ["select id from port where name = 'x'", "SELECT count( FROM port x y z"])
def test_a_final_query_in_lower_case_or_a_broken_one_still_beats_the_draft(template, final):
    if "vbnet" not in template:  # under another language's name, only capitals tell SQL
        assert final_sql(written(template, final), SQLITE).sql == final


@pytest.mark.parametrize("final", ["SELEC count(*) FROM port", "SELECT", "DROP TABLE port", "-- no such data", ""])
@pytest.mark.parametrize("template", ["```sql\n<D>\n```\nBetter:\n```sql\n<F>\n```", "```sql\n<D>\n```\n```sql\n<F>"])
def test_a_spoilt_last_fence_does_not_revive_the_draft(template, final):
    assert final_sql(written(template, final), SQLITE).sql == final


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("<think>```sql\n<D>\n```", "never closed"),
        ("<think>So <answer><D></answer>, unless", "never closed"),
        ("```sql\n<D>\n```<think>No, because", "never closed"),
        ("<think>```sql\n<D>\n```</think>", "outside its reasoning"),
        ("```sql\n<D>\n```</think>I cannot tell.", "follows its reasoning"),
        ("```sql\n<D>\n```<answer>There are three.</answer>", "<answer> has no query"),
        ("```sql\n<D>\n```<answer>", "<answer> has no query"),
        ("I cannot answer that.", "no query"),
        ("Select the ports you like.\nThen ask again.", "no query"),
        ("```python\nprint(3)\n```", "no query"),
        ('{"reasoning": "```sql\\n<D>\\n```", "sql": null}', "JSON has no query"),
        ('{"reasoning": "first ```sql\n<D>```, then', "cut short"),
    ],
)
def test_when_nothing_can_be_taken_the_account_says_why(reply, why):
    final = final_sql(written(reply), SQLITE)
    assert final.sql is None
    assert why in final.account


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT '```sql\nSELECT 2\n```'",
        "SELECT 1 -- </think> SELECT 2",
        "/* <think> */ SELECT 1 /* <answer>SELECT 2</answer> */",
        "-- Try this:\n-- ```sql\nSELECT 1",
        "SELECT a<think>b, [think], ```x` FROM t",
        "SELECT 'one.\n\nThis is the second line.'",
        "Select name\n\nFrom port\n\nWhere id > 1.",
        "SELECT name FROM port WHERE name LIKE's the%'",
        "SELECT a\nFROM t\n\nUNION\n\nSELECT b FROM u;\n",
        # Mending or trimming these would let a broken prediction pass.
        "SELECT 1; SELECT 2",
        "SELECT 1;\nDrop table port",
        "SELECT a FROM t; WHERE a = 1",
        "SELECT a FROM t\n\nWHER a = 1",
        "SELECT a FROM t\nWHERE a = the first.",
        "SELECT a FROM t\nWhere a = the first.",
        "SELECT a FROM t WHERE b = 'Bob's house'",
        "EXPLAIN\nSELECT 1",
        "FETCH a FROM t UNION\nSELECT b FROM u",
        "Selct a from t union all\nSELECT b FROM u",
        "WTIH a AS (\nSELECT 1\n)\nSELECT * FROM a",
        "SUMMARIZE\nSELECT 1",
        "Explain query plan SELECT a FROM t",
        "Selct a from t union SELECT b FROM u",
    ],
)
def test_plain_sql_is_left_alone(sql):
    assert (final_sql(sql, SQLITE).sql, final_sql(sql, SQLITE).account) == (sql, "")


def test_literals_are_those_of_the_engine():
    sql = "SELECT $$</answer>$$"
    assert final_sql(f"<answer>{sql}</answer>", POSTGRES).sql == sql
    assert portable_sql(f"<answer>{sql}</answer>") == f"<answer>{sql}</answer>"  # left for the engine to decide


def test_a_write_task_takes_the_write_and_not_the_query_that_checks_it():
    write = "BEGIN;\nUPDATE port SET id = 2;\nCOMMIT;"
    assert final_sql(f"```sql\n{write}\n```\nCheck:\n```sql\n{FINAL}\n```", SQLITE, writes=True).sql == write


def test_a_list_of_fenced_statements_keeps_them_all():
    script = "```sql\nDELETE FROM a\n```\n;\n```sql\nDELETE FROM b\n```"
    assert final_sql(script, SQLITE, writes=True).sql == "DELETE FROM a\n;\nDELETE FROM b"


MARKS = ["```", "```sql", "<think>", "</think>", "<answer>", "</answer>", "<|im_end|>", "~~~", '{"sql": 1}']
TEXTS = st.lists(st.sampled_from([*MARKS, " ", "This is the end.", "Note: ", ";", "SELECT 2"]), max_size=5).map("".join)
CLAUSES = st.one_of(
    TEXTS.map(lambda text: f"AND name <> 'a\n\n{text}z'"),
    TEXTS.map(lambda text: f"/* {text} */ AND 1"),
    TEXTS.map(lambda text: f"-- {text}\nAND 1"),
    st.sampled_from(["and id < 3", "OR id IN (\nSELECT 1\n)", "And Name Glob 'x'", "AND x NO SUCH SYNTAX"]),
)
QUERIES = st.builds(
    lambda start, gap, clauses: gap.join([start, *clauses]),
    st.sampled_from(
        ["SELECT id FROM port WHERE 1", "with p as (select 1) select * from p where 1", "SELECT p.*\nFROM p WHERE 1"]
    ),
    st.sampled_from([" ", "\n", "\r\n", "\n\n"]),
    st.lists(CLAUSES, max_size=3),
)
THOUGHTS = st.lists(
    st.sampled_from(["It's odd. ", "\n", DRAFT, f"```sql\n{DRAFT}\n```", f"<answer>{DRAFT}</answer>", "```", "'"])
).map(lambda parts: f"<think>{''.join(parts)}</think>")
LEADS = st.sampled_from(["", "With this schema:\n", "Here's one.\n\n", f"```sql\n{DRAFT}\n```\nOr better:\n"])
WRAPPERS = st.sampled_from(["<F>", "```sql\n<F>\n```", "```\n<F>\n```", "<answer><F></answer>", "json"])
TAILS = st.sampled_from(["", "\n", "\n\nThat's the query.", "\n```\n3\n```", "<|im_end|>"])


@given(QUERIES, st.sampled_from(dialects()))
def test_no_query_is_altered(sql, dialect):
    final = final_sql(sql, dialect)
    assert (final.sql, final.account) == (sql, "")


@given(st.just("") | THOUGHTS, LEADS, WRAPPERS, QUERIES, TAILS, st.sampled_from(dialects()))
def test_any_query_comes_back_out_of_any_reply(thought, lead, wrapper, sql, tail, dialect):
    wrapped = json.dumps({"sql": sql}) if wrapper == "json" else wrapper.replace("<F>", sql)
    assert final_sql(thought + lead + wrapped + tail, dialect).sql.strip() == sql


@given(st.lists(st.sampled_from([*MARKS, *"'\"`:\n ({;", "'''", "--", "/*", FINAL, "With this.", "\ud800"])))
def test_any_text_is_read_and_nothing_is_made_up(pieces):
    final = final_sql(text := "".join(pieces), SQLITE)
    assert final.account if final.sql is None else all(part in text for part in final.sql.split("\n;\n"))
