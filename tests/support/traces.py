"""Looks for a text wherever a store keeps anything, so that tables added later are searched too."""

import os
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa


def tables_holding(store, text):
    with store.reading() as connection:
        return {
            name
            for name in sa.inspect(connection).get_table_names()
            if any(text in repr(tuple(row)) for row in connection.execute(sa.text(f'SELECT * FROM "{name}"')))
        }


def files_holding(folder, text):
    """A worker may be deleting them meanwhile."""
    found = []
    for path in (Path(root, name) for root, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):
            found += [path] * (text.encode() in path.read_bytes())
    return found
