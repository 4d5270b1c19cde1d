import os
import re
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from service.demo.plant import MODEL
from service.demo.simulator import FAULTS
from stream_fmm.client import Client


@pytest.fixture
def start_demo(tmp_path):
    """Runs the command with its temporary files under `tmp_path`."""
    processes = []

    def start(*flags):
        command = [sys.executable, "-m", "service.cli", "demo", *flags]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        processes.append(subprocess.Popen(command, env=environment, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def test_the_demo_tells_its_story_and_leaves_nothing_behind(start_demo, tmp_path):
    demo = start_demo()
    opening = [demo.stdout.readline(), demo.stdout.readline()]
    servers = psutil.Process(demo.pid).children(recursive=True)
    output = "".join(opening) + demo.stdout.read()
    assert demo.wait() == 0, output
    story = " ".join(output.split())
    assert int(re.search(r"False alarms: (\d+)\.", story)[1]) <= 2, output
    assert re.search(r'pump-2 had a leak [^"]+"[^"]*unlike healthy running', story), output
    assert re.search(r'pump-5 had a leak [^"]+"[^"]*leak', story), output
    for fault in FAULTS:
        assert re.search(rf"{fault} \d+ of \d+ \d+% \d+% \d+ of \d+", story), output
    assert float(re.search(r"False alarms: ([\d.]+)% of", story)[1]) < 5
    assert servers and not any(server.is_running() for server in servers)
    assert list(tmp_path.iterdir()) == []


def test_the_live_demo_streams_until_it_is_stopped(start_demo, tmp_path):
    demo = start_demo("--live")
    output = ""
    while "Dashboard: " not in output:
        line = demo.stdout.readline()
        assert line, output
        output += line
    url = output.split()[-1]
    servers = psutil.Process(demo.pid).children(recursive=True)
    started = time.time()
    with Client(url) as client:
        while client.stream(MODEL, "pump-1")["prediction"]["end"] <= started:
            assert time.time() < started + 120, "the demo never caught up with the clock"
            time.sleep(0.3)
    demo.send_signal(signal.SIGTERM)
    assert demo.wait() == 0
    assert servers and not any(server.is_running() for server in servers)
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_reported_plainly(start_demo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        demo = start_demo("--port", port)
        output = demo.stdout.read()
    assert demo.wait() == 1
    assert port in output and "Traceback" not in output
