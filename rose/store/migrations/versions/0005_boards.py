"""Leaderboards."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("public", sa.Boolean, nullable=False),
        sa.Column("previous", sa.String(32)),
        sa.Column("runs", sa.JSON),
        sa.Column("board", sa.JSON),
        sa.Column("created", sa.DateTime, nullable=False),
    )
