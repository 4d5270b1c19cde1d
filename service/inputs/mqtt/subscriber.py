"""Takes messages from the broker, and acknowledges each only once its samples are on disk.

While one batch is being committed the next one gathers, so the busier the broker, the fewer the commits.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from zlib import crc32

from paho.mqtt.enums import MQTTProtocolVersion
from pydantic_core import from_json

from service.inputs.mqtt.broker import Broker
from service.inputs.mqtt.connection import Arrival, Connection, OldBroker, Stale
from service.inputs.mqtt.topics import Topics
from service.messages.commands import Owner
from service.messages.errors import Unavailable
from service.messages.plant import GetSerial, IngestMessages, Intake, Message
from service.outputs.mqtt import Publisher
from service.outputs.reports import MqttReport
from service.settings import Settings
from service.store.receipts import RECENT_MESSAGES
from stream_fmm.errors import StreamFMMError

_log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 10.0
_DRAIN_SECONDS = 3
_LARGEST_PAYLOAD_BYTES = 1 << 20


class Subscriber:
    """The publisher shares its connection."""

    def __init__(self, settings: Settings, report: MqttReport) -> None:
        self._broker = Broker.of(settings)
        self._topics = Topics(settings.mqtt_topics)
        self._own_topics = settings.mqtt_out + "/"
        self._report = report
        self._publisher = Publisher(settings.mqtt_out, self._topics.filters)
        self._note = self._publisher.will[0]
        self._serial = 0
        report.state = "standby"

    async def run(self, owner: Owner, client_id: str) -> None:
        """Connect again and again, until cancelled."""
        version, pause = MQTTProtocolVersion.MQTTv5, _SHORTEST_PAUSE_SECONDS
        loop = asyncio.get_running_loop()
        self._report.state = "connecting"
        try:
            while True:
                connection = Connection(self._broker, client_id, version, self._publisher.will)
                began = loop.time()
                try:
                    await self._serve(owner, connection)
                except Stale:
                    continue
                except (OSError, Unavailable) as error:
                    self._report.lose(str(error) or "the broker did not answer")
                    if isinstance(error, OldBroker):
                        version = MQTTProtocolVersion.MQTTv311
                finally:
                    connection.close()
                was_steady = loop.time() - began > 6 * _LONGEST_PAUSE_SECONDS
                pause = _SHORTEST_PAUSE_SECONDS if was_steady else min(2 * pause, _LONGEST_PAUSE_SECONDS)
                await asyncio.sleep(pause)
        finally:
            self._report.state = "standby"

    async def _serve(self, owner: Owner, connection: Connection) -> None:
        self._serial = max([self._serial, *(await owner.survey(GetSerial())).values()])
        if not await connection.open():
            self._serial += RECENT_MESSAGES  # A new session's packet ids have nothing to do with the old.
        # A kept session delivers at once, and the reply to a subscription may be behind all of that.
        consumer = asyncio.create_task(self._consume(owner, connection))
        tasks = [consumer]
        try:
            await connection.subscribe(self._topics.filters, self._note)
            tasks.append(asyncio.create_task(self._publisher.run(owner, connection)))
            self._report.connect()
            await asyncio.wait([consumer])  # Being cancelled here leaves it time to finish its batch.
            consumer.result()
        finally:
            connection.stop_receiving()
            await asyncio.wait([consumer], timeout=_DRAIN_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _consume(self, owner: Owner, connection: Connection) -> None:
        while True:
            arrivals = await connection.receive()
            self._serial += len(arrivals)
            batches = self._by_model(connection, arrivals)
            await asyncio.gather(*(self._commit(owner, *batch) for batch in batches.items()))
            await connection.acknowledge(arrivals)

    def _by_model(self, connection: Connection, arrivals: list[Arrival]) -> dict[str, list[Message]]:
        batches: defaultdict[str, list[Message]] = defaultdict(list)
        for message, arrived, repeated in arrivals:
            topic, payload = message.topic, bytes(message.payload)
            if topic == self._note:
                self._drop_old_subscriptions(connection, payload)
            elif topic.startswith(self._own_topics):
                continue
            elif message.retain or not payload:  # An empty message only clears a retained one.
                self._report.add(Intake({"ignored": 1}))
            elif len(payload) > _LARGEST_PAYLOAD_BYTES:
                self._report.add(Intake({"bad": 1}, [(topic, "it is larger than 1 MiB")]))
            elif isinstance(address := self._topics.find(topic), str):
                self._report.add(Intake({"bad": 1}, [(topic, address)]))
            else:
                receipt = message.mid << 32 | crc32(payload, crc32(topic.encode())) if message.qos else None
                batches[address.model].append(
                    Message(topic, address.stream, address.sensor, payload, arrived, receipt, repeated)
                )
        return batches

    def _drop_old_subscriptions(self, connection: Connection, note: bytes) -> None:
        """A session keeps those of earlier patterns, and only the note that we left says what they were."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            for old in set(from_json(note)["subscriptions"]).difference(self._topics.filters):
                connection.unsubscribe(old)

    async def _commit(self, owner: Owner, model: str, messages: list[Message]) -> None:
        """Wait for a store that is away. Any other failure would come again, so it must not block the rest."""
        while True:
            try:
                intake = await owner.call(model, IngestMessages(messages, self._serial))
            except Unavailable:
                messages = [
                    message._replace(repeated=True) for message in messages
                ]  # It may have taken effect.
                await asyncio.sleep(_SHORTEST_PAUSE_SECONDS)
                continue
            except StreamFMMError as error:
                intake = Intake({"bad": len(messages)}, [(messages[0].topic, str(error))])
            except Exception:
                if middle := len(messages) // 2:
                    await self._commit(owner, model, messages[:middle])
                    return await self._commit(owner, model, messages[middle:])
                _log.exception("A message on %r could not be taken", messages[0].topic)
                intake = Intake({"bad": 1}, [(messages[0].topic, "the server failed: see its log")])
            return self._report.add(intake)
