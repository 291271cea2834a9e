"""``rose run``: asks a system the questions of a dataset, and scores what it answers."""
