"""How this front end's lines to the plant are doing, for the log, the API and Prometheus."""

import logging
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from service.messages.plant import Intake

_log = logging.getLogger(__name__)

OUTCOMES = ("accepted", "repeated", "ignored", "bad")

_PROBLEMS_KEPT = 20
_SECONDS_BETWEEN_WARNINGS = 10
_LONGEST_TEXT = 300

type MqttState = Literal["off", "standby", "connecting", "connected"]


class MqttProblem(TypedDict):
    """A message that was bad, or samples that were left out. `time` is on the server's clock."""

    time: float
    topic: str
    message: str


class MqttStatus(TypedDict):
    """This front end's subscriber since it started. In a cluster, all but one are on `standby`."""

    state: MqttState
    error: str | None
    messages: dict[str, int]
    problems: list[MqttProblem]


@dataclass
class MqttReport:
    state: MqttState = "off"
    error: str | None = None
    messages: Counter[str] = field(default_factory=Counter)
    _problems: deque[MqttProblem] = field(default_factory=lambda: deque(maxlen=_PROBLEMS_KEPT))
    _warn_at: float = 0.0

    def connect(self) -> None:
        _log.info("MQTT: subscribed")
        self.state, self.error = "connected", None

    def lose(self, error: str) -> None:
        if error != self.error:
            _log.warning("MQTT: %s; trying again", error)
        self.state, self.error = "connecting", error

    def add(self, intake: Intake) -> None:
        self.messages.update(intake.outcomes)
        for topic, why in intake.problems:
            problem = MqttProblem(time=time.time(), topic=topic[:_LONGEST_TEXT], message=why[:_LONGEST_TEXT])
            self._problems.appendleft(problem)
            # A device repeats its fault with every message; the log need not.
            if problem["time"] >= self._warn_at:
                self._warn_at = problem["time"] + _SECONDS_BETWEEN_WARNINGS
                _log.warning("MQTT: on %r: %r", problem["topic"], problem["message"])

    def status(self) -> MqttStatus:
        messages = {outcome: self.messages[outcome] for outcome in OUTCOMES}
        return MqttStatus(
            state=self.state, error=self.error, messages=messages, problems=list(self._problems)
        )


@dataclass
class Reports:
    """`notifications` counts by a receiver's place in `STREAM_FMM_NOTIFY`, and `sent` or `failed`."""

    mqtt: MqttReport = field(default_factory=MqttReport)
    notifications: Counter[tuple[int, str]] = field(default_factory=Counter)
