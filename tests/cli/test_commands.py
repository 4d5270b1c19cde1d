import socket

import pytest

from tests.cli.running import run
from tests.files.reading import write


def test_help_imports_nothing_heavy():
    result = run("evaluate", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--day-first" in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "numba", "fastapi", "httpx"}


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["inspect", "no such.csv"], {}, "no such.csv: No such file"),
        (["evaluate", "a.csv", "--window", "nan"], {}, "above 0"),
        (["evaluate", "a.csv", "--save", "a.csv"], {}, "already in use"),
        (["evaluate", "a.csv", "--report", "no/such/folder.html"], {}, "folder that exists"),
        (["inspect", "a.csv", "--period", "flow"], {}, "SENSOR=SECONDS"),
        (["replay", "a.csv", "--url", "nowhere"], {}, "address in full"),
        (["serve"], {"STREAM_FMM_PORT": "high"}, "STREAM_FMM_PORT"),
    ],
)
def test_a_mistake_gets_one_message_and_no_traceback(arguments, environment, message):
    result = run(*arguments, **environment)
    assert result.returncode in (1, 2)
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_missing_server_is_noticed_before_the_file_is_read():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = run("replay", "no such.csv", STREAM_FMM_PORT=str(reserved.getsockname()[1]))
    assert result.returncode == 1
    assert "is `stream-fmm serve` running?" in result.stderr


def test_names_are_shown_as_text_in_any_locale(tmp_path):
    path = write(tmp_path / "a.csv", "time,[/bold]温\x1b[2Jx\n0,1\n1,2\n")
    result = run("inspect", path, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert result.returncode == 0, result.stderr
    assert "[/bold]\\u6e29?[2Jx" in result.stdout
    assert "\x1b" not in result.stdout
    assert "Reading" in result.stderr
