"""A simulated fleet that reports to a server, and whose maintenance log may label what it did."""

from dataclasses import asdict

from service.demo.simulator import HOP, NORMAL, SENSORS, WINDOW, Episode, Pump
from stream_fmm.alarms import Alarm
from stream_fmm.client import Client

MODEL = "pumps"

_SECONDS_A_REQUEST = 300
# On a slow machine, learning can hold up the next samples for longer than a pump's own pace allows.
_MAX_WAIT_SECONDS = 300


class Plant:
    """Sends samples in order of time from `origin`. Labels go only once `keeps_log` is set."""

    def __init__(self, client: Client, pumps: list[Pump], origin: float) -> None:
        self.client = client
        self.pumps = pumps
        self.origin = self.time = origin
        self.keeps_log = False
        self.dead_sensors: list[tuple[Pump, str]] = []
        self.samples = 0
        self.labels = 0
        sensors = {name: asdict(sensor) for name, sensor in SENSORS.items()}
        client.create_model(MODEL, sensors, WINDOW, HOP, _MAX_WAIT_SECONDS)

    def run(self, until: float) -> None:
        while self.time < until:
            self.time = min(until, self.time + _SECONDS_A_REQUEST)
            for pump in self.pumps:
                self._send(pump)
            if self.keeps_log:
                self._log([(pump, episode) for pump in self.pumps for episode in pump.read_log(self.time)])

    def alarms(self, pump: Pump, start: float, end: float) -> list[Alarm]:
        """Those that began in this time, oldest first."""
        alarms = self.client.alarms(MODEL, pump.name)
        return [alarm for alarm in reversed(alarms) if start - WINDOW <= alarm["start"] < end]

    def _send(self, pump: Pump) -> None:
        columns = {
            sensor: (times[0], values)
            for sensor, (times, values) in pump.read(self.time).items()
            if len(times) and (pump, sensor) not in self.dead_sensors
        }
        self.samples += self.client.send(MODEL, pump.name, columns, self.time)["accepted"]

    def _log(self, entries: list[tuple[Pump, Episode]]) -> None:
        """Whoever repaired a fault has seen its alarm. False alarms are left for the user."""
        self.labels += len(entries)
        for pump, episode in entries:
            is_last = episode is entries[-1][1]
            self.client.label(MODEL, pump.name, episode.start, episode.end, episode.label, wait=is_last)
            for alarm in self.alarms(pump, episode.start, episode.end) if episode.label != NORMAL else ():
                self.client.acknowledge(MODEL, alarm["id"], "Repaired")
