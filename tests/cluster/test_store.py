"""The tests of the single process's store that do not look at SQLite's file, on PostgreSQL."""

import sqlite3
from contextlib import ExitStack, closing

import psycopg
import pytest

from service.process.launch import ServerProcess
from service.store.sqlite import FILE_NAME
from tests.cluster.postgres import query
from tests.cluster.single import PostgresServer
from tests.plant.test_keeping import *  # noqa: F403
from tests.servers import connect
from tests.service.conftest import rig_on  # noqa: F401
from tests.service.test_damage import test_damage_is_reported_and_costs_only_its_own_rows  # noqa: F401
from tests.service.test_fixtures import FOR_EVER, check_carries_on, old_rows, unpack
from tests.service.test_recovery import (  # noqa: F401
    test_a_timeout_a_key_and_a_deletion_outlive_a_kill,
    test_snapshots_keep_the_journal_short,
    test_timers_start_again_at_boot,
)
from tests.service.test_retention import (  # noqa: F401
    test_a_rebuild_names_the_labels_whose_samples_are_gone,
    test_old_timestamps_do_not_shorten_retention_and_a_deleted_model_leaves_no_rows,
    test_what_a_label_covers_outlives_the_limits_and_a_label_is_told_when_it_reaches_past_them,
    test_windows_and_keys_expire_by_their_arrival,
)

FORMAT_1_CLUSTER = """
CREATE TABLE pool (store TEXT NOT NULL, size BIGINT NOT NULL);
CREATE TABLE owners (slot BIGINT PRIMARY KEY, epoch BIGINT NOT NULL, signed BIGINT NOT NULL,
    commits BIGINT NOT NULL, CONSTRAINT fence CHECK (signed = epoch));
INSERT INTO pool VALUES ('0123456789ab', 4);
"""


@pytest.fixture
def start_server(postgres):
    address = postgres.new_database()
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(PostgresServer(address, **settings))


def test_owners_that_start_together_upgrade_format_1_once_and_whole(cluster, tmp_path):
    """Release 0.1 made its tables with the same statements in both databases."""
    expected, address = unpack("format-1.tar.xz", tmp_path), cluster.postgres.new_database()
    query(address, FORMAT_1_CLUSTER)
    with closing(sqlite3.connect(tmp_path / "killed" / FILE_NAME)) as old, psycopg.connect(address) as new:
        for (statement,) in old.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"):
            new.execute(statement)
        for table, rows in old_rows(tmp_path / "killed").items():
            for row in rows:
                new.execute(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(row))})", row)
    front = ServerProcess("unused", ray=cluster.ray.address, database=address, owners=2, **FOR_EVER)
    try:
        with front, connect(front.url) as http:
            check_carries_on(http, expected)
    finally:
        cluster.run("stop-owners", "--database", address)
