"""Which entries of a glossary a case is shown."""

import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.formats.glossary import glossary_from_text, read_glossary
from rose.judging import definitions
from rose.judging.definitions import definitions_for

FILLER = "".join(f"- Widget kind{n}: a widget of the customer's order that has code c{n}\n" for n in range(300))


def shown(text, asked, tables=(), names=(), characters=2000):
    glossary = glossary_from_text(f"{FILLER}\n{text}")
    return definitions_for(glossary, "shop", asked, tables, set(names), characters=characters)


def test_a_glossary_that_fits_is_given_whole_and_in_its_own_order():
    glossary = glossary_from_text("- Zeal: z\n- Awe: a")
    assert definitions_for(glossary, "shop", "Anything?", [], set(), characters=13) == ["Zeal: z", "Awe: a"]
    assert definitions_for(glossary, "shop", "Any awe?", [], set(), characters=12) == ["Awe: a"]


def test_a_case_that_touches_nothing_is_shown_nothing():
    assert shown("- Takings: money kept", "How tall is the fern?", ["plant"], ["height", "plant"]) == []


@pytest.mark.parametrize(
    ("entry", "asked"),
    [
        ("Lapsed company: none since May", "List the LAPSED COMPANIES"),
        ("Sales person: one with a quota", "How many salespeople?"),
        ("Dormant status: none since May", "Count dormant statuses"),
        ("Churn: lost in a month", "Who churned?"),
        ("Sign-up: a confirmed address", "Signups by week"),
        ("net_revenue: less refunds", "What was our Net Revenue?"),
        ("grossMargin: less cost", "gross margin by year"),
        ("Active customer: bought this year", "Which customers are active?"),
        ("Monthly recurring revenue: fees a month", "What is our MRR?"),
        ("Monthly recurring revenue: fees a month", "what is our mrr"),
        ("Cost of goods sold: what stock cost", "COGS last year"),
        ("Signup: a confirmed address", "Sign-ups by week"),
        ("Returns: plants brought back", "Is there a return?"),
        ("PO: a signed request", "How many POs are open?"),
        ("Takings (turnover, sales): money kept", "Turnover in May"),
        ("Takings: money kept. Also known as turnover.", "Turnover in May"),
        ("Café crédit: a voucher", "any cafe credits?"),
        ("Выручка: без возвратов", "Сумма выручки за май"),
        ("活跃用户\uff1a最近30天登录过", "上个月有多少活跃用户"),
        ("純売上\uff1a返品を除く", "先月の純売上はいくらですか"),
        ("순매출: 환불 제외", "지난달 순매출은 얼마입니까"),
        ("ยอดขาย: ไม่รวมภาษี", "เดือนที่แล้วยอดขายเท่าไร"),
        ("ARR: fees a year", "今年的\uff21\uff32\uff32是多少"),
    ],
)
def test_a_term_in_the_question_comes_first_though_the_sql_ignores_it(entry, asked):
    assert shown(f"- {entry}", asked, ["widget"], ["widget", "code", "kind7"])[0] == entry


def test_an_abbreviation_is_found_from_the_words_that_it_stands_for():
    assert shown("- LTV: all that one pays", "The mean life time value?") == ["LTV: all that one pays"]


def test_a_term_that_is_also_a_common_word_needs_its_capitals():
    assert shown("- IT: the computing staff", "Is it tall?") == []
    assert shown("- IT: the computing staff", "Who is in IT?") == ["IT: the computing staff"]


def test_part_of_a_term_is_enough_and_the_fuller_match_comes_first():
    text = "- Revenue: all\n- Net revenue: kept\n- Deferred revenue: owed"
    assert shown(text, "Net revenue?") == ["Net revenue: kept", "Revenue: all", "Deferred revenue: owed"]


def test_a_definition_brings_those_that_it_names_even_in_a_circle():
    text = "- Yield: takings over beds\n- Takings: the gross less refunds\n- Gross: before yield\n- Frost: cold"
    assert [line.partition(":")[0] for line in shown(text, "What is the yield?")] == ["Yield", "Takings", "Gross"]


