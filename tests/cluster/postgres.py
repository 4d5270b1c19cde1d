"""A PostgreSQL server of the tests' own, from Debian's package."""

import secrets
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psutil
import psycopg

PORT = 5432
ACCOUNT = "postgres"


class Postgres:
    """Its databases belong to a role that has a password and no special rights."""

    def __init__(self):
        self.password = secrets.token_hex(12)
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._numbers = count()

    def __enter__(self):
        # The temporary folder may be in memory, where a sync costs nothing.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/var/tmp"))
        shutil.chown(self._folder, ACCOUNT)
        self._run("initdb", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256", "--encoding=UTF8")
        self.start()
        self._administer(f"CREATE ROLE stream_fmm LOGIN PASSWORD '{self.password}'")
        return self

    def __exit__(self, *exception):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {PORT} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def crash(self):
        """No checkpoint is made, so the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def processes(self):
        server = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def new_database(self):
        """The address of an empty database."""
        name = f"store{next(self._numbers)}"
        self._administer(f"CREATE DATABASE {name} OWNER stream_fmm")
        return f"postgresql://stream_fmm:{self.password}@127.0.0.1:{PORT}/{name}"

    def _administer(self, sql):
        with psycopg.connect(host=str(self._folder), port=PORT, user=ACCOUNT, autocommit=True) as connection:
            connection.execute(sql)

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._folder / "data", *arguments]
        done = subprocess.run(command, user=ACCOUNT, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def query(address, sql, *values):
    with psycopg.connect(address) as connection:
        cursor = connection.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else None
