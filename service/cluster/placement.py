"""Joining Ray, and making, finding and stopping the named actors. Every function blocks."""

import logging
from typing import Any

import ray
from ray.exceptions import RayError
from setproctitle import setproctitle

from service.cluster.epochs import prepare_store
from service.messages.errors import Unavailable
from service.settings import Settings

_log = logging.getLogger(__name__)

_STOP_SECONDS = 60

_OPTIONS: dict[str, Any] = {
    "lifetime": "detached",
    "max_restarts": -1,
    # Only the client knows whether a request is safe to repeat.
    "max_task_retries": 0,
    # More than none keeps owners off nodes that offer no CPU. So little lets any one node take them all.
    "num_cpus": 0.001,
    "scheduling_strategy": "SPREAD",
    # The hub has its own limit, and a heartbeat must never queue behind requests.
    "max_concurrency": 100_000,
    "enable_task_events": False,
}


def join(settings: Settings) -> None:
    """Each store has a namespace of its own, so several can share one Ray cluster."""
    assert settings.database is not None
    # Ray records the command line of whatever joins it, and that may hold the database's password.
    setproctitle("stream-fmm")
    store = prepare_store(settings.database)
    _log.info("Joining Ray at %s", settings.ray)
    try:
        ray.init(
            settings.ray, namespace=f"stream-fmm-{store}", log_to_driver=False, logging_level=logging.WARNING
        )
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise Unavailable(
            f"cannot join Ray at {settings.ray}, of which this machine must be a node: {error}"
        ) from None


def is_joined() -> bool:
    """False once Ray has given up this process's node, or the head that it joined is gone. Both are final."""
    try:
        ours = ray.get_runtime_context().get_node_id()
        return any(node["NodeID"] == ours and node["Alive"] for node in ray.nodes())
    except Exception:
        return False


def find_owner(actor: type, settings: Settings, slot: int) -> Any:
    """The handle of the slot's actor. If several front ends make it at once, Ray keeps one."""
    actors: Any = ray.remote(actor)
    needed = settings.model_copy(update=dict.fromkeys(("token", "mqtt_url", "notify")))  # Ray stores them.
    return actors.options(name=f"owner-{slot}", get_if_exists=True, **_OPTIONS).remote(needed, slot)


def running_owners() -> list[Any]:
    return [ray.get_actor(name) for name in ray.util.list_named_actors()]


def running_profile() -> dict[str, Any] | None:
    """What the running owners were started with, unless none of them answers soon."""
    answered, _ = ray.wait([owner.profile.remote() for owner in running_owners()], timeout=5)
    try:
        return dict(ray.get(answered[0])) if answered else None
    except RayError:
        return None


def stop_owners(settings: Settings) -> int:
    """Let each owner save its snapshots, end it for good, and return how many there were."""
    join(settings)
    owners = running_owners()
    for owner, stopping in [(owner, owner.stop.remote()) for owner in owners]:
        try:
            ray.get(stopping, timeout=_STOP_SECONDS)
        except RayError as error:
            _log.warning("An owner did not stop cleanly, so its journal stays: %s", error)
        ray.kill(owner)
    return len(owners)
