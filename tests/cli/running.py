import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from service.cli import app


def invoke(*arguments, **environment):
    """Run a command in this process, and give what it printed. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def run(*arguments, **environment):
    """Run the real command."""
    command = [sys.executable, "-m", "service.cli", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
