"""Readers that turn files, as users have them, into cases."""
