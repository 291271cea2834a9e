nursery:
  target: test
  outputs:
    test:
      type: duckdb
      path: nursery.duckdb
