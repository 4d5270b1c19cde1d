"""The series, and the shipped rules and dashboard on a real Prometheus."""

import json
import subprocess
from contextlib import suppress

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.plant.broker import ROOT, free_port
from tests.plant.test_notifications import spring_a_leak, taught
from tests.servers import connect
from tests.service.rig import ok
from tests.service.waiting import eventually

ODD_NAME = 'pump "7"\\\n'


def series(rig, name):
    families = text_string_to_metric_families(rig.http.get("/metrics").text)
    return [(s.labels, s.value) for f in families for s in f.samples if s.name == f"stream_fmm_{name}"]


def test_streams_in_trouble_come_first_under_the_cap(start_server, rig_on):
    rig = taught(rig_on(start_server(metrics_streams=3)))
    for number in range(5):
        rig.send(0, 20, stream=f"quiet {number}")
    spring_a_leak(rig, ODD_NAME)
    statuses = series(rig, "stream_status")
    assert len(statuses) == len(series(rig, "stream_age_seconds")) == 3
    assert ({"model": "rig", "stream": ODD_NAME, "status": "fault"}, 1) in statuses
    assert {labels["stream"]: value for labels, value in series(rig, "stream_anomaly")}[ODD_NAME] > 1
    assert series(rig, "streams_omitted") == [({}, 4)]
    assert sum(count for _, count in series(rig, "streams_by_status")) == 7


def test_the_rules_fire_and_every_panel_has_data(tmp_path, broker, start_server, rig_on):
    server, port = start_server(mqtt_url=broker.url), free_port()
    spring_a_leak(taught(rig_on(server)))
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ROOT / "deploy/prometheus-rules.yml")],
        "scrape_configs": [{"job_name": "stream-fmm", "static_configs": [{"targets": [server.url[7:]]}]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def query(expression):
        with suppress(httpx.TransportError):
            reply = http.get("/api/v1/query", params={"query": expression})
            return reply.status_code != 503 and ok(reply)["data"]["result"]

    with (
        subprocess.Popen(["prometheus", *flags], cwd=tmp_path) as prometheus,
        connect(f"http://127.0.0.1:{port}") as http,
    ):
        try:
            eventually(lambda: query('ALERTS{alertname="DeviceFault", stream="pump", alertstate="firing"}'))
            for panel in json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())["panels"]:
                expression = (
                    panel["targets"][0]["expr"].replace("$model", "rig").replace("$__rate_interval", "1m")
                )
                eventually(lambda: query(expression))  # noqa: B023
            broker.kill()
            eventually(lambda: query('ALERTS{alertname="StreamFmmBrokerLost"}'))
        finally:
            prometheus.kill()
