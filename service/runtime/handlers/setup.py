"""Making a model, changing its set-up, and importing into it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from service.messages import commands
from service.messages.errors import Conflict
from service.runtime.rebuild import losses
from service.runtime.turn import Then, Turn, handles
from stream_fmm.errors import InputError
from stream_fmm.model import Model
from stream_fmm.sensors import Sensor, Setup

_REBUILD = "to learn again from the kept samples, send this with ?rebuild=true"


@handles(commands.Configure)
async def configure(turn: Turn, command: commands.Configure) -> Then:
    state, model, body = turn.state, turn.state.pipeline.model, command.body
    aim = state.wanted or model.setup
    setup = _requested(aim, body)
    checked = Model(
        normal=body.get("normal", model.normal), false_alarms=body.get("false_alarms", model.false_alarms)
    )
    difference = _difference(model.setup, setup)
    wanted = state.wanted if setup == aim else setup if difference else None
    if setup != aim and (difference or state.wanted):
        lost = await turn.read(losses, state, setup) if wanted else []
        warning = f"these have no samples left, and would be lost: {'; '.join(lost)}"
        if not command.rebuild:
            reason = difference or "the model is being rebuilt"
            raise Conflict(f"{reason}; {_REBUILD}" + (f". But {warning}" if lost else ""))
        if lost and not command.discard:
            raise Conflict(f"nothing was changed, as {warning}. To accept that, add &discard=true")
    settings = (checked.normal, checked.false_alarms, body.get("max_wait") or state.max_wait)
    if not state.exists or setup != aim or settings != (model.normal, model.false_alarms, state.max_wait):
        if model.normal != checked.normal:
            model.normal = checked.normal
        model.false_alarms, state.max_wait, state.wanted = checked.false_alarms, settings[2], wanted
        await turn.read(_install, turn, model.setup if wanted else setup)
    return Then(commands.GetModel())


@handles(commands.Import)
async def import_model(turn: Turn, command: commands.Import) -> Then:
    """Streams and labels stay, and go on teaching. All else that was learned is replaced."""
    state, model = turn.state, turn.state.pipeline.model

    def replace() -> None:
        other = Model.from_bytes(command.data)
        sensors: dict[str, Any] = {name: {} for name in model.sensors} | {
            name: asdict(own) for name, own in other.sensors.items()
        }
        body = {"sensors": sensors, "window": other.window, "hop": other.hop}
        setup = _requested(model.setup, body | {"auto": model.setup.auto or other.setup.auto})
        if difference := _difference(model.setup, setup) or (state.wanted and "the model is being rebuilt"):
            raise Conflict(f"{difference}; import into another model")
        state.pipeline.import_model(other)
        if not state.exists:
            model.normal, model.false_alarms = other.normal, other.false_alarms
        _install(turn, setup)

    await turn.read(replace)
    return Then(commands.GetModel())


def _requested(old: Setup, body: Mapping[str, Any]) -> Setup:
    """What a body leaves out stays as it is. Only a full list of sensors, without `auto`, removes one."""
    given = body.get("sensors")
    auto = given == "auto" or body.get("auto", old.auto)
    listed = given if isinstance(given, dict) else {}
    sensors = {name: own for name, own in old.sensors.items() if name in listed or auto or given is None}
    for name, fields in listed.items():
        known = asdict(sensors[name]) if name in sensors else {}
        merged = known | {field: value for field, value in fields.items() if value is not None}
        states = (
            (*known.get("states", ()), *fields.get("states", ())) if merged.get("kind") == "state" else ()
        )
        try:
            sensors[name] = Sensor(
                merged.get("period"), merged.get("unit"), merged.get("kind", "level"), states
            )
        except InputError as error:
            raise InputError(f"sensors.{name}: {error}") from None
    window = body.get("window") or old.window
    return Setup(sensors, window, body.get("hop") or (old.hop if window == old.window else None), auto)


def _difference(old: Setup, new: Setup) -> str | None:
    """The first change that stored windows would not fit."""
    pairs: list[tuple[str, object, object]] = [("window", old.window, new.window), ("hop", old.hop, new.hop)]
    for name, own in old.sensors.items():
        if name not in new.sensors:
            return f"sensors: {name!r} is left out"
        for field in ("period", "kind", "unit"):
            pairs.append((f"sensors.{name}.{field}", getattr(own, field), getattr(new.sensors[name], field)))
    changes = (
        f"{name}: the model has {was!r}, not {now!r}" for name, was, now in pairs if was not in (None, now)
    )
    return next(changes, None) if old.sensors else None


def _install(turn: Turn, setup: Setup) -> None:
    state, logbook, model = turn.state, turn.state.pipeline.logbook, turn.state.pipeline.model
    window = model.window
    if setup != model.setup:
        model.setup, model.stale = setup, True
    for stream in logbook.by_id.values() if window != setup.window else ():
        logbook.recount(stream)
        state.unsaved.add(stream)
    state.exists = True
    state.save_setup(turn.change)
    state.restart_timers()
