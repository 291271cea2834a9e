"""The room that a store takes on disk."""

from pathlib import Path

import sqlalchemy as sa

from rose.store.store import Store
from rose.store.tables import metadata


def compact(store: Store) -> None:
    """Writes the tables afresh, which also drops the bytes that removed rows had left in them."""
    with store.reading() as connection:
        if store.engine.name == "sqlite":
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")


def size_of(store: Store) -> int:
    if store.engine.name == "sqlite":
        files = (Path(f"{store.engine.url.database}{end}") for end in ("", "-wal"))
        return sum(file.stat().st_size for file in files if file.exists())
    with store.reading() as connection:
        return sum(connection.scalar(sa.select(sa.func.pg_total_relation_size(name))) for name in metadata.tables)
