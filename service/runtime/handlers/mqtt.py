"""Turns a batch of MQTT messages into each stream's samples. A bad message costs the others nothing."""

import asyncio
from collections import Counter, defaultdict

from service.messages import payloads
from service.messages.plant import GetSerial, IngestMessages, Intake, Message
from service.messages.samples import Samples
from service.runtime.handlers.samples import ingest_samples
from service.runtime.state import ModelState
from service.runtime.turn import Turn, handles, surveys
from service.store import receipts
from stream_fmm.errors import InputError, LimitError
from stream_fmm.sensors import Setup

_INLINE_BYTES = 256 << 10
_STREAMS_BETWEEN_PAUSES = 16
_PROBLEMS_REPORTED = 10


class _Gathered:
    """One stream's part of a batch."""

    def __init__(self) -> None:
        self.topics: list[str] = []
        self.series: defaultdict[str, tuple[list[float], list[float | str]]] = defaultdict(lambda: ([], []))


@surveys(GetSerial)
def serial(state: ModelState, command: GetSerial) -> int:
    return state.counters.messages


@handles(IngestMessages)
async def ingest_messages(turn: Turn, command: IngestMessages) -> Intake:
    state, messages = turn.state, command.messages
    counters, outcomes = state.counters, Counter[str]()
    intake = Intake(outcomes)
    if any(message.repeated for message in messages):
        known = await turn.read(receipts.recent, state.reader, command.serial)
        messages = [message for message in messages if not (message.repeated and message.receipt in known)]
        outcomes["repeated"] = len(command.messages) - len(messages)
    size = sum(len(message.payload) for message in messages)
    streams = await turn.run(size > _INLINE_BYTES, _gather, messages, state.pipeline.model.setup, intake)
    for number, (name, gathered) in enumerate(streams.items(), 1):
        try:
            ingested = (await ingest_samples(turn, name, Samples.pack(gathered.series), None)).ingested
        except (InputError, LimitError) as error:
            outcome, faults = "bad", [str(error)]
        else:
            outcome = "accepted" if ingested.accepted else "repeated" if ingested.duplicates else "bad"
            faults = ingested.messages
        outcomes[outcome] += len(gathered.topics)
        intake.problems += [(gathered.topics[0], fault) for fault in faults]
        if number % _STREAMS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    if kept := [message.receipt for message in command.messages if message.receipt is not None]:
        before, counters.messages = counters.messages, max(command.serial, counters.messages + 1)
        receipts.put(turn.change, before, counters.messages, kept)
    del intake.problems[_PROBLEMS_REPORTED:]
    return intake


def _gather(messages: list[Message], setup: Setup, intake: Intake) -> dict[str, _Gathered]:
    """Devices send more than a model declares, so a message is bad only if none of it is of use."""
    streams: defaultdict[str, _Gathered] = defaultdict(_Gathered)
    for message in messages:
        try:
            readings = payloads.read(message.payload, message.sensor, message.arrived)
            if not (useful := [reading for reading in readings if _is_useful(setup, reading)]):
                name, _, value = readings[0]
                if name in setup.sensors:
                    raise InputError(f"{name!r} takes numbers, not {value!r}")
                raise InputError(f"the model has no sensor {name!r}")
        except InputError as error:
            intake.outcomes["bad"] += 1
            intake.problems.append((message.topic, str(error)))
            continue
        gathered = streams[message.stream]
        gathered.topics.append(message.topic)
        for name, time, value in useful:
            times, values = gathered.series[name]
            times.append(time)
            values.append(value)
    return streams


def _is_useful(setup: Setup, reading: payloads.Reading) -> bool:
    sensor = setup.sensors.get(reading[0])
    return setup.auto if sensor is None else sensor.kind == "state" or not isinstance(reading[2], str)
