"""Setting up, showing, moving and deleting a model."""

from service.messages import commands
from service.messages.errors import Conflict
from service.runtime.replies import to_json
from service.runtime.teaching import note_history, present
from service.runtime.turn import Later, Turn, handles
from service.store import records
from service.store.schema import TABLES
from stream_fmm.errors import LimitError
from stream_fmm.former_model import Model, Sensor
from stream_fmm.inputs import MAX_FEATURES
from stream_fmm.replies import History, RuleList

_START_AGAIN = "to change that, delete the model or use another name"


@handles(commands.Configure)
async def configure(turn: Turn, command: commands.Configure) -> bytes:
    state, model = turn.state, turn.state.learner.model
    wanted = {name: Sensor(*sensor) for name, sensor in command.sensors.items()}
    if left_out := [name for name in model.sensors if name not in wanted]:
        raise Conflict(
            f"sensors: {left_out[0]!r} is left out, and a sensor cannot be removed; {_START_AGAIN}"
        )
    setup = _merged(model, wanted, command.window, command.hop)
    max_wait = command.max_wait or state.learner.max_wait
    if not state.exists or setup.sensors != model.sensors or max_wait != state.learner.max_wait:
        state.learner.max_wait = max_wait
        await turn.run(True, _install, turn, model, setup)
    return to_json(state.summary())


@handles(commands.Import)
async def import_model(turn: Turn, command: commands.Import) -> bytes:
    """Streams, labels and scores stay. Only what was learned is replaced."""

    def replace() -> None:
        imported = Model.from_bytes(command.data)
        setup = _merged(turn.state.learner.model, imported.sensors, imported.window, imported.hop)
        _install(turn, imported, setup)
        note_history(turn)

    await turn.run(True, replace)
    return to_json(turn.state.summary())


def _merged(model: Model, sensors: dict[str, Sensor], window: float | None, hop: float | None) -> Model:
    """A blank model with the old sensors and the new, once it is clear that the two set-ups agree."""
    if model.sensors:
        for name, old, new in (("window", model.window, window), ("hop", model.hop, hop)):
            if new not in (None, old):
                raise Conflict(f"{name}: the model has {old}, not {new}; {_START_AGAIN}")
        window, hop = model.window, model.hop
    merged = dict(model.sensors)
    for name, sensor in sensors.items():
        known = merged.get(name, sensor)
        if known.period != sensor.period:
            raise Conflict(
                f"sensors.{name}.period: the model has {known.period}, not {sensor.period}; {_START_AGAIN}"
            )
        if known.unit and sensor.unit and known.unit != sensor.unit:
            raise Conflict(
                f"sensors.{name}.unit: the model has {known.unit!r}, not {sensor.unit!r}; {_START_AGAIN}"
            )
        merged[name] = Sensor(known.period, known.unit or sensor.unit)
    setup = Model(merged, window, hop)
    if merged and (count := len({*model.features, *setup.aligner().feature_names})) > MAX_FEATURES:
        raise LimitError(
            f"sensors: they make {count} features, past the limit of {MAX_FEATURES}; use several models"
        )
    return setup


def _install(turn: Turn, model: Model, setup: Model) -> None:
    """A change of set-up is rare, so it is stored as snapshots, and needs no journal entry."""
    state = turn.state
    added = {
        name: sensor for name, sensor in setup.sensors.items() if name not in state.learner.model.sensors
    }
    model.sensors, model.window, model.hop = setup.sensors, setup.window, setup.hop
    state.learner.model, state.exists = model, True
    state.save_learner(turn.change)
    if added:
        for stream in state.streams.values():
            for name, sensor in added.items():
                stream.aligner.add_sensor(name, sensor.period)
        state.save_streams(turn.change, state.streams.values())
    state.restart_timers()


@handles(commands.Export)
async def export_model(turn: Turn, command: commands.Export) -> bytes:
    return await turn.run(True, turn.state.learner.model.to_bytes)


@handles(commands.DeleteModel)
async def delete_model(turn: Turn, command: commands.DeleteModel) -> bytes:
    for table in TABLES:
        turn.change.remove(table)
    turn.state.exists = False
    return to_json(turn.state.summary())


@handles(commands.GetModel)
async def get_model(turn: Turn, command: commands.GetModel) -> bytes:
    return to_json(turn.state.summary())


@handles(commands.GetStatus)
async def get_status(turn: Turn, command: commands.GetStatus) -> commands.ModelStatus:
    return commands.ModelStatus(turn.state.summary(), dict(turn.state.activity))


@handles(commands.GetRules)
async def get_rules(turn: Turn, command: commands.GetRules) -> bytes:
    def describe() -> bytes:
        model = turn.state.learner.model
        return to_json(RuleList(rules=model.rules(command.limit), total=model.rule_count))

    return await turn.run(True, describe)


@handles(commands.GetImbalance)
async def get_imbalance(turn: Turn, command: commands.GetImbalance) -> bytes:
    return to_json(turn.state.learner.model.imbalance())


@handles(commands.GetScores)
async def get_scores(turn: Turn, command: commands.GetScores) -> bytes:
    return to_json(turn.state.learner.scores.report())


@handles(commands.GetHistory)
async def get_history(turn: Turn, command: commands.GetHistory) -> Later:
    now, where = present(turn), (turn.resources.database, turn.state.id)
    return Later(lambda: to_json(History(points=[*records.read_history(*where), now])))
