"""Every release opens the stores and exports of all earlier ones."""

import json
import resource
import sqlite3
import tarfile
from contextlib import closing

import pytest

from service.messages.errors import StoreError
from service.runtime.migration import migrate
from service.settings import Settings
from service.store import format1
from service.store.sqlite import FILE_NAME, SQLiteDatabase
from tests.servers import connect
from tests.service.make_fixture import FOLDER, KEYED, facts, shaken
from tests.service.rig import Rig, ok, refused

# A fixture's rows arrived on the day that it was made.
FOR_EVER = {"retention_days": 1e6, "sample_retention_days": 1e6, "idempotency_hours": 1e7}
FIXTURES = sorted(path.name for path in FOLDER.glob("*.tar.xz"))


def unpack(name, folder):
    with tarfile.open(FOLDER / name) as fixture:
        fixture.extractall(folder, filter="data")
    return json.loads((folder / "facts.json").read_text())


def check_carries_on(http, expected):
    """For any server on a fixture's store."""
    rig = Rig(http)
    ok(http.post("/v1/models/rows/learn", **KEYED))
    assert facts(http) == expected and not rig.get()["damaged"]
    assert ok(http.post("/v1/models/rows/predict", json={"x": KEYED["json"]["x"]}))["label"] == "wide"

    reply = rig.post(shaken(80, 82, "leak"), complete_until=82)
    assert (reply["duplicates"], [p["label"] for p in reply["predictions"]]) == (61, ["leak"])
    for start, state in (0, "normal"), (2, "leak"), (4, "jam"):
        answers = rig.post(shaken(start, start + 2, state), "new", complete_until=start + 2)["predictions"]
        assert [answer["label"] for answer in answers] == [state]
    assert rig.label(40, 60, "normal")["windows"] == 10
    assert rig.unlabel({"id": 2}, "teacher")["unlearned"] == 30
    assert rig.get()["learned"] == expected["model"]["learned"] + 1 + 10 - 30
    assert rig.unlabel({"id": 4}, "gone")["unlearned"] == 10
    assert sorted(rig.get()["classes"]) == ["leak", "normal"]


@pytest.mark.parametrize("how", ["stopped", "killed"])
@pytest.mark.parametrize("name", FIXTURES)
def test_a_stored_fixture_opens_whole_and_carries_on(start_server, tmp_path, name, how):
    expected = unpack(name, tmp_path)
    server = start_server(tmp_path / how, **FOR_EVER)
    server.kill()
    with connect(server.start().url) as http:
        check_carries_on(http, expected)


@pytest.mark.parametrize("name", FIXTURES)
def test_an_exported_fixture_is_imported_and_recognises_its_classes(http, model, tmp_path, name):
    expected, rig = unpack(name, tmp_path), Rig(http, model)
    imported = ok(http.post(f"{rig.path}/import", content=(tmp_path / "rig.sfmm").read_bytes()))
    assert imported["learned"] == expected["model"]["learned"]
    for start, state in (0, "normal"), (2, "leak"), (4, "jam"):
        answers = rig.post(shaken(start, start + 2, state), complete_until=start + 2)["predictions"]
        assert [answer["label"] for answer in answers] == [state]


def test_a_rebuild_says_that_format_1_kept_no_samples(start_server, rig_on, tmp_path):
    unpack("format-1.tar.xz", tmp_path)
    rig = rig_on(start_server(tmp_path / "stopped", **FOR_EVER))
    body = {"sensors": rig.get()["sensors"], "window": 4}
    assert "'leak' windows of stream 'teacher'" in refused(
        rig.http.put(f"{rig.path}?rebuild=true", json=body), 409
    )


def old_rows(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as store:
        tables = ("store_format", *format1.TABLES)
        return {name: store.execute(f"SELECT * FROM {name}").fetchall() for name in tables}


class Stopping(SQLiteDatabase):
    """Stops as a kill would, after so many commits."""

    commits = 0

    def write(self, statements):
        if not self.commits:
            raise KeyboardInterrupt
        self.commits -= 1
        super().write(statements)


def test_an_upgrade_that_is_cut_short_anywhere_leaves_format_1_whole(start_server, tmp_path):
    expected, folder = unpack("format-1.tar.xz", tmp_path), tmp_path / "stopped"
    before = old_rows(folder)
    for commits in range(20):
        with closing(Stopping(folder)) as database:
            database.commits = commits
            try:
                migrate(database, Settings())
                break
            except KeyboardInterrupt:
                assert old_rows(folder) == before
    assert 4 < commits < 19
    with connect(start_server(folder, **FOR_EVER).url) as http:
        assert facts(http) == expected


def test_an_upgrade_on_a_full_disk_leaves_format_1_whole(start_server, tmp_path):
    expected, folder = unpack("format-1.tar.xz", tmp_path), tmp_path / "stopped"
    before, limits = old_rows(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 0, 100_000, 500_000:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with (
                closing(SQLiteDatabase(folder)) as database,
                pytest.raises(StoreError, match="still has format 1"),
            ):
                migrate(database, Settings())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert old_rows(folder) == before
    with connect(start_server(folder, **FOR_EVER).url) as http:
        assert facts(http) == expected
