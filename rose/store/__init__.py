"""What ROSE remembers between runs, in SQLite or PostgreSQL."""
