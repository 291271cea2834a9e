"""Mechanical facts about queries and their results, one module a kind."""
