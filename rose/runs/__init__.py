"""Runs: the options, the plan, and the one runner that the command line, Python and the service all use."""
