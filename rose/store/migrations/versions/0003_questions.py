"""Gives each question of a dataset an identity and a row."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
