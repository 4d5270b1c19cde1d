import sqlite3
from contextlib import closing

from service.store.sqlite import FILE_NAME


def rows_in(server, table, figure="COUNT(*)"):
    with closing(sqlite3.connect(f"file:{server.data_dir / FILE_NAME}?mode=ro", uri=True)) as database:
        return database.execute(f"SELECT {figure} FROM {table}").fetchone()[0]
