"""The database file after a kill, on a full disk, and in a backup."""

import random
import re
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest

from service.messages.errors import StoreError
from service.store.sqlite import FILE_NAME, SQLiteDatabase
from tests.service.waiting import eventually

NOTES = 21


def note(number):
    return "INSERT INTO notes VALUES (?, ?)", (number, bytes(100 * number))


def notes(folder):
    with closing(SQLiteDatabase(folder)) as database:
        return len(database.read("SELECT * FROM notes"))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def killed(tmp_path):
    """A folder as a kill leaves it, with every commit still in the write-ahead log. Beside it is a stopped one."""
    with closing(SQLiteDatabase(tmp_path / "stopped")) as database:
        database.write([("CREATE TABLE notes (id, text)", ())])
        for number in range(NOTES):
            database.write([note(number)])
        subprocess.run(["cp", "-r", tmp_path / "stopped", tmp_path / "killed"], check=True)
    return tmp_path / "killed"


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1 << place % 8
    path.write_bytes(data)


def test_no_flipped_bit_in_the_log_is_silent(killed, tmp_path):
    size = (killed / f"{FILE_NAME}-wal").stat().st_size
    for place in [*range(0, 56, 3), *random.Random(0).sample(range(size), 30), size - 1]:
        folder = shutil.copytree(killed, tmp_path / "flipped", dirs_exist_ok=True)
        flip(folder / f"{FILE_NAME}-wal", place)
        before = files(folder)
        with pytest.raises(StoreError, match="acknowledged writes"):
            SQLiteDatabase(folder)
        assert files(folder) == before
    assert notes(killed) == NOTES


@pytest.mark.parametrize("index", [True, False])
def test_the_refusal_says_how_to_go_on(killed, index):
    log = killed / f"{FILE_NAME}-wal"
    flip(log, log.stat().st_size // 2)
    if not index:
        (killed / f"{FILE_NAME}-shm").unlink()
    with pytest.raises(StoreError) as refusal:
        SQLiteDatabase(killed)
    subprocess.run(re.search("`(.*)`", str(refusal.value))[1], shell=True, check=True)
    assert 0 < notes(killed) < NOTES


def test_a_lost_log_is_not_silent(killed):
    (killed / f"{FILE_NAME}-wal").unlink()
    with pytest.raises(StoreError, match="acknowledged writes"):
        SQLiteDatabase(killed)


@pytest.mark.parametrize("index", [True, False])
def test_a_write_that_the_kill_cut_short_is_no_damage(killed, index):
    log = killed / f"{FILE_NAME}-wal"
    whole = log.read_bytes()
    log.write_bytes(whole + whole[-8216:-100] + bytes(5000))
    if not index:
        (killed / f"{FILE_NAME}-shm").unlink()
    assert notes(killed) == NOTES


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("how", ["killed", "stopped"])
def test_reads_go_on_after_a_start_on_a_full_disk(killed, how):
    folder = killed.with_name(how)
    with full_disk():
        database = SQLiteDatabase(folder)
        for _ in range(2):
            with pytest.raises(StoreError):
                database.write([note(NOTES)])
            assert database.read("SELECT COUNT(*) FROM notes") == [(NOTES,)]
    database.write([note(NOTES)])
    assert database.read("SELECT COUNT(*) FROM notes") == [(NOTES + 1,)]
    database.close()


def backup(folder, data_dir):
    command = [sys.executable, "-m", "service.cli", "backup", folder, "--data-dir", data_dir]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_backup_taken_under_load_has_all_that_was_acknowledged_before(start_server, rig_on, tmp_path):
    server, stop, acknowledged = start_server(), Event(), []
    rig = rig_on(server).create().teach()

    def write():
        while not stop.is_set() and (start := 2 * len(acknowledged)) < 100_000:
            acknowledged.extend(rig.send(start, start + 2))

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        eventually(lambda: len(acknowledged) > 10)
        before = list(acknowledged)
        done = backup(tmp_path / "copy", server.data_dir)
        stop.set()
        writing.result()
    assert done.returncode == 0, done.stderr
    assert list(files(tmp_path / "copy")) == [FILE_NAME]
    restored = rig_on(start_server(tmp_path / "copy"))
    kept = restored.get_stream("/predictions", limit=100_000)["predictions"]
    assert len(before) <= len(kept) and kept == acknowledged[: len(kept)]
    assert restored.get("/rules") == rig.get("/rules")
    end = round(kept[-1]["end"])
    assert restored.send(end, end + 20, "leak")[-1]["label"] == "leak"


def test_a_backup_overwrites_nothing_and_copies_no_damage(killed, tmp_path):
    assert "holds a store already" in backup(tmp_path / "stopped", killed).stderr
    assert "has no store" in backup(tmp_path / "copy", tmp_path / "nowhere").stderr
    damaged = shutil.copytree(killed, tmp_path / "damaged")
    flip(damaged / f"{FILE_NAME}-wal", 20_000)
    assert "damaged" in backup(tmp_path / "copy", damaged).stderr
    assert not files(tmp_path / "copy")
    assert backup(tmp_path / "copy", killed).returncode == 0
    assert notes(tmp_path / "copy") == notes(killed) == NOTES
