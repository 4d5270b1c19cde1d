"""Stores that are refused. The server's own way in is used, without the cost of a process for each case."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from service.messages.errors import StoreError
from service.process.launch import LaunchError, ServerProcess
from service.process.server import open_owner
from service.settings import Settings
from service.store.sqlite import FILE_NAME
from tests.servers import connect
from tests.service.rig import Rig


@pytest.fixture(scope="module")
def sound_store(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("sound")) as server, connect(server.url) as http:
        Rig(http).create().teach()
    return server.data_dir


def run_sql(sql):
    def damage(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(sql)

    return damage


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (run_sql("PRAGMA user_version = 99"), "newer format 99"),
        (run_sql("UPDATE store_format SET version = 99"), "upgrade stream-fmm"),
        (run_sql("DROP TABLE labels"), "no such table"),
        (run_sql("UPDATE snapshots SET data = substr(data, 1, length(data) - 1)"), "damaged"),
        (run_sql("DELETE FROM snapshots"), "cannot be read"),
        (run_sql("UPDATE models SET labels = 1"), "damaged"),
        (rewrite(lambda data: b""), "damaged"),
        (rewrite(lambda data: b"not a database" * 999), "damaged"),
        (rewrite(lambda data: data[: len(data) // 2]), "damaged"),
        (rewrite(lambda data: data[:16384] + b"\xff" * 65536 + data[16384 + 65536 :]), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_untouched(sound_store, tmp_path, damage, message):
    folder = shutil.copytree(sound_store, tmp_path / "data")
    damage(folder / FILE_NAME)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(StoreError, match=message):
        asyncio.run(open_owner(Settings(data_dir=folder)))
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_a_second_server_on_the_folder_or_the_port_is_refused(start_server, rig_on, tmp_path):
    first = start_server()
    with pytest.raises(LaunchError, match=r"^Error: .* in use by another server"):
        start_server()
    with pytest.raises(LaunchError, match=r"^Error: cannot listen"):
        start_server(tmp_path / "other", port=first.settings["port"])
    assert rig_on(first).create().teach().get()["learned"] == 60


def test_a_damaged_page_costs_only_its_row(start_server, rig_on):
    server = start_server()
    rig = rig_on(server).create()
    given = [rig.send(start, start + 128) for start in (0, 128)]
    server.stop()
    with closing(sqlite3.connect(path := server.data_dir / FILE_NAME)) as database:
        query = "SELECT MIN(pageno) FROM dbstat WHERE name = 'windows' AND pagetype = 'overflow'"
        [(page,)] = database.execute(query)
    rig = rig_on(server.start())
    with path.open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(b"\x7f" * 8192)
    rig.send(256, 258)  # The first write makes the server read afresh.
    assert rig.get_stream("/predictions", end=256)["predictions"] == given[1]
    assert rig.get()["damaged"] == 1
