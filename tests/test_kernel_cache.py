"""Compiled code is reused while its sources stand, and never after they change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stream_fmm

HEAD = "from stream_fmm.arrays import kernel\n"
CALLER = HEAD + "from stream_fmm.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
CALLEE = HEAD + "@kernel\ndef inner():\n    return {}\n"
PROGRAM = "from stream_fmm.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    """The decorator and its cache, with a kernel that calls one in another file."""
    package = tmp_path / "stream_fmm"
    package.mkdir()
    for name in ("arrays.py", "kernel_cache.py"):
        shutil.copy(Path(stream_fmm.__file__).with_name(name), package)
    for name, text in {"__init__": "", "caller": CALLER, "callee": CALLEE.format(1), "other": ""}.items():
        (package / f"{name}.py").write_text(text)
    return package


def result_and_hits(package, **settings):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment = plain | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"} | settings
    command = [sys.executable, "-W", "error", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_only_an_edit_of_what_a_kernel_imports_compiles_it_again(package):
    assert result_and_hits(package) == ["1", "0"]
    (package / "other.py").write_text("changed = True")
    assert result_and_hits(package) == ["1", "1"]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert result_and_hits(package) == ["2", "0"]
    assert len(list(package.glob("__pycache__/kernels/stream_fmm.caller-*"))) == 1


def test_it_runs_where_neither_the_package_nor_home_can_be_written(package, tmp_path):
    (blocked := package / "__pycache__").touch()  # a file in a folder's place stops root too
    settings = {"HOME": str(blocked), "TMPDIR": str(tmp_path)}
    assert result_and_hits(package, **settings) == ["1", "0"]
    assert result_and_hits(package, **settings) == ["1", "1"]
    [fallback] = tmp_path.glob("stream-fmm-*")
    fallback.chmod(0o777)  # what others could have written is never loaded
    assert result_and_hits(package, **settings) == ["1", "0"]
