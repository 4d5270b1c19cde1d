"""A cluster's backup, on a real database and without Ray."""

import os
import subprocess
import sys
from contextlib import closing

from pydantic import SecretStr

from service.cluster.epochs import prepare_store
from service.cluster.postgres import PostgresDatabase
from service.store.schema import HISTORY
from tests.cluster.postgres import query


def backup(folder, address):
    command = [sys.executable, "-m", "service.cli", "backup", folder]
    return subprocess.run(
        command, env=os.environ | {"STREAM_FMM_DATABASE": address}, capture_output=True, text=True
    )


def test_a_backup_is_restored_to_a_store_that_takes_writes(postgres, tmp_path):
    first, second = postgres.new_database(), postgres.new_database()
    prepare_store(SecretStr(first))
    with closing(PostgresDatabase(SecretStr(first), 0, 1)) as database:
        database.write([(HISTORY.upsert(1), (1, 1, b"{}", 0))])
        assert backup(tmp_path, first).returncode == 0
    subprocess.run(["pg_restore", "--no-owner", "--dbname", second, tmp_path / "store.dump"], check=True)
    prepare_store(SecretStr(second))
    with closing(PostgresDatabase(SecretStr(second), 0, 1)) as database:
        database.write([(HISTORY.upsert(1), (1, 2, b"{}", 0))])
    assert query(second, "SELECT id FROM history ORDER BY id") == [(1,), (2,)]


def test_a_failed_backup_leaves_no_file_and_shows_no_password(postgres, tmp_path):
    done = backup(tmp_path, postgres.new_database() + "-missing")
    assert done.returncode == 1 and "does not exist" in done.stderr
    assert postgres.password not in done.stderr and not any(tmp_path.iterdir())
