"""Scores conversations turn by turn: BIRD-Interact, LiveSQLBench and Spider-style multi-turn files."""
