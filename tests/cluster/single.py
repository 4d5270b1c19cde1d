"""One server process on PostgreSQL and without Ray, so that the store's tests are as quick as on SQLite."""

import os
import sys

from service.process.launch import ServerProcess
from tests.cluster.postgres import query


class PostgresServer(ServerProcess):
    def __init__(self, address, **settings):
        super().__init__("unused", **settings)
        self.address, self.program = address, ["-m", __name__, address]

    def query(self, sql, *values):
        return query(self.address, sql.replace("?", "%s"), *values)


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from pydantic import SecretStr

    from service.cli import main
    from service.cluster.epochs import prepare_store
    from service.cluster.postgres import PostgresDatabase
    from service.store import sqlite

    address = SecretStr(sys.argv.pop(1))
    prepare_store(address)
    sqlite.SQLiteDatabase = lambda folder: PostgresDatabase(address, 0, 1)
    main()
