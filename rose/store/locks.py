"""Keeps a write from arriving just as the thing that it belongs to is removed or renamed.

Each function must be the first statement of its transaction. On SQLite a writer is always alone.
"""

import sqlalchemy as sa

_REMOVAL = 0x524F5346


def lock_for_removal(connection: sa.Connection) -> None:
    """Waits for the transactions that have locked removal out, and holds off new ones."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_REMOVAL)))


def lock_out_removal(connection: sa.Connection) -> None:
    """What this transaction finds from now on is neither removed nor renamed before it ends."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock_shared(_REMOVAL)))


def still_there(connection: sa.Connection, table: sa.Table, **equal: object) -> bool:
    """Whether the table has such a row, which then stays until the transaction ends."""
    lock_out_removal(connection)
    return bool(connection.scalar(sa.select(sa.exists().where(*(table.c[name] == v for name, v in equal.items())))))
