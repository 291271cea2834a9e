"""Compares runs: a run with its baseline, many systems on a leaderboard, and one leaderboard with another."""
