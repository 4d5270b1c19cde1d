import pytest

from benchmarks.kills import PATIENT
from service.process.launch import ServerProcess
from tests.cluster import drills

OWNERS_ARE_REPLACED = {*drills.FAULTS} - {drills.restart_the_database}


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("twin"), **PATIENT) as server:
        yield server.url


@pytest.mark.parametrize("fault", drills.FAULTS)
def test_nothing_acknowledged_is_lost_or_applied_twice(cluster, twin, fault):
    epochs = cluster.epochs()
    report = drills.drill(cluster, twin, fault)
    assert report.repeated, "the fault reached no client"
    if fault in OWNERS_ARE_REPLACED:
        assert sum(cluster.epochs()) > sum(epochs)
