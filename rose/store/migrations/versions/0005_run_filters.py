"""Adds what the lists of runs and cases are filtered by."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
