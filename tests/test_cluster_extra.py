"""What must hold of the cluster's code where its extra is not installed."""

import subprocess
import sys

import pytest
from pydantic import ValidationError

from service.cluster import require_extra
from service.cluster.messages import slot_of
from service.settings import Settings
from stream_fmm.errors import InputError

DATABASE = "postgresql://fmm:hush@localhost/fmm"


def test_a_single_process_imports_neither_ray_nor_psycopg():
    code = (
        "import sys; sys.modules.update(ray=None, psycopg=None); "
        "import service.cli, service.process.server, service.inputs.http.app, "
        "service.runtime.hub, service.process.warmup"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"\[cluster\]"):
        require_extra()


@pytest.mark.parametrize(
    "values", [{"ray": "auto"}, {"database": DATABASE}, {"ray": "local", "database": DATABASE}]
)
def test_half_a_cluster_is_refused_without_showing_the_password(values):
    with pytest.raises(ValidationError, match="--ray") as failure:
        Settings(**values)
    assert "hush" not in str(failure.value)


def test_models_are_placed_alike_in_every_process_and_release():
    # The SHA-256 of "abc" begins ba7816bf8f01cfea.
    assert slot_of("abc", 1_000) == 0xBA7816BF8F01CFEA % 1_000
    assert {slot_of(f"line {number}", 4) for number in range(40)} == {0, 1, 2, 3}
