"""The demo's story: a fleet that reports to a server, a fault that nobody labels, and a sensor that dies."""

from dataclasses import asdict

from service.demo.simulator import HOP, LOOSE_MOUNT, SENSORS, WINDOW, make_fleet
from stream_fmm.client import Client

MODEL = "pumps"
HISTORY_SECONDS = 1800
SURPRISE_EVERY_SECONDS = 300

_SECONDS_A_REQUEST = 30
_FIRST_SURPRISE = HISTORY_SECONDS - 90
_SURPRISE_SECONDS = 70
_OUTAGE_START = HISTORY_SECONDS - 200
_DEAD_SENSOR = "temperature"


class Plant:
    """Sends the fleet's samples and its maintenance log to a server, in order of time from `origin`."""

    def __init__(self, client: Client, seed: int, origin: float) -> None:
        self.pumps = make_fleet(seed=seed, origin=origin)
        self.time = origin
        self.samples = 0
        self.labels = 0
        self.surprises: list[tuple[str, float, float]] = []
        """The pump, start and end of each loose mount so far."""
        self._client = client
        self._origin = origin
        client.create_model(MODEL, {name: asdict(sensor) for name, sensor in SENSORS.items()}, WINDOW, HOP)

    def step(self, until: float) -> None:
        """Go towards `until`, by one request a pump."""
        self.time = min(until, self.time + _SECONDS_A_REQUEST)
        self._loosen_a_mount()
        for pump in self.pumps:
            samples = pump.read(self.time)
            if pump is self.pumps[-1] and self.time > self._origin + _OUTAGE_START:
                del samples[_DEAD_SENSOR]
            columns = {name: (times[0], values) for name, (times, values) in samples.items() if len(times)}
            self.samples += self._client.send(MODEL, pump.name, columns, self.time)["accepted"]
            for episode in pump.read_log(self.time):
                self._client.label(MODEL, pump.name, episode.start, episode.end, episode.label)
                self.labels += 1

    def _loosen_a_mount(self) -> None:
        start = self._origin + _FIRST_SURPRISE + SURPRISE_EVERY_SECONDS * len(self.surprises)
        if start < self.time:
            pump = self.pumps[(1 + len(self.surprises)) % len(self.pumps)]
            pump.break_down(LOOSE_MOUNT, start, start + _SURPRISE_SECONDS)
            self.surprises.append((pump.name, start, start + _SURPRISE_SECONDS))
