"""One connection to a broker, driven by the event loop.

On a thread of its own, the client would wait for the interpreter lock four times for each message.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Iterable
from itertools import batched
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from service.inputs.mqtt.broker import Broker

UNACKNOWLEDGED_MESSAGES = 12_288
"""Each stream in a batch has a fixed cost, so a large fleet needs large batches. Receipts must outlast two."""

_WAITING_BYTES = 32 << 20
_SESSION_SECONDS = 30 * 86_400
_KEEP_ALIVE_SECONDS = 30
_CATCH_UP_SECONDS = 10
_PACKETS_PER_TURN = 256
# Messages that arrive together must not share a time, or all but the first would be duplicates.
_LEAST_STEP_SECONDS = 2e-6


class Lost(OSError):
    """The connection is over, or was refused. The message says why."""


class OldBroker(Lost):
    """The broker does not speak this version of MQTT."""


class Stale(Lost):
    """The broker may be holding a message back until the next connection."""


class Arrival(NamedTuple):
    """`repeated` says that it may have been delivered before."""

    message: MQTTMessage
    time: float
    repeated: bool


class Connection:
    """A persistent session. It is never reconnected, so no acknowledgement can reach a later connection."""

    def __init__(self, broker: Broker, client_id: str, version: MQTTProtocolVersion, will: tuple[str, bytes]):
        self._broker = broker
        self._is_v5 = version == MQTTProtocolVersion.MQTTv5
        self._loop = asyncio.get_running_loop()
        self._descriptor: int | None = None
        self._ticker: asyncio.TimerHandle | None = None
        self._lost: Lost | None = None
        self._is_receiving, self._is_subscribed = True, False
        self._arrivals: list[Arrival] = []
        self._bytes = self._redelivered = 0
        self._last_time = 0.0
        self._wake = asyncio.Event()
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._is_v5 else False,
            protocol=version,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.will_set(*will, qos=1, retain=True)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls is not None:
            client.tls_set_context(broker.tls)

    async def open(self) -> bool:
        """Connect, and return whether the broker had kept our session."""
        client = self._client
        await asyncio.to_thread(self._connect)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_subscribe = client.on_publish = lambda _, __, mid, reason, ___: self._reply(mid, reason)
        client.on_disconnect = self._on_disconnect
        client.on_socket_close = lambda *_: self._unwatch()
        self._descriptor = self._socket.fileno()
        self._loop.add_reader(self._descriptor, self._read)
        self._tick()
        async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
            return bool(await self._expect(0))

    async def subscribe(self, filters: list[str], note: str) -> None:
        """Of retained messages, only that on the topic `note` is wanted, and the broker may refuse that one."""
        options = SubscribeOptions(1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        wanted: Any = [(each, options if self._is_v5 else 1) for each in filters]
        wanted.append((note, SubscribeOptions(0) if self._is_v5 else 0))
        _, mid = self._client.subscribe(wanted)
        for each, reason in zip(filters, await self._expect(mid or 0), strict=False):
            if reason.is_failure:
                raise Lost(f"the broker refused the subscription to {each}: {reason}")
        self._is_subscribed = True

    def unsubscribe(self, topics: str) -> None:
        self._client.unsubscribe(topics)

    async def receive(self) -> list[Arrival]:
        """All that has arrived. What came before the connection was lost is still handed over."""
        while not self._arrivals:
            if self._lost or not self._is_receiving:
                raise self._lost or Lost("it was closed")
            self._wake.clear()
            await self._wake.wait()
        was_full, arrivals = self._is_full, self._arrivals
        self._arrivals, self._bytes = [], 0
        if was_full and self._descriptor is not None and self._is_receiving:
            self._loop.add_reader(self._descriptor, self._read)
            self._loop.call_soon(self._read)
        return arrivals

    async def acknowledge(self, arrivals: Iterable[Arrival]) -> None:
        for some in batched(arrivals, _PACKETS_PER_TURN, strict=False):
            if not self._lost:
                for message, _, _ in some:
                    self._client.ack(message.mid, message.qos)
                self._write()
                await asyncio.sleep(0)

    async def publish(self, messages: Iterable[tuple[str, bytes]], retain: bool) -> list[str]:
        """Return once the broker has answered for all, with its reasons for any that it refused."""
        sent = [self._client.publish(topic, payload, qos=1, retain=retain) for topic, payload in messages]
        reasons = await asyncio.gather(*[self._expect(each.mid) for each in sent])
        return [str(reason) for reason in reasons if reason.is_failure]

    def stop_receiving(self) -> None:
        self._is_receiving = False
        self._wake.set()
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)

    def close(self) -> None:
        """Without a goodbye, so that the broker publishes the will."""
        self._unwatch()
        self._end(Lost("it was closed"))
        if (open_socket := self._client.socket()) is not None:
            open_socket.close()

    @property
    def _socket(self) -> socket.socket:
        if not isinstance(found := self._client.socket(), socket.socket):
            raise Lost("the broker closed the connection")
        return found

    @property
    def _is_full(self) -> bool:
        return len(self._arrivals) >= UNACKNOWLEDGED_MESSAGES or self._bytes >= _WAITING_BYTES

    def _connect(self) -> None:
        options: dict[str, Any] = {}
        if self._is_v5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = _SESSION_SECONDS
            properties.ReceiveMaximum = UNACKNOWLEDGED_MESSAGES
            options = {"clean_start": False, "properties": properties}
        self._client.connect(self._broker.host, self._broker.port, _KEEP_ALIVE_SECONDS, **options)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _read(self) -> None:
        """The client reads one packet a call, and TLS may hold more that the socket no longer shows."""
        for _ in range(_PACKETS_PER_TURN):
            if self._descriptor is None or not self._is_receiving:
                return
            if self._is_full:
                self._loop.remove_reader(self._descriptor)
                return
            count = len(self._arrivals)
            self._client.loop_read()
            source = self._client.socket()
            if len(self._arrivals) == count and not (isinstance(source, ssl.SSLSocket) and source.pending()):
                break
        else:
            if self._broker.tls:
                self._loop.call_soon(self._read)
        self._write()

    def _write(self) -> None:
        if self._descriptor is not None and self._client.want_write():
            self._client.loop_write()
        if self._descriptor is not None:
            if self._client.want_write():
                self._loop.add_writer(self._descriptor, self._write)
            else:
                self._loop.remove_writer(self._descriptor)

    def _tick(self) -> None:
        self._ticker = self._loop.call_later(1, self._tick)
        self._client.loop_misc()
        self._write()

    def _unwatch(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
        if self._ticker is not None:
            self._ticker.cancel()
        self._descriptor = None

    def _expect(self, mid: int) -> asyncio.Future[Any]:
        reply = self._loop.create_future()
        if self._lost:
            reply.set_exception(self._lost)
        else:
            self._replies[mid] = reply
            self._write()
        return reply

    def _reply(self, mid: int, value: object) -> None:
        if (reply := self._replies.pop(mid, None)) and not reply.done():
            reply.set_result(value)

    def _end(self, why: Lost) -> None:
        self._lost = self._lost or why
        self.stop_receiving()
        while self._replies:
            if not (reply := self._replies.popitem()[1]).done():
                reply.set_exception(self._lost)

    def _on_connect(
        self, _: Client, __: object, flags: ConnectFlags, reason: ReasonCode, ___: object
    ) -> None:
        if reason.is_failure:
            kind = OldBroker if reason == "Unsupported protocol version" else Lost
            self._end(kind(f"the broker refused the connection: {reason}"))
        self._reply(0, flags.session_present)

    def _on_disconnect(self, _: Client, __: object, ___: object, reason: ReasonCode, ____: object) -> None:
        self._end(Lost(f"the connection ended: {reason}"))

    def _on_message(self, _: Client, __: object, message: MQTTMessage) -> None:
        self._last_time = max(time.time(), self._last_time + _LEAST_STEP_SECONDS)
        # A broker that has gone back to an earlier save sends its queue again, and does not say so.
        self._arrivals.append(Arrival(message, self._last_time, message.dup or not self._is_subscribed))
        self._bytes += len(message.payload)
        self._redelivered += message.dup
        if message.dup and self._redelivered == UNACKNOWLEDGED_MESSAGES:
            # Mosquitto 2.0.11 skips the message that follows a full window of redeliveries.
            self._loop.call_later(_CATCH_UP_SECONDS, self._end, Stale())
        self._wake.set()
