"""The commands that run a server."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

_RAY = Option(metavar="ADDRESS", help="Run the models on the Ray cluster with this head: HOST:PORT, or auto.")
_DATA_DIR = Option(help="Folder that holds the models and their history.")
_DATABASE = Option(metavar="URL", help="The cluster's store, as postgresql://user@host/name.")


def serve(
    host: Annotated[
        str | None, Option(help="Address to listen on: 127.0.0.1 by default. Any other needs a token.")
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="Port to listen on: 8000 by default.")] = None,
    data_dir: Annotated[Path | None, _DATA_DIR] = None,
    ray: Annotated[str | None, _RAY] = None,
    database: Annotated[str | None, _DATABASE] = None,
    stop_with_input: Annotated[bool, Option("--stop-with-input", hidden=True)] = False,
) -> None:
    """Run the service.

    Every setting also comes from a variable, such as STREAM_FMM_PORT, and a flag wins over it. The token
    comes only from STREAM_FMM_TOKEN, so that it does not show in the list of processes.
    """
    from service.process import launch, server

    if stop_with_input:
        launch.stop_with_input()
    server.serve(**_given(host=host, port=port, data_dir=data_dir, ray=ray, database=database))


def backup(
    folder: Annotated[Path, Argument(help="Where the copy goes. It must hold no earlier one.")],
    data_dir: Annotated[Path | None, _DATA_DIR] = None,
    database: Annotated[str | None, _DATABASE] = None,
) -> None:
    """Copy the whole store as it is at one moment, while the server goes on.

    To restore, serve the folder with --data-dir. A cluster's copy is restored with pg_restore.
    """
    from service.process.backup import back_up
    from service.settings import StoreSettings

    copy = back_up(StoreSettings(**_given(data_dir=data_dir, database=database)), folder)
    print(f"Saved {copy} ({copy.stat().st_size / 1e6:,.1f} MB)")


def stop_owners(
    ray: Annotated[str | None, _RAY] = None, database: Annotated[str | None, _DATABASE] = None
) -> None:
    """Stop a cluster's owners, before an upgrade or a change of settings.

    Stop the front ends first, or they start new owners at once. Nothing is lost.
    """
    from service.cluster import require_extra
    from service.settings import Settings

    settings = Settings(**_given(ray=ray, database=database))
    if settings.ray is None:
        raise BadParameter("name the cluster with --ray and --database")
    require_extra()
    from service.cluster import placement

    print(f"Owners stopped: {placement.stop_owners(settings)}")


def demo(
    live: Annotated[bool, Option("--live", help="Keep running, and print the dashboard's address.")] = False,
    port: Annotated[int | None, Option(min=0, max=65535, help="Port of the demo's server.")] = None,
    seed: Annotated[int, Option(min=0, help="Another seed simulates another fleet.")] = 0,
) -> None:
    """Stream a simulated pump fleet into a real server, and print what it learned."""
    from service import demo

    demo.run(live=live, port=port, seed=seed)


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
