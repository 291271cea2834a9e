"""Findings and curators' decisions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "findings",
        sa.Column("audit", sa.String(64), primary_key=True),
        sa.Column("question", sa.String(64), primary_key=True, index=True),
        sa.Column("finding", sa.JSON, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
    )
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("question", sa.String(64), nullable=False, index=True),
        sa.Column("decision", sa.JSON, nullable=False),
    )
