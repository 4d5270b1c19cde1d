"""What one stream's sensors usually read, and their spectra."""

from service.messages.errors import NotFound
from service.messages.views import GetBaseline, GetSpectrum, Spectrum
from service.runtime.replies import to_json
from service.runtime.turn import Later, Turn, handles
from stream_fmm.features.spectra import spectrum
from stream_fmm.history import tidy

_FEWEST_SAMPLES, _MOST_SAMPLES = 8, 1_000_000


@handles(GetBaseline)
async def get_baseline(turn: Turn, command: GetBaseline) -> bytes:
    pipeline = turn.state.pipeline
    stream, model = pipeline.stream(command.stream), pipeline.model
    return to_json(model.fit.baseline(model.setup.features, stream.name, stream.provisional))


@handles(GetSpectrum)
async def get_spectrum(turn: Turn, command: GetSpectrum) -> Later:
    pipeline, name = turn.state.pipeline, command.sensor
    stream, sensor = pipeline.stream(command.stream), pipeline.model.sensors.get(name)
    if sensor is None or sensor.kind != "level" or not sensor.period:
        raise NotFound(f"sensor: the model has no sensor {name!r} of the kind `level`")
    excess = max(0.0, command.end - command.start - _MOST_SAMPLES * sensor.period) / 2
    start, end = command.start + excess, command.end - excess

    def measure() -> bytes:
        parts = (
            {name: part[name]} for part in pipeline.history.samples(stream.id, start, end) if name in part
        )
        series = tidy(parts, start, end).get(name)
        if series is None or series[1].dtype == object or len(series[0]) < _FEWEST_SAMPLES:
            return to_json(Spectrum(start=start, end=end, hz=[], amplitude=[]))
        hz, amplitude = spectrum(*series)
        return to_json(Spectrum(start=start, end=end, hz=hz.tolist(), amplitude=amplitude.tolist()))

    return Later(measure)
