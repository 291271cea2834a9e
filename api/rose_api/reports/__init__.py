"""Writes reports as CSV, Markdown and JUnit XML. Users' text is escaped, so it never becomes markup."""
