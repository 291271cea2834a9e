"""Finds wrong golds and ambiguous questions, proves them, and applies a curator's decisions."""
