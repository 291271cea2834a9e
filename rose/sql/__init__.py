"""Reads SQL text without running it."""
