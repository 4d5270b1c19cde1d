"""The official client against a real server."""

import subprocess
import sys

import pytest
from influxdb_client import InfluxDBClient, Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from stream_fmm.client import Client
from tests.servers import connect

START = 1_700_000_000
SENSORS = {"flow rate": 1, "a,b=c": 1, "open": 1}


def write(url, model, records, token="ignored", gzip=False, **options):
    with InfluxDBClient(url, token, org="any", enable_gzip=gzip) as influx:
        assert influx.ping()
        influx.write_api(SYNCHRONOUS).write(model, record=records, **options)


@pytest.mark.parametrize(("precision", "scale"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_points_become_the_same_windows_as_json(url, http, model, precision, scale):
    columns = {"flow rate": [0.1, 1e-7, 2.5, 4.0, 1.0], "a,b=c": [1, -2, 3, 4, 5], "open": [1, 0, 1, 1, 0]}
    points = [
        Point.from_dict(
            {
                "measurement": "pump room",
                "tags": {"stream": "pump 7,=/é", "site": "north"},
                "fields": {"flow rate": flow, "a,b=c": count, "open": bool(valve), "note": 'a "b"\nc'},
                "time": (START + second) * scale,
            },
            write_precision=precision,
        )
        for second, (flow, count, valve) in enumerate(zip(*columns.values(), strict=True))
    ]
    with Client(url) as client:
        client.create_model(model, SENSORS, window=2)
        client.send(model, "json", {name: (START, values) for name, values in columns.items()})
        write(url, model, points, gzip=precision == "ns")
        assert [stream["name"] for stream in client.streams(model)] == ["json", "pump 7,=/é"]
    ours, theirs = (
        http.get(f"/v1/models/{model}/streams/{name}/timeline").json() for name in ("json", "pump 7,=%2Fé")
    )
    assert theirs == ours
    assert theirs["sensors"]["a,b=c"] == {"low": [-2, 3], "high": [1, 4]}


def test_bad_lines_and_a_resent_batch_cost_nothing(url, model):
    lines = [f"m open=t {START}", "m open=", 'm open="x', f"m opne=1 {START + 1}", f"m open=f {START + 2}"]
    with Client(url) as client:
        client.create_model(model, SENSORS)
        for _ in range(2):
            write(url, model, lines, write_precision="s")
        health = client.stream(model, "default")["sensors"]["open"]
    assert (health["accepted"], health["last_value"]) == (2, 0)


def test_the_token_is_checked(start_server, model):
    url = start_server(token="a-long-enough-test-token").url
    with Client(url, "a-long-enough-test-token") as client:
        client.create_model(model, SENSORS)
        with pytest.raises(ApiException, match="401"):
            write(url, model, "m,host=a open=1", token="wrong")
        write(url, model, "m,host=a open=1", token="a-long-enough-test-token")
        assert client.stream(model, "a")["sensors"]["open"]["accepted"] == 1
        for credentials in (
            {"auth": ("anyone", "a-long-enough-test-token")},
            {"params": {"p": "a-long-enough-test-token"}},
        ):
            with connect(url, **credentials) as http:
                assert http.post("/write", params={"db": model}, content="m open=1").status_code == 204
                assert http.get("/v1/models").status_code == 401


def test_replay_and_live_writes_name_streams_and_sensors_alike(url, http, model, tmp_path):
    def lines(seconds):
        return [
            line.format(START + second, second % 7 + 0.5)
            for second in seconds
            for line in (
                "inlet,device_id=7,site=n value={1} {0}",
                "pump,stream=p,site=n flow={1},heat=2{1} {0}",
            )
        ]

    (file := tmp_path / "export.lp").write_text("\n".join(lines(range(60))))
    command = [sys.executable, "-m", "service.cli", "replay", file, "--url", url, "--model", model]
    subprocess.run(command, check=True, capture_output=True)
    with Client(url) as client:
        client.create_model(f"{model} live", "auto")
        for name in (model, f"{model} live"):
            write(url, name, lines(range(60, 120)), write_precision="s")
            assert set(client.model(name)["sensors"]) == {"inlet", "pump.flow", "pump.heat"}
            assert [stream["name"] for stream in client.streams(name)] == ["7,n", "p"]
        assert client.stream(model, "p")["sensors"]["pump.flow"]["accepted"] == 120
