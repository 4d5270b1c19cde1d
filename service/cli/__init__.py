"""The `stream-fmm` command.

Commands only parse flags. Each imports what it needs when it runs, so that `--help` answers at once.
"""

import sys

import typer

from service.cli import files, servers
from service.cli.failures import describe

app = typer.Typer(
    help="Classify multi-rate sensor streams, learning from labels as they arrive.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(servers.serve)
app.command()(servers.demo)
app.command()(files.inspect)
app.command()(files.evaluate)
app.command()(files.replay)
app.command()(servers.backup)
app.command()(servers.stop_owners)


def main() -> None:
    """Run the command line. A failure that the user can fix is one message and exit status 1."""
    try:
        app(prog_name="stream-fmm")
    except Exception as error:
        if (message := describe(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(1)
