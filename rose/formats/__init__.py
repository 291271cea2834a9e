"""Reads users' files of questions, golds and predictions into cases, and writes cases back."""
