import sqlite3
from contextlib import closing

from service.store.sqlite import FILE_NAME


def query(server, sql, *values):
    """A server on another database than SQLite has a `query` of its own."""
    if hasattr(server, "query"):
        return server.query(sql, *values)
    address = f"file:{server.data_dir / FILE_NAME}?mode={'ro' if sql.startswith('SELECT') else 'rw'}"
    with closing(sqlite3.connect(address, uri=True)) as database, database:
        return database.execute(sql, values).fetchall()


def rows_in(server, table, figure="COUNT(*)"):
    return query(server, f"SELECT {figure} FROM {table}")[0][0]
