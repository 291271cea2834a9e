"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "replies",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("reply", sa.JSON, nullable=False),
    )
    op.create_table(
        "instructions",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("text", sa.JSON, nullable=False),
    )
    op.create_table(
        "results",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("question", sa.String(64), nullable=False, index=True),
        sa.Column("result", sa.JSON, nullable=False),
    )
    op.create_table(
        "clocks",
        sa.Column("dataset", sa.String(64), primary_key=True),
        sa.Column("now", sa.DateTime, nullable=False),
    )
