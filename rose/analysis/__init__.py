"""Runs the two sides of a case, and works out what can be known about them without a model."""
