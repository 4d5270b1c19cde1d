"""Which sensors of a device that is alive have stopped, or stopped changing."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from stream_fmm.alarms.condition import Window

_WINDOWS_BETWEEN_LOOKS = 5
_AT_REST = ("idle", "off", "stopped")


@dataclass(slots=True)
class Instruments:
    """Runs are counted in windows; `wait` and `excused_until` are on the server's clock."""

    silent: list[str] = field(default_factory=list)
    frozen: list[str] = field(default_factory=list)
    missing_runs: dict[str, int] = field(default_factory=dict)
    frozen_runs: dict[str, int] = field(default_factory=dict)
    longest_runs: dict[str, int] = field(default_factory=dict)
    unseen_windows: int = 0
    timed_out: int = 0
    wait: float = 0.0
    excused_until: float = 0.0

    def see(self, window: Window) -> None:
        self.unseen_windows += 1
        if window["missing"] or self.missing_runs:
            self.missing_runs = {name: self.missing_runs.get(name, 0) + 1 for name in window["missing"]}

    def note_timeouts(self, timed_out: Collection[str], quiet_seconds: float) -> None:
        """Sensors that time out while the whole device is quiet get as long again once it is back."""
        if len(timed_out) > self.timed_out:
            self.wait = quiet_seconds
        self.timed_out = len(timed_out)

    def review_silence(
        self, heard: Collection[str], timed_out: Collection[str], needed: int, now: float | None
    ) -> None:
        """Call it only when the device has just been heard: a dead device's sensors are not to blame."""
        if now is not None and self.wait:
            self.excused_until, self.wait = now + self.wait, 0.0
        self.timed_out = len(timed_out)
        if timed_out or self.missing_runs or self.silent:
            missing = (name for name, run in self.missing_runs.items() if run >= needed and name not in heard)
            silent = {*timed_out, *missing}
            if now is not None and now < self.excused_until:
                silent.intersection_update(self.silent)
            self.silent = sorted(silent)

    def review_frozen(self, stuck: Callable[[], Iterable[str]], newest: Window) -> None:
        """A sensor that has stood still and moved on by itself must stand twice as long the next time."""
        if self.unseen_windows < _WINDOWS_BETWEEN_LOOKS:
            return
        windows, self.unseen_windows = self.unseen_windows, 0
        still = set(stuck())
        if str(newest["label"]).casefold() in _AT_REST:
            still.intersection_update(self.frozen_runs)
        for name in self.frozen_runs.keys() - still:
            self.longest_runs[name] = max(self.frozen_runs[name], self.longest_runs.get(name, 0))
        runs = self.frozen_runs = {name: self.frozen_runs.get(name, 0) + windows for name in sorted(still)}
        self.frozen = [name for name, run in runs.items() if run > 2 * self.longest_runs.get(name, 0)]
