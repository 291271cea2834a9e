seeds:
  - name: raw_orders
    description: The till's export, before any cleaning.
