select cast(range as date) as day from range(date '2024-01-01', date '2025-01-01', interval 1 day)
