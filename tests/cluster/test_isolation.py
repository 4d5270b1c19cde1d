import socket

import pytest

from tests.cluster.isolation import NotIsolated, require_isolation


def test_ray_is_not_started_beside_another_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(NotIsolated, match="eth0"):
        require_isolation()


@pytest.mark.parametrize("variable", ["RAY_USAGE_STATS_ENABLED", "RAY_USAGE_STATS_REPORT_URL", "HOME"])
def test_ray_is_not_started_with_its_reporting_on(monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(NotIsolated):
        require_isolation()
