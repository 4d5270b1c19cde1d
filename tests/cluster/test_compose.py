"""The compose profile, with its commands run on loopback and not in containers.

The setting that holds Ray to loopback also makes `ray start --address` refuse, so the head is the only node.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import yaml

from tests.cluster.deployment import HEALTH_CHECKS, send
from tests.cluster.isolation import require_isolation
from tests.servers import connect
from tests.service.rig import Rig, refused
from tests.service.waiting import eventually

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
FRONT_URL = "http://127.0.0.1:8000"


def test_only_the_front_end_can_be_reached_or_reach_out():
    assert COMPOSE["networks"]["cluster"]["internal"]
    for name in ("postgres", "head", "worker"):
        assert "ports" not in SERVICES[name]
        assert SERVICES[name]["networks"] == ["cluster"]


def test_every_node_restarts_and_reports_nothing():
    assert yaml.safe_load(COMPOSE["configs"]["ray-provider"]["content"]) == {"provider": {"type": "local"}}
    for node in map(SERVICES.get, ("head", "worker", "front")):
        assert node["restart"] == "unless-stopped"
        assert node["environment"]["RAY_USAGE_STATS_ENABLED"] == "0"
        assert node["environment"]["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
        assert node["configs"][0]["target"].endswith("/ray_bootstrap_config.yaml")


def test_the_drills_use_the_profiles_health_checks():
    for name, value in HEALTH_CHECKS.items():
        assert f'"{name}": {value}' in SERVICES["head"]["command"][0]


def test_secrets_are_random_private_and_made_once(tmp_path_factory):
    first, second = (tmp_path_factory.mktemp("secrets") for _ in range(2))
    made = make_secrets(first)
    assert make_secrets(first) == made
    assert len({*made.values(), *make_secrets(second).values()}) == 8
    assert all(path.stat().st_mode & 0o077 == 0 for path in first.iterdir())


def test_the_profile_serves_and_its_front_end_ends_when_the_head_restarts(postgres, url, tmp_path):
    (tmp_path / "password").write_text(postgres.password)
    token = make_secrets(tmp_path)["token"].strip()
    database = postgres.new_database().rpartition("/")[2]
    with ExitStack() as stack:

        def start(name):
            return stack.enter_context(running(name, tmp_path, database))

        head = start("head")
        eventually(lambda: any(process.info["name"] == "raylet" for process in members(head)))
        front = start("front")
        http = stack.enter_context(connect(FRONT_URL, headers={"Authorization": f"Bearer {token}"}))
        eventually(lambda: is_healthy(http), seconds=180)
        assert Rig(http).create().teach().send(0, 2, "leak")[0]["label"] == "leak"
        refused(http.get("/v1/models", headers={"Authorization": ""}), 401)
        send(signal.SIGKILL, members(head))
        start("head")
        assert front.wait(120) != 0


def make_secrets(folder):
    command = [*SERVICES["secrets"]["entrypoint"], SERVICES["secrets"]["command"][0].replace("$$", "$")]
    subprocess.run(command, cwd=folder, env=with_our_programs({}), check=True)
    return {path.name: path.read_text() for path in folder.iterdir()}


def with_our_programs(variables):
    return os.environ | variables | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@contextmanager
def running(name, secrets, database):
    require_isolation()
    script = SERVICES[name]["command"][0].splitlines()[-1]
    for theirs, ours in {
        "--num-cpus=0": "--num-cpus=1",
        "$$(hostname -i)": "127.0.0.1",
        "head:6379": "127.0.0.1:6379",
        "@postgres/stream_fmm": f"@127.0.0.1/{database}",
    }.items():
        script = script.replace(theirs, ours)
    given = SERVICES[name]["environment"] | {
        "RAY_TMPDIR": f"{os.environ['RAY_TMPDIR']}/compose",
        "STREAM_FMM_TOKEN_FILE": "/data/token",
        "STREAM_FMM_OWNERS": "1",
    }
    fixed = {key: value for key, value in given.items() if value and not value.startswith("${")}
    variables = {key: value.replace("/data/", f"{secrets}/") for key, value in fixed.items()}
    command = [*SERVICES[name]["entrypoint"], script]
    with subprocess.Popen(command, env=with_our_programs(variables), start_new_session=True) as process:
        try:
            yield process
        finally:
            send(signal.SIGKILL, members(process))


def members(leader):
    """The processes that it started, including those whose parent has ended."""
    found = []
    for process in psutil.process_iter(["name"]):
        with suppress(ProcessLookupError):
            if os.getsid(process.pid) == leader.pid:
                found.append(process)
    return found


def is_healthy(http):
    with suppress(httpx.TransportError):
        return http.get("/healthz").status_code == 200
    return False
