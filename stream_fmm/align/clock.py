"""How far a stream's time has got, by its samples and by its sender's promises."""

from dataclasses import dataclass

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.grid import FOREVER, NEVER, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.sensors.sensor import LATEST_SECOND

_MAX_FLUSH_LEAD = to_ticks(1800)


@dataclass(slots=True)
class Clock:
    """All times are ticks."""

    closed: int = NEVER
    """Samples before this are late."""
    due: int = NEVER
    """No window ends after `closed` and before this."""
    complete: int = NEVER
    """The sender has promised that nothing earlier is to come."""
    claimed: int = NEVER
    """Its last such promise, if that was too far ahead to take whole."""
    doubting: tuple[int, ...] = ()
    """The sensors with a sample beyond their trusted time."""

    def fields(self) -> tuple[int, int, int, int, tuple[int, ...]]:
        return self.closed, self.due, self.complete, self.claimed, self.doubting

    def confirm(self, layout: Layout, buffer: SampleBuffer, screened: list[int]) -> None:
        """Trust the doubted samples that are near the stream's oldest open time, or near its newest."""
        tracks, oldest, newest = buffer.tracks, self.closed, buffer.newest()
        if oldest == NEVER and newest != NEVER:
            started = (tracks["trusted"] != NEVER) & (layout.specs["held"] == 0)
            oldest = int(buffer.ticks[tracks["start"][started]].min(initial=newest))
        doubting = []
        for sensor in sorted({*self.doubting, *screened}):
            doubted, reach = buffer.doubted(sensor).tolist(), int(layout.specs[sensor]["reach"])
            near = [t for t in doubted if t < self.closed or min(abs(t - oldest), abs(t - newest)) <= reach]
            if near:
                tracks[sensor]["trusted"], tracks[sensor]["waived"] = near[-1], 0
            if doubted[-1:] != near[-1:]:
                doubting.append(sensor)
        self.doubting = tuple(doubting)

    def promise(self, layout: Layout, buffer: SampleBuffer, seconds: float) -> None:
        """Take time to be complete, which confirms every doubted sample before it."""
        tick = to_ticks(min(max(seconds, -LATEST_SECOND), LATEST_SECOND))
        self._complete(layout, tick, self._newest_sample(layout, buffer, FOREVER, tick))

    def consider(self, layout: Layout, buffer: SampleBuffer, seconds: float, horizon: float) -> bool:
        """Take time to be complete, unless that leaps far ahead and the claim before it did not."""
        if not -LATEST_SECOND < seconds < horizon:
            return False
        tick = to_ticks(seconds)
        if tick <= self.complete + layout.far or 0 < tick - self.claimed <= layout.far:
            self.complete, self.claimed = max(self.complete, tick), NEVER
            return True
        newest = self._newest_sample(layout, buffer, layout.far, FOREVER)
        known = max(newest, self.complete)
        believed = known == NEVER or tick <= known + max(layout.far, _MAX_FLUSH_LEAD)
        if believed:
            self._complete(layout, tick, newest)
        self.claimed = tick if self.complete < tick else NEVER
        return believed

    def _complete(self, layout: Layout, tick: int, newest: int) -> None:
        """Go to `tick`, or if that is far past all that is known, only to the last window with a sample."""
        known = max(newest, self.complete)
        if tick > (0 if known == NEVER else known) + layout.far:
            tick = NEVER if newest == NEVER else newest + to_ticks(layout.window) + 1
        self.complete = max(self.complete, tick)

    def _newest_sample(self, layout: Layout, buffer: SampleBuffer, step: int, until: int) -> int:
        """The newest trusted tick, or a doubted or held one up to `until` that is reached in steps of `step`."""
        newest, held = buffer.newest(), buffer.tracks["trusted"][layout.held].tolist()
        doubted = [tick for sensor in self.doubting for tick in buffer.doubted(sensor).tolist()]
        for tick in sorted(doubted + held):
            known = max(newest, self.complete)
            if newest < tick <= until and (known == NEVER or tick <= known + step):
                newest = tick
        return newest
