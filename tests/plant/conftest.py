import pytest

from tests.plant.broker import Broker, Device
from tests.plant.receivers import Webhook
from tests.service.conftest import rig_on  # noqa: F401 (a fixture)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def device(broker):
    with Device(broker.port) as device:
        yield device


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook
