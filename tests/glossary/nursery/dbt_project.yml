name: nursery
profile: nursery
flags:
  send_anonymous_usage_stats: false
models:
  nursery:
    +materialized: table
