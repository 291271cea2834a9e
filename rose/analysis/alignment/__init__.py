"""Finds one mapping of columns and rows under which two results carry the same information, or their difference."""

from rose.analysis.alignment.outcome import ELSE, Adjustment, Alignment, ChangedCell, Shown
from rose.analysis.alignment.search import align

__all__ = ["ELSE", "Adjustment", "Alignment", "ChangedCell", "Shown", "align"]
