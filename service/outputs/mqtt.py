"""Publishes each stream's status, retained, and every change to an alarm."""

import asyncio
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import batched
from typing import Protocol
from urllib.parse import quote

from pydantic_core import to_json

from service.messages.commands import Owner
from service.messages.errors import Unavailable
from service.messages.plant import GetFleet, Standing
from service.outputs.outbox import Outbox
from stream_fmm.errors import InputError

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_REFRESH_SECONDS = 10
_IDLE_PER_BUSY_SECOND = 20
_MESSAGES_AT_ONCE = 500
_NOT_IN_A_LEVEL = re.compile(r"[/+#%\x00-\x1f\x7f-\x9f]|[^\x00-\ufdcf]")


class Channel(Protocol):
    async def publish(self, messages: Iterable[tuple[str, bytes]], retain: bool) -> list[str]:
        """Return the broker's reasons for those that it refused, or raise `OSError` if it is lost."""


class Publisher:
    """Every status is published afresh on a new connection, as the broker may have lost them."""

    def __init__(self, prefix: str, filters: list[str]) -> None:
        if set(prefix) & set("+#"):
            raise InputError("STREAM_FMM_MQTT_OUT is the start of a topic, and so takes no + or #")
        self._online, self.will = (
            (f"{prefix}/server", to_json({"online": online, "subscriptions": filters}))
            for online in (True, False)
        )
        self._prefix = prefix
        self._retained: set[tuple[str, str]] = set()
        self._was_refused = False

    async def run(self, owner: Owner, channel: Channel) -> None:
        try:
            await self._send(channel, [self._online], retain=True)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._publish_alarms(owner, channel))
                tasks.create_task(self._publish_statuses(owner, channel))
        except* OSError:
            pass  # The subscriber reports a lost connection.
        except* Exception:
            _log.exception("MQTT: publishing failed")

    async def _publish_alarms(self, owner: Owner, channel: Channel) -> None:
        outbox = Outbox(owner, "mqtt", people=False)
        while True:
            unsent = await outbox.wait()
            messages = [
                (self._topic(each.model, event.stream, "alarms"), event.data)
                for each in unsent
                for event in each.events
            ]
            await self._send(channel, messages, retain=False)
            await outbox.mark_sent(unsent)

    async def _publish_statuses(self, owner: Owner, channel: Channel) -> None:
        """A change of status goes at once, and a new anomaly score now and then."""
        clock = asyncio.get_running_loop().time
        published: dict[tuple[str, str], tuple[Standing, float]] = {}
        while True:
            began, fleets = clock(), None
            with suppress(Unavailable):
                fleets = await owner.survey(GetFleet(None))
            messages = []
            if fleets is not None:
                standings = {(model, s.stream): s for model, fleet in fleets.items() for s in fleet.streams}
                for key, new in standings.items():
                    old, at = published.get(key, (None, 0.0))
                    if old is None or _differs(old, new) or (old != new and began > at + _REFRESH_SECONDS):
                        published[key] = (new, began)
                        messages.append((self._topic(*key, "status"), to_json(new._asdict())))
                for key in self._retained - standings.keys():
                    published.pop(key, None)
                    messages.append((self._topic(*key, "status"), b""))
                self._retained = set(standings)
            pause = max(_POLL_SECONDS, min(_IDLE_PER_BUSY_SECOND * (clock() - began), _REFRESH_SECONDS / 2))
            await self._send(channel, messages, retain=True)
            await asyncio.sleep(pause)

    async def _send(self, channel: Channel, messages: list[tuple[str, bytes]], retain: bool) -> None:
        for batch in batched(messages, _MESSAGES_AT_ONCE, strict=False):
            if (refusals := await channel.publish(batch, retain)) and not self._was_refused:
                self._was_refused = True
                _log.warning("MQTT: the broker refuses messages to %s: %s", self._prefix, refusals[0])

    def _topic(self, model: str, stream: str, subject: str) -> str:
        levels = (
            _NOT_IN_A_LEVEL.sub(lambda found: quote(found[0], safe=""), name) for name in (model, stream)
        )
        return "/".join((self._prefix, *levels, subject))


def _differs(old: Standing, new: Standing) -> bool:
    return (old.status, old.label, old.since, old.alarms) != (new.status, new.label, new.since, new.alarms)
