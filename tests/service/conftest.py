from contextlib import ExitStack

import pytest

from tests.servers import connect
from tests.service.rig import Rig


@pytest.fixture
def rig(http, model):
    """A new model with two sensors, on the shared server."""
    rig = Rig(http, model).create()
    yield rig
    http.delete(rig.path)


@pytest.fixture
def rig_on():
    """The model `rig` on a server of the test's own."""
    with ExitStack() as clients:
        yield lambda server, **options: Rig(clients.enter_context(connect(server.url, **options)))
