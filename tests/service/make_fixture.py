"""Makes a release's stored fixture: `python -m tests.service.make_fixture FORMAT PATH/TO/ITS/stream-fmm`.

It holds a store as a kill left it, the same store after a clean stop, an export, and what that release said of
them. A fixture that has been released is never made again. A new format adds another beside it.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.servers import connect
from tests.service.rig import LEVELS, SETUP, Rig, ok, readings

FOLDER = Path(__file__).parent / "fixtures"
KEYED = {
    "json": {"x": {"width": 9.0, "tower sway": 1.0}, "y": "wide"},
    "headers": {"Idempotency-Key": "kept"},
}
WITH_SHAKE = SETUP["sensors"] | {"shake": {"period": 0.02, "unit": "g"}}


def shaken(start, end, state):
    """With a sensor that is fast enough to have a spectrum."""
    ticks = np.arange(50 * start, 50 * end)
    shake = np.sin(ticks * 0.9) * LEVELS[state] + np.sin(ticks * (ticks % 89) * 7.31) * 0.2
    return readings(start, end, state) | {"shake": {"t0": start, "v": shake.round(3).tolist()}}


def before_the_stop(http):
    rig = Rig(http).create().teach()
    for start in range(0, 400, 40):  # these pass the retention limit
        rig.send(start, start + 40, stream="old")
    rig.label(380, 400, "normal", "old")
    rig.send(0, 20, "jam", "gone")
    rig.label(0, 20, "jam", "gone")
    ok(http.delete(rig.stream("gone")))
    rows = Rig(http, "rows").create({})
    for number in range(30):
        row = {"x": {"width": 1.0 + 8 * (number % 2) + number / 50, "tower sway": 1.0}}
        ok(http.post(f"{rows.path}/learn", json=row | {"y": ["narrow", "wide"][number % 2]}))


def before_the_kill(http):
    """All this is still in the journal."""
    rig = Rig(http).create(sensors=WITH_SHAKE, max_wait=1e6)
    first = rig.label(0, None, "normal")
    for start, state in (0, "normal"), (20, "leak"), (40, "normal"), (60, "leak"):
        rig.post(shaken(start, start + 20, state), complete_until=start + 20)
        if start == 20:
            rig.label(20, 40, "leak")
            ok(http.patch(f"{rig.stream()}/labels/{first['id']}", json={"end": 20}))
    rig.unlabel(rig.label(40, 60, "jam"))
    rig.label(70, None, "leak")
    rig.post(shaken(80, 81, "leak"))
    ok(http.post("/v1/models/rows/learn", **KEYED))


def facts(http):
    """What no later release may change."""
    rig, rows = Rig(http), Rig(http, "rows")
    model, streams = rig.get(), rig.get("/streams")["streams"]
    return {
        "model": {field: model[field] for field in ("window", "hop", "max_wait", "learned")},
        "classes": sorted(model["classes"]),
        "sensors": {name: [own["period"], own["unit"]] for name, own in model["sensors"].items()},
        "streams": [[s["name"], s["windows"], s["first_start"], s["prediction"]["end"]] for s in streams],
        "alarms": sorted(
            [own["id"], own["kind"], own["time"]] for own in rig.get("/alarms", limit=999)["alarms"]
        ),
        "labels": [[own["id"], own["until"], own["label"]] for own in rig.get_stream("/labels")["labels"]],
        "answers": [
            [p["end"], p["label"], p["confidence"]] for p in rig.get_stream("/predictions")["predictions"]
        ],
        "band": rig.get_stream("/timeline")["sensors"]["flow"],
        "history": [point["learned"] for point in rig.get("/history")["points"]][:10],
        "rows": [rows.get()["learned"], rows.get("/metrics")["confusion_matrix"]],
    }


@contextmanager
def serving(command, folder, **more):
    settings = {"PORT": 0, "DATA_DIR": folder, "JOURNAL_SECONDS": 1e6, **more}
    variables = {"PATH": os.environ["PATH"]} | {
        f"STREAM_FMM_{name}": str(own) for name, own in settings.items()
    }
    with subprocess.Popen([command, "serve"], env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            with connect(next(line for line in server.stdout if "Listening" in line).split()[-1]) as http:
                yield server, http
        finally:
            server.terminate()


def main(version, command):
    with tempfile.TemporaryDirectory() as scratch:
        stopped, killed = Path(scratch, "stopped"), Path(scratch, "killed")
        with serving(command, killed, RETENTION_BYTES=1 << 16) as (_, http):
            before_the_stop(http)
        with serving(command, killed) as (server, http):
            before_the_kill(http)
            Path(scratch, "facts.json").write_text(json.dumps(facts(http)))
            Path(scratch, "rig.sfmm").write_bytes(http.get("/v1/models/rig/export").content)
            server.kill()
        with serving(command, shutil.copytree(killed, stopped)) as (_, http):
            ok(http.get("/v1/models"))
        with tarfile.open(FOLDER / f"format-{version}.tar.xz", "w:xz") as fixture:
            fixture.add(scratch, ".")


if __name__ == "__main__":
    main(*sys.argv[1:])
