sources:
  - name: till
    schema: landing
    tables:
      - name: receipts
        identifier: receipts_v2
        description: One row for each printed receipt.
        columns:
          - name: total
            description: In pence.

models:
  - name: days
    time_spine:
      standard_granularity_column: day
    columns:
      - name: day
        granularity: day
