import pytest

from tests.cluster import drills

OWNERS_ARE_REPLACED = {*drills.FAULTS} - {drills.restart_the_database}


@pytest.mark.parametrize("fault", drills.FAULTS)
def test_nothing_acknowledged_is_lost_or_applied_twice(cluster, url, fault):
    epochs = cluster.epochs()
    report = drills.drill(cluster, url, fault)
    assert report.repeated, "the fault reached no client"
    if fault in OWNERS_ARE_REPLACED:
        assert sum(cluster.epochs()) > sum(epochs)
