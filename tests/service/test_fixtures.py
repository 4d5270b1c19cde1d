"""Every release opens the stores and exports of all earlier ones."""

import gzip
import json

import pytest

from service.store.schema import VERSION
from service.store.sqlite import FILE_NAME
from tests.service.make_fixture import FOLDER, KEYED, facts
from tests.service.rig import Rig, ok, readings

STEMS = [f"format-{version}" for version in range(1, VERSION + 1)]


@pytest.mark.parametrize("stem", STEMS)
def test_a_stored_fixture_opens_and_carries_on(start_server, rig_on, tmp_path, stem):
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress((FOLDER / f"{stem}.sqlite.gz").read_bytes()))
    # The fixture's rows arrived on the day that it was made.
    rig = rig_on(start_server(tmp_path, retention_days=1e6, idempotency_hours=1e7))
    ok(rig.http.post(f"{rig.path}/learn", **KEYED))
    assert facts(rig) == json.loads((FOLDER / f"{stem}.json").read_text())

    reply = rig.post(readings(10, 12, "leak"), complete_until=12)
    assert (reply["duplicates"], [p["label"] for p in reply["predictions"]]) == (11, ["leak"])
    assert rig.label(0, 8, "leak")["windows"] == 4
    assert rig.unlabel({"id": 2}, "teacher")["unlearned"] == 30
    assert rig.class_counts() == {"normal": 31, "leak": 6}


@pytest.mark.parametrize("stem", STEMS)
def test_an_exported_fixture_is_imported_and_recognises_its_classes(http, model, stem):
    rig = Rig(http, model)
    assert (
        ok(http.post(f"{rig.path}/import", content=(FOLDER / f"{stem}.sfmm").read_bytes()))["learned"] == 62
    )
    assert [p["label"] for p in rig.send(0, 2) + rig.send(2, 4, "leak")] == ["normal", "leak"]
