"""Copies BIRD's SQLite databases to a server. BIRD's own dumps for PostgreSQL and MySQL are not in the test data."""

import sqlite3
from contextlib import closing

POSTGRES_TYPES = {"INTEGER": "bigint", "REAL": "real", "DATE": "date", "DATETIME": "timestamp"}
MYSQL_TYPES = {"INTEGER": "bigint", "REAL": "double", "DATE": "date", "DATETIME": "datetime"}


def tables_of(path):
    """Yields each table's name, its columns' names and declared types, its primary key, and its rows."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as source:
        names = source.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        for (name,) in names.fetchall():
            info = source.execute("SELECT name, upper(type), pk FROM pragma_table_info(?)", (name,)).fetchall()
            key = [column for column, _, place in info if place]
            yield name, [each[:2] for each in info], key, source.execute(f'SELECT * FROM "{name}"').fetchall()


def copy_to_postgres(path, connection):
    """Into a schema named after the file. As in BIRD's dump, a plain name is in lower case."""

    def spelt(name):
        return f'"{name.lower() if name.isidentifier() else name}"'

    connection.execute(f"CREATE SCHEMA {path.stem}")
    for name, columns, key, rows in tables_of(path):
        parts = [f"{spelt(column)} {POSTGRES_TYPES.get(kind, 'text')}" for column, kind in columns]
        parts += [f"PRIMARY KEY ({', '.join(map(spelt, key))})"] * bool(key)
        table = f"{path.stem}.{spelt(name)}"
        connection.execute(f"CREATE TABLE {table}({', '.join(parts)})".encode())
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    connection.execute("ANALYZE")


def copy_to_mysql(path, connection):
    """Into a database named after the file."""
    cursor = connection.cursor()
    cursor.execute(f"CREATE DATABASE {path.stem} CHARACTER SET utf8mb4")
    for name, columns, key, rows in tables_of(path):
        texts = {column: "varchar(200)" if column in key or "_id" in column else "text" for column, _ in columns}
        parts = [f"`{column}` {MYSQL_TYPES.get(kind, texts[column])}" for column, kind in columns]
        parts += [f"PRIMARY KEY (`{'`, `'.join(key)}`)"] * bool(key)
        cursor.execute(f"CREATE TABLE {path.stem}.`{name}`({', '.join(parts)})")
        cursor.executemany(f"INSERT INTO {path.stem}.`{name}` VALUES ({', '.join(['%s'] * len(columns))})", rows)
