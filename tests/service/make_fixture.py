"""Makes the stored fixture of the current format: `python -m tests.service.make_fixture`.

A fixture that has been released is never made again. A new format adds another beside it.
"""

import gzip
import json
import tempfile
from pathlib import Path

from service.process.launch import ServerProcess
from service.store.schema import VERSION
from service.store.sqlite import FILE_NAME
from tests.servers import connect
from tests.service.rig import Rig, ok, readings

FOLDER = Path(__file__).parent / "fixtures"
KEYED = {"json": {"x": {"flow mean": 9.0}, "y": "normal"}, "headers": {"Idempotency-Key": "kept"}}


def facts(rig):
    """What no later learner may change."""
    return {
        "model": {field: rig.get()[field] for field in ("sensors", "window", "hop", "learned", "classes")},
        "confusion": rig.get("/metrics")["confusion_matrix"],
        "alarms": [[alarm["id"], alarm["kind"], alarm["time"]] for alarm in rig.get("/alarms")["alarms"]],
        "labels": [
            [label["id"], label["until"], label["label"]] for label in rig.get_stream("/labels")["labels"]
        ],
        "answers": [
            [p["end"], p["label"], p["confidence"]] for p in rig.get_stream("/predictions")["predictions"]
        ],
        "band": rig.get_stream("/timeline")["sensors"]["flow"],
    }


def main():
    stem = FOLDER / f"format-{VERSION}"
    with tempfile.TemporaryDirectory() as folder:
        with ServerProcess(folder) as server, connect(server.url) as http:
            rig = Rig(http).create().teach()
            rig.send(0, 10, "leak")
            rig.label(8, None, "leak")
            rig.post(readings(10, 11, "leak"))
            ok(http.post(f"{rig.path}/learn", **KEYED))
            stem.with_suffix(".json").write_text(json.dumps(facts(rig)) + "\n")
            stem.with_suffix(".sfmm").write_bytes(http.get(f"{rig.path}/export").content)
        stem.with_suffix(".sqlite.gz").write_bytes(
            gzip.compress(Path(folder, FILE_NAME).read_bytes(), mtime=0)
        )


if __name__ == "__main__":
    main()
