"""Receipts for the newest MQTT messages, written with their samples, so that a redelivery is recognised.

A broker uses its 65,535 packet ids again and again, so a receipt counts only while it is recent.
"""

import numpy as np

from service.store.changes import Change
from service.store.tables import BYTES, INTEGER, Reader, table

RECENT_MESSAGES = 32_768

RECEIPTS = table("receipts", 2, serial=INTEGER, data=BYTES)
TABLES = (RECEIPTS,)


def put(change: Change, previous_serial: int, serial: int, receipts: list[int]) -> None:
    change.put(RECEIPTS, serial, np.array(receipts, "<u8").tobytes())
    if previous_serial // RECENT_MESSAGES != serial // RECENT_MESSAGES:
        change.remove(RECEIPTS, "serial <= ?", serial - RECENT_MESSAGES)


def recent(reader: Reader, serial: int) -> set[int]:
    rows = reader.select(RECEIPTS, "serial > ?", serial - RECENT_MESSAGES)
    return set(np.frombuffer(b"".join(data for _, data in rows), "<u8").tolist())
