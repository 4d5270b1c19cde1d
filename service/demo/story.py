"""The demo's hour, told as it happens. Every figure is read back from the server."""

import time
from collections import Counter

from rich.console import Console

from service.demo.plant import MODEL, Plant
from service.demo.report import print_scores
from service.demo.simulator import HOP, LEAK, LOOSE_MOUNT, Pump, make_fleet
from stream_fmm.alarms import Alarm
from stream_fmm.client import Client

SURPRISE_EVERY_SECONDS = 300

# Seconds from the start.
_FIRST_LEAK, _SECOND_LEAK, _LOG_BEGINS, _OUTAGE, _FIRST_SURPRISE, _END = 1200, 1500, 1680, 3400, 3510, 3600
_FAULT_SECONDS = 70
_AFTERMATH_SECONDS = 20


class Story:
    """It ends at the present."""

    def __init__(self, console: Console, client: Client, seed: int) -> None:
        # Starting on a window boundary makes a seed's results the same at any time of day.
        origin = time.time() // HOP * HOP - _END
        self._plant = Plant(client, make_fleet(seed=seed, origin=origin, quiet=_LOG_BEGINS), origin)
        self._console, self._client, self._origin = console, client, origin

    def tell(self) -> None:
        self._quiet_pumps()
        self._one_label(self._unknown_fault())
        self._same_fault_elsewhere()
        self._scores()
        self._work_left()

    def go_on(self) -> None:
        """In real time, for ever. Now and then the next pump gets the fault that nobody has labelled."""
        plant, surprises = self._plant, 1
        while True:
            time.sleep(max(0.0, plant.time + 1 - time.time()))
            start = self._origin + _FIRST_SURPRISE + SURPRISE_EVERY_SECONDS * surprises
            if start <= plant.time + 1:
                pump = plant.pumps[(2 + surprises) % len(plant.pumps)]
                pump.break_down(LOOSE_MOUNT, plant.time, plant.time + _FAULT_SECONDS)
                surprises += 1
            plant.run(max(plant.time + 1, int(time.time())))

    def _quiet_pumps(self) -> None:
        plant = self._plant
        self._chapter("1. Quiet pumps")
        plant.run(self._origin + _FIRST_LEAK)
        alarms = len(self._client.alarms(MODEL))
        self._say(
            f"{len(plant.pumps)} pumps ran well for {_FIRST_LEAK // 60} minutes, and nothing was labelled. "
            f"Each learned its own baseline. False alarms: {alarms}."
        )

    def _unknown_fault(self) -> Alarm | None:
        self._chapter("2. An unknown fault")
        return self._break_down(self._plant.pumps[1], LEAK, _FIRST_LEAK)

    def _one_label(self, alarm: Alarm | None) -> None:
        self._chapter("3. One label")
        pump, start = self._plant.pumps[1], self._origin + _FIRST_LEAK
        quiet = [own for own in self._client.suggestions(MODEL, 30) if own["kind"] == "no_baseline"]
        for own in quiet:
            self._client.label(MODEL, own["stream"], own["start"], own["end"], own["label"], wait=False)
        if alarm:
            self._client.label_alarm(MODEL, alarm["id"], LEAK)
        else:
            self._client.label(MODEL, pump.name, start, start + _FAULT_SECONDS, LEAK)
        self._say(
            f"That stretch of {pump.name} was named `{LEAK}`. As on the dashboard, the first name also "
            f"confirms the quiet time of {len(quiet)} pumps as healthy."
        )

    def _same_fault_elsewhere(self) -> None:
        self._chapter("4. The same fault on another pump")
        first, other = self._plant.pumps[1], self._plant.pumps[4]
        differences = (f"{other.gain[s] / first.gain[s] - 1:+.1%} on {s}" for s in ("flow", "pressure"))
        self._say(f"Beside {first.name}, {other.name} reads {' and '.join(differences)}.")
        if alarm := self._break_down(other, LEAK, _SECOND_LEAK):
            self._client.label_alarm(MODEL, alarm["id"], LEAK)

    def _scores(self) -> None:
        plant = self._plant
        self._chapter("5. How good it is")
        plant.run(self._origin + _LOG_BEGINS)
        plant.keeps_log = True
        plant.run(self._origin + _OUTAGE)
        self._say(
            "For half an hour more, mild and severe faults came at random, and a maintenance log labelled all "
            f"the pumps' time, late: {plant.labels} labels on {plant.samples:,} samples. "
            "These are the answers that were given before their labels came.\n"
        )
        print_scores(self._console, self._client.metrics(MODEL))

    def _work_left(self) -> None:
        plant = self._plant
        self._chapter("6. Left for you")
        plant.dead_sensors.append((plant.pumps[-1], "temperature"))
        self._say(f"{plant.pumps[-1].name} lost its temperature sensor.")
        self._break_down(plant.pumps[2], LOOSE_MOUNT, _FIRST_SURPRISE)

    def _break_down(self, pump: Pump, fault: str, elapsed: float) -> Alarm | None:
        plant, start = self._plant, self._origin + elapsed
        pump.break_down(fault, start, start + _FAULT_SECONDS)
        plant.run(start + _FAULT_SECONDS + _AFTERMATH_SECONDS)
        alarms = plant.alarms(pump, start, start + _FAULT_SECONDS)
        told = f'Its alarm said: "{alarms[0]["text"]}".' if alarms else "It raised no alarm."
        windows = self._client.predictions(MODEL, pump.name, start, start + _FAULT_SECONDS)
        answers = Counter(own["label"] if own["status"] == "fault" else own["status"] for own in windows)
        counts = ", ".join(f"{count} {answer}" for answer, count in answers.most_common())
        self._say(f"{pump.name} had a {fault} for {_FAULT_SECONDS} s. {told} Its windows: {counts}.")
        return alarms[0] if alarms else None

    def _chapter(self, title: str) -> None:
        self._console.print(f"\n{title}", style="bold")

    def _say(self, text: str) -> None:
        self._console.print(text)
