"""dbt's files as a glossary. test_dbt_build.py reads what dbt itself writes."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.errors import InputError
from rose.formats.glossary import glossary_from_text, read_glossary

NURSERY = Path(__file__).parent / "nursery"


def texts(glossary):
    return [each.text for each in glossary.definitions]


@pytest.mark.parametrize(
    "start",
    [
        "Metric net_revenue (Takings) = SUM(amount - refunded) FROM orders WHERE status = 'delivered', dated by"
        " ordered_on. What delivered orders brought in, after refunds. Money that was not paid back.",
        "Metric trade_orders = COALESCE(COUNT(order_id), 0) FROM orders WHERE (case when is_trade then 'trade' else",
        "Metric spend_per_buyer = net_revenue / (buyers where DATE_TRUNC('month', orders.ordered_on) >= '2024-01-01')",
        "Metric growth = net_revenue / earlier - 1, with earlier = (net_revenue 1 month earlier)",
        "Metric weekly_buyers = COUNT(DISTINCT customer_id) FROM orders, dated by ordered_on, over the last 7 days",
        "Metric return_rate = the share of (COUNT(DISTINCT customer_id) FROM orders, dated by ordered_on) followed"
        " within 30 days by (COUNT(order_id) FROM orders, dated by ordered_on) for the same customer",
        "Metric buyers = COUNT(DISTINCT customer_id) FROM orders",
        "Measure large_order = PERCENTILE_CONT(0.9) of amount FROM orders",
        "Measure closing_amount = SUM(amount) FROM orders, only at the last ordered_on of each customer_id",
        "Dimension channel = case when is_trade then 'trade' else 'retail' end in orders. Who the order was for.",
        "Table orders: One row for each order",
        "orders.status: Where the order stands. - `delivered`: the customer has the plants",
        "orders.is_trade (wholesale): Placed by",
        "Table raw_orders: The till's export",
        "landing.receipts_v2.total: In pence.",
    ],
)
def test_a_project_folder(start):
    assert sum(text.startswith(start) for text in texts(read_glossary(NURSERY))) == 1


def test_a_part_of_a_project_finds_the_docs_blocks_of_the_whole():
    whole = read_glossary(NURSERY)
    one_file = read_glossary(NURSERY / "models/marts/schema.yml")
    assert read_glossary(NURSERY / "dbt_project.yml") == whole
    assert read_glossary(NURSERY / "models/marts") == one_file
    assert set(one_file.definitions) < set(whole.definitions)


def test_a_project_is_read_from_its_own_paths_only(tmp_path):
    project = shutil.copytree(NURSERY, tmp_path / "copy")
    (project / "models").rename(project / "transform")
    with (project / "dbt_project.yml").open("a") as file:
        file.write("model-paths: [transform]\n")
    (project / "target").mkdir()
    (project / "target/stale.yml").write_text("models: [{name: stale, description: Gone.}]")
    (project / "transform/empty.yml").touch()
    assert read_glossary(project).digest == read_glossary(NURSERY).digest


def test_metrics_as_before_dbt_1_6():
    found = glossary_from_text("""
metrics:
  - name: takings
    model: ref('sale')
    calculation_method: sum
    expression: amount
    timestamp: sold_on
    window: {count: 14, period: day}
    filters:
      - {field: paid, operator: is, value: true}
      - {field: amount, operator: '>', value: 0}
  - {name: buyers, model: "ref('sale')", type: count_distinct, sql: buyer}
  - {name: spend, calculation_method: derived, expression: "{{metric('takings')}} / {{ metric('buyers') }}"}
""")
    assert texts(found) == [
        "Metric buyers = COUNT(DISTINCT buyer) FROM sale",
        "Metric spend = takings / buyers",
        "Metric takings = SUM(amount) FROM sale WHERE paid is true AND amount > 0, dated by sold_on,"
        " over the last 14 days at each date",
    ]
    assert found.definitions[1].uses == ("metric takings", "metric buyers")


def test_metrics_inside_a_model():
    found = glossary_from_text("""
