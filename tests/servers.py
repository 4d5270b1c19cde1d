"""Fixtures that give tests real servers.

Tests that use only `url`, `http` and `model` are the contract suite. They run against any server that has
default settings and no token when CONTRACT_URL names it.
"""

import os
import uuid
from contextlib import ExitStack

import httpx
import pytest

from service.process.launch import ServerProcess


def connect(url, **options):
    return httpx.Client(base_url=url, timeout=120, trust_env=False, **options)


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """One server that all tests share."""
    if "CONTRACT_URL" in os.environ:
        yield os.environ["CONTRACT_URL"]
        return
    with ServerProcess(tmp_path_factory.mktemp("data")) as server:
        yield server.url
    assert "Traceback" not in server.log, server.log


@pytest.fixture(scope="session")
def http(url):
    with connect(url) as client:
        yield client


@pytest.fixture
def model():
    """A name that no other test uses."""
    return f"model-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def start_server(tmp_path):
    """Starts a server of the test's own, by default always on the same folder."""
    with ExitStack() as servers:
        yield lambda data_dir=tmp_path / "data", **settings: servers.enter_context(
            ServerProcess(data_dir, **settings)
        )
