"""Trains a model to explore a schema that it was not shown. Only the package `learning` needs PyTorch."""
