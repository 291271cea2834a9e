"""Sets runs against each other: a run and its baseline, a leaderboard, and two leaderboards."""