models:
  - name: sale
    semantic_model: {enabled: true}
    agg_time_dimension: sold_on
    columns:
      - {name: id, entity: {type: primary, name: sale}}
      - {name: state_code, dimension: {type: categorical, name: state}}
    metrics:
      - {name: takings, type: simple, agg: sum, expr: amount, filter: "{{ Dimension('sale__state') }} = 1"}
metrics:
  - {name: so_far, type: cumulative, input_metric: takings, grain_to_date: month}
""")
    assert texts(found) == [
        "Metric so_far = takings, from the start of the month to each date",
        "Metric takings = SUM(amount) FROM sale WHERE state_code = 1, dated by sold_on",
    ]


def test_a_filter_names_the_table_whose_dimension_it_means():
    found = glossary_from_text("""
semantic_models:
  - name: sales
    model: ref('sale')
    entities: [{name: sale, type: primary}, {name: buyer, type: foreign}]
    dimensions: [{name: region, expr: shop_region}]
    measures: [{name: takings, agg: sum}]
  - name: buyers
    model: ref('shared', 'person')
    entities: [{name: buyer, type: primary}]
    dimensions: [{name: region, expr: home_region}]
metrics:
  - name: takings
    type: simple
    type_params: {measure: takings}
    filter:
      - "{{ Dimension('buyer__region') }} = 1 or {{ Dimension('sale__region') }} = 2"
      - "{{ Metric('visits', group_by=['buyer']) }} > 3"
  - {name: retired, description: Gone., config: {enabled: false}}
""")
    assert texts(found) == [
        "Metric takings = SUM(takings) FROM sale WHERE (person.home_region = 1 or shop_region = 2)"
        " AND (visits for each buyer) > 3"
    ]


def test_each_version_of_a_model_is_a_table():
    found = glossary_from_text("""
models:
  - name: pot
    latest_version: 1
    columns: [{name: depth, description: In inches.}]
    versions:
      - {v: 1, config: {alias: pots}}
      - {v: 2, columns: [{include: all}, {name: depth, description: In cm.}]}
metrics:
  - {name: a, model: "ref('pot')", type: max, sql: depth}
  - {name: b, model: "ref('pot', v=2)", type: max, sql: depth}
""")
    assert texts(found) == [
        "Metric a = MAX(depth) FROM pots",
        "Metric b = MAX(depth) FROM pot_v2",
        "pot_v2.depth: In cm.",
        "pots.depth: In inches.",
    ]


def manifest(*nodes, **metadata):
    described = ({"resource_type": "model", "description": "Described.", **node} for node in nodes)
    return json.dumps({"metadata": metadata, "nodes": dict(enumerate(described))})


def test_a_manifest_gives_real_names_and_the_database_where_it_matters():
    nodes = [
        {"name": "fct_pot", "alias": "pot", "schema": "public", "database": "mart"},
        {"name": "pot", "schema": "public", "database": "raw"},
        {"name": "bed", "schema": "public", "database": "mart", "resource_type": "snapshot"},
        {"name": "unique_pot", "resource_type": "test"},
    ]
    found = glossary_from_text(manifest(*nodes, generated_at="today"))
    assert [each.table for each in found.definitions] == ["public.bed", "mart.public.pot", "raw.public.pot"]
    assert found.digest == glossary_from_text(manifest(*nodes[::-1], generated_at="tomorrow")).digest


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


SCHEMA = json.dumps(yaml.safe_load((NURSERY / "models/marts/schema.yml").read_text().replace("doc(", "(")))


@settings(max_examples=60)
@given(st.data(), st.sampled_from([None, 1, True, "", "a__b", [], [[1]], {}, {"name": []}, [{"name": {}}], {1: 2}]))
def test_a_misshapen_setting_is_read_or_refused(data, value):
    document = json.loads(SCHEMA)
    found = list(places(document))
    parent, key = found[data.draw(st.integers(0, len(found) - 1))]
    parent[key] = value
    with suppress(InputError):
        assert texts(glossary_from_text(yaml.safe_dump(document, sort_keys=False)))