def test_a_rule_without_a_term_comes_with_the_table_that_it_names():
    rule = "Always leave out rows of `payments` that were voided"
    assert shown(f"- {rule}", "How much came in?", ['"Finance"."Payments"']) == [rule]


def test_a_term_that_only_the_sql_uses_is_shown():
    assert shown("- Net revenue: kept", "How did we do?", ["sale"], ["net_revenue"]) == ["Net revenue: kept"]


def test_long_definitions_that_are_asked_for_share_the_room():
    text = "".join(f"- {term}: {'word ' * 300}\n" for term in ("Yield", "Takings")) + "- Frost: cold"
    lines = shown(text, "Yield, takings and frost?", characters=1000)
    assert sorted(line.partition(":")[0] for line in lines) == ["Frost", "Takings", "Yield"]
    assert "Frost: cold" in lines
    assert 990 < sum(map(len, lines)) <= 1000


def test_a_derived_metric_brings_its_inputs_their_columns_and_their_model():
    glossary = read_glossary(Path(__file__).parent / "nursery")
    lines = definitions_for(glossary, "shop", "What was our growth?", [], set(), characters=600)
    starts = ["Metric growth", "Metric net_revenue", "orders.status", "orders.amount", "Table orders"]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("table", "schemas"), [("mart.pot", {"mart"}), ("DB.RAW.POT", {"raw"}), ("pot", {"mart", "raw"})]
)
def test_columns_are_those_named_of_the_table_read(table, schemas):
    columns = {name: {"name": name, "description": "Described."} for name in ("id", "depth", "glaze")}
    paths = [("mart", "pot"), ("raw", "pot"), *(("mart", f"t{n}") for n in range(200))]
    nodes = {f"{s}.{t}": {"resource_type": "model", "schema": s, "name": t, "columns": columns} for s, t in paths}
    glossary = glossary_from_text(json.dumps({"nodes": nodes}))
    lines = definitions_for(glossary, "shop", "Which are deep?", [table], {"pot", "depth"}, characters=2000)
    assert lines == [f"{schema}.pot.depth: Described." for schema in sorted(schemas)]


def test_each_database_has_its_own_entries(tmp_path):
    (tmp_path / "shop.glossary.md").write_text("- Yield: takings for each bed")
    (tmp_path / "bank.glossary.md").write_text("- Yield: interest over price")
    glossary = read_glossary(tmp_path)
    lines = {db: definitions_for(glossary, db, "Yield?", [], set(), characters=99) for db in ("shop", "bank", "zoo")}
    assert lines == {"shop": ["Yield: takings for each bed"], "bank": ["Yield: interest over price"], "zoo": []}


def test_copies_of_a_glossary_share_one_index():
    glossary = glossary_from_text(f"{FILLER}- Only here: once")
    before = definitions._index.cache_info().misses
    for db_id in ("shop", "bank", "zoo"):
        definitions_for(pickle.loads(pickle.dumps(glossary)), db_id, "Widget kind3?", [], set(), characters=500)
    assert definitions._index.cache_info().misses == before + 1


WORDS = st.lists(
    st.sampled_from(["net", "sale", "pot", "the", "NS", "活", "跃", "a_b", "\u202e", "x" * 90]), min_size=1
)
PHRASES = WORDS.map(" ".join)


@given(st.lists(st.tuples(PHRASES, PHRASES), min_size=1), PHRASES, WORDS, st.integers(0, 900))
def test_the_lines_are_printable_and_fit(entries, asked, names, characters):
    glossary = glossary_from_text("".join(f"- {term}: {meaning}\n" for term, meaning in entries))
    lines = definitions_for(glossary, "shop", asked, names, set(names), characters=characters)
    assert sum(map(len, lines)) <= characters
    assert all(line and line.isprintable() for line in lines)
    assert lines == definitions_for(glossary, "shop", asked, names[::-1], set(names), characters=characters)
