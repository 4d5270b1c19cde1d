"""Every form of a body of samples reads alike, and a damaged one is refused."""

import json
import os
import random
import resource
import subprocess
import sys
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from service.inputs.http.routes.samples import _read_samples
from stream_fmm import lineprotocol
from stream_fmm.client import samples as sending
from stream_fmm.errors import StreamFMMError

FUZZ_CASES = int(os.environ.get("FUZZ_CASES", "3000"))
SENSORS = {
    "flow": {"t": [1.5, 2, 3], "v": [8.1, None, 7]},
    "shake [g]": {"t0": 1, "v": [0.1, -2e-3]},
    "mode": {"t": [1, 2, 3], "v": ["RUN", None, "STOPPÉ"]},
    "none": {"t": [], "v": []},
}
EXPECTED = {
    "flow": ([1.5, 2.0, 3.0], [8.1, None, 7.0]),
    "shake [g]": (1.0, [0.1, -0.002]),
    "mode": ([1.0, 2.0, 3.0], ["RUN", None, "STOPPÉ"]),
    "none": ([], []),
}


def read(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    series = _read_samples(body, "a", None, 10**6).samples.unpack()
    return {name: (np.asarray(times).tolist(), values.tolist()) for name, (times, values) in series.items()}


def arrow(columns, **options):
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def from_polars():
    frame = pl.DataFrame(
        {"sensor": ["a", "a long name for a sensor", "a"], "t": [1000, 1500, 2000], "v": [1, 2, 3]}
    )
    frame = frame.with_columns(pl.col("t").cast(pl.Datetime("ms", "UTC")))
    return frame.group_by("sensor", maintain_order=True).agg("t", "v").write_ipc_stream(None).getvalue()


def test_json_with_or_without_nan_and_the_clients_arrow_read_alike():
    text = json.dumps({"sensors": SENSORS})
    for body in (
        text.encode(),
        text.replace("null", "NaN").encode(),
        sending.to_arrow(sending.read(SENSORS)),
    ):
        assert repr(read(body)).replace("nan", "None") == repr(EXPECTED)


def test_arrow_from_polars():
    assert read(from_polars()) == {"a": ([1, 2], [1, 3]), "a long name for a sensor": ([1.5], [2])}


def test_long_arrays_and_values_that_are_not_plain_numbers():
    rows = [{"sensor": "a", "t": t, "v": t % 2 == 0} for t in range(50_000)]
    assert read({"samples": rows}) == {"a": (list(range(50_000)), [1, 0] * 25_000)}
    assert read({"sensors": {"a": {"t0": 0, "v": [10**25, 1]}}}) == {"a": (0, [1e25, 1])}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"sensors": {"a": {"t0": 0, "v": [[1], [2]]}}}, r"sensors.a.v\[0\]"),
        ({"sensors": {"a": {"t0": 0, "v": [1, [2, 3]]}}}, r"sensors.a.v\[1\]"),
        ({"sensors": {"a": {"t0": 0, "v": {"x": 1}}}}, "sensors.a.v: give a JSON array"),
        ({"sensors": {"a": {"t0": [0], "v": [1]}}}, "sensors.a.t0"),
        ({"sensors": {str(n): {} for n in range(5000)}}, "4096 sensors"),
        (arrow({"sensor": ["a"], "t0": [0], "v": [[0.0] * 999]}, compression="zstd"), "compression"),
        (arrow({"sensor": pa.array(["a"]).dictionary_encode(), "t0": [0], "v": [[1]]}), "dictionaries"),
        (arrow({"sensor": ["a", "a"], "t0": [0, 1], "v": [[1], [2]]}), "a name of its own"),
        (arrow({"sensor": ["a"], "t": [[0, 1]], "v": [[1]]}), "2 times"),
        (arrow({"sensor": ["a"], "t": [["noon"]], "v": [[1]]}), "t: its type"),
        (arrow({"sensor": ["a"], "t0": [0], "v": [[None] * 9]}), "v: its type"),
        (arrow({"sensor": ["a"], "t0": [0], "value": [[1]]}), "its columns"),
        (arrow({"time": [0], "flow": [1]}), "sensor"),
        (b"\xff\xff\xff\xff\0\0\0\0", "not a sound Arrow"),
        (bytes(pa.record_batch({"sensor": ["a batch with no schema"]}).serialize()), "not a sound Arrow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_fault(body, named):
    with pytest.raises(StreamFMMError, match=named):
        read(body)


def damaged(body, chance):
    body = bytearray(body)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(body) + 1), chance.randrange(len(body) + 1)
        piece = chance.choice([chance.randbytes(1), b"\0", b"\xff\xff\xff\x7f", body[other : other + 8]])
        body[at : at + chance.choice([len(piece)] * 4 + [0, 5])] = piece
    return bytes(body)


@pytest.mark.parametrize(
    ("parse", "body"),
    [
        (read, json.dumps({"sensors": SENSORS, "complete_until": 4}).encode()),
        (read, b'{"samples": [{"sensor": "a", "t": "2026-03-01T14:02:00Z", "v": NaN}]}'),
        (read, sending.to_arrow(sending.read(SENSORS))),
        (read, from_polars()),
        (lineprotocol.parse, b'm,k=v,a\\ b=c x=1.5e3,y=-2i,s="a\\"b\n",z=t 1700000000\n# note\nm x=.5'),
    ],
    ids=["columns", "rows", "arrow", "polars", "line protocol"],
)
def test_a_damaged_body_is_read_or_refused_in_little_memory(parse, body):
    parse(body)
    chance, before = random.Random(0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(FUZZ_CASES):
        with suppress(StreamFMMError):
            parse(damaged(body, chance))
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000


def test_arrow_imports_no_pandas():
    code = "import sys, service.inputs.http.decoding as d\n"
    code += (
        "from stream_fmm.client import samples as s; s.to_arrow(s.read({'a': (0, ['x']), 'b': ([0], [1])}))\n"
    )
    code += "d.decode_samples(sys.stdin.buffer.read()); print(*sys.modules)"
    for body in (sending.to_arrow(sending.read(SENSORS)), from_polars()):
        modules = subprocess.run(
            [sys.executable, "-c", code], input=body, capture_output=True, check=True
        ).stdout
        assert b"pandas" not in modules.split()


def test_no_samples_at_all_can_be_sent():
    assert read(sending.to_arrow({})) == {}
