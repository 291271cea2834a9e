"""What a query reads, tests, measures and ranks, apart from how it is written, and where two queries differ in that."""

from rose.analysis.logic.departures import Departure, departures, same_sort_key
from rose.analysis.logic.parts import Output, Reading
from rose.analysis.logic.reader import reading_of

__all__ = ["Departure", "Output", "Reading", "departures", "reading_of", "same_sort_key"]
