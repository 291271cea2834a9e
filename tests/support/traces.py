"""Looks for a text wherever a store keeps anything, so that tables added later are searched too."""

import sqlalchemy as sa


def tables_holding(store, text):
    with store.reading() as connection:
        return {
            name
            for name in sa.inspect(connection).get_table_names()
            if any(text in repr(tuple(row)) for row in connection.execute(sa.text(f'SELECT * FROM "{name}"')))
        }


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
