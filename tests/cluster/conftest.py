"""These tests are left out of a plain `pytest`. Run them with .ci/cluster."""

import pytest

from tests.cluster.deployment import Deployment
from tests.cluster.isolation import require_isolation
from tests.cluster.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    require_isolation()
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def _deployment(postgres, url):
    """The single process at `url` starts first, and so compiles the kernels for all the owners."""
    with Deployment(postgres) as deployment:
        yield deployment


@pytest.fixture
def cluster(_deployment):
    """Two front ends and two owners. Tests share them, and leave them running."""
    _deployment.wait_until_healthy()
    return _deployment


@pytest.fixture
def fronts(cluster):
    """A client for each front end."""
    with cluster.connect(0) as first, cluster.connect(1) as second:
        yield first, second
