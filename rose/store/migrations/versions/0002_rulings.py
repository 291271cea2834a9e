"""Adds rulings, and whether each verdict of a run is sure."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("run_cases", sa.Column("sure", sa.Boolean))
    # Until now the offline judge never said whether it was sure. All other verdicts are.
    op.execute(
        "UPDATE run_cases SET sure = TRUE WHERE score IS NOT NULL"
        " AND (status LIKE 'prediction-%' OR run_id IN (SELECT id FROM runs WHERE judge <> 'offline'))"
    )
    op.create_table(
        "rulings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("dataset", sa.String(100), nullable=False, index=True),
        sa.Column("asked", sa.String(64), nullable=False, index=True),
        sa.Column("subject", sa.String(64), nullable=False, index=True),
        sa.Column("slot", sa.String(64), nullable=False, index=True),
        sa.Column("ruling", sa.JSON, nullable=False),
    )
    op.create_table(
        "run_rulings",
        sa.Column("run_id", sa.String(32), primary_key=True),
        sa.Column("question", sa.String(64), primary_key=True),
        sa.Column("rulings", sa.JSON, nullable=False),
    )
