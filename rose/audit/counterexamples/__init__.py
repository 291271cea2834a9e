"""Small databases on which two queries that agree on the real data give different results."""

from rose.audit.counterexamples.search import Counterexample, separate

__all__ = ["Counterexample", "separate"]
