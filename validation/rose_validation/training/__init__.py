"""Trains and cross-validates the offline judge: ``python -m rose_validation.training DATA_FOLDER``."""
