"""Calibrates the offline judge's probabilities: ``python -m rose_validation.training DATA_FOLDER``."""
