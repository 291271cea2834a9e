version: 2

models:
  - name: fct_orders
    description: One row for each order, cancelled ones too.
    config:
      alias: orders
      schema: sales
    columns:
      - name: order_id
        data_tests: [unique]
      - name: status
        description: "{{ doc('order_status') }}"
      - name: amount
        description: What was charged, before refunds.
      - name: is_trade
        description: Placed by a landscaper or another business.
        config:
          meta:
            synonyms: [wholesale]

semantic_models:
  - name: sales
    model: ref('fct_orders')
    defaults:
      agg_time_dimension: ordered_on
    entities:
      - {name: sale, type: primary, expr: order_id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
      - {name: state, type: categorical, expr: status}
      - name: channel
        type: categorical
        description: Who the order was for.
        expr: case when is_trade then 'trade' else 'retail' end
    measures:
      - {name: kept_amount, agg: sum, expr: amount - refunded, description: Money that was not paid back.}
      - {name: order_count, agg: count, expr: order_id}
      - {name: buyers, agg: count_distinct, expr: customer_id, create_metric: true}
      - name: large_order
        agg: percentile
        expr: amount
        agg_params: {percentile: 0.9}
      - name: closing_amount
        agg: sum
        expr: amount
        non_additive_dimension: {name: ordered_on, window_choice: max, window_groupings: [customer]}

metrics:
  - name: net_revenue
    label: Takings
    description: What delivered orders brought in, after refunds.
    type: simple
    type_params:
      measure: kept_amount
    filter: "{{ Dimension('sale__state') }} = 'delivered'"
  - name: trade_orders
    label: Trade orders
    type: simple
    type_params:
      measure:
        name: order_count
        filter: "{{ Dimension('sale__channel') }} = 'trade'"
        fill_nulls_with: 0
  - name: spend_per_buyer
    label: Spend per buyer
    type: ratio
    type_params:
      numerator: net_revenue
      denominator:
        name: buyers
        filter: "{{ TimeDimension('sale__ordered_on', 'month') }} >= '2024-01-01'"
  - name: growth
    label: Growth
    type: derived
    type_params:
      expr: net_revenue / earlier - 1
      metrics:
        - name: net_revenue
        - {name: net_revenue, alias: earlier, offset_window: 1 month}
  - name: weekly_buyers
    label: Weekly buyers
    type: cumulative
    type_params:
      measure: buyers
      cumulative_type_params: {window: 7 days}
  - name: return_rate
    label: Return rate
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        base_measure: buyers
        conversion_measure: {name: order_count}
        window: 30 days
