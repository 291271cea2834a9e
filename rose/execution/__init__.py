"""Runs untrusted SQL under limits, and describes the databases it runs on."""
