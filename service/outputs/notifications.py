"""Sends the alarms that call for a person through Apprise. Each receiver has its own outbox and pace."""

import asyncio
import logging
import threading
from collections import Counter
from concurrent.futures import Future

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from pydantic import SecretStr
from pydantic_core import from_json

from service.messages.commands import Owner
from service.outputs.outbox import Outbox
from service.outputs.wording import Notification, compose
from stream_fmm.errors import InputError

_log = logging.getLogger(__name__)

_GATHER_SECONDS = 1.5
_SECONDS_PER_MESSAGE = 30
_MESSAGES_IN_A_BURST = 3
_LONGEST_RETRY_SECONDS = 30
_SEND_SECONDS = 60


class Receiver:
    """One Apprise URL. It is known by its place in the list, since all of a URL may be secret."""

    def __init__(self, place: int, url: str, counts: Counter[tuple[int, str]]) -> None:
        self._place, self._url, self._counts = place, url, counts
        # With a timeout, Apprise would send on a pool that all receivers share and that a stop must wait for.
        self._apprise = Apprise(
            asset=AppriseAsset(app_id="stream-fmm", app_desc="stream-fmm", service_timeout=0)
        )
        if not self._apprise.add(url):
            raise InputError(f"STREAM_FMM_NOTIFY: Apprise cannot use URL number {place}")
        counts.update({(place, "sent"): 0, (place, "failed"): 0})

    async def run(self, owner: Owner, base_url: str) -> None:
        """A few messages may follow each other closely. After that, alarms wait and share a digest."""
        outbox, clock = Outbox(owner, self._url, people=True), asyncio.get_running_loop().time
        rested_at, failures = 0.0, 0
        while True:
            await outbox.wait()
            allowed_at = rested_at - (_MESSAGES_IN_A_BURST - 1) * _SECONDS_PER_MESSAGE
            retry = min(2**failures, _LONGEST_RETRY_SECONDS)
            await asyncio.sleep(max(_GATHER_SECONDS, retry, allowed_at - clock()))
            unsent = await outbox.wait()
            alarms = [(each.model, from_json(event.data)) for each in unsent for event in each.events]
            if await self._send(compose(alarms, base_url)):
                await outbox.mark_sent(unsent)
                spent = min(len(alarms), _MESSAGES_IN_A_BURST)
                rested_at = min(
                    max(rested_at, clock()) + spent * _SECONDS_PER_MESSAGE,
                    clock() + _MESSAGES_IN_A_BURST * _SECONDS_PER_MESSAGE,
                )
                failures = 0
            elif (failures := min(failures + 1, 10)) == 1:
                _log.warning("Receiver %d of STREAM_FMM_NOTIFY took no message; trying again", self._place)

    async def _send(self, notification: Notification) -> bool:
        """On a thread of its own, so that a receiver that hangs holds up no work and no stop."""
        outcome: Future[bool] = Future()
        outcome.set_running_or_notify_cancel()
        kind = NotifyType.FAILURE if notification.severity == "high" else NotifyType.WARNING

        def send() -> None:
            title, body, _ = notification
            sent = False
            try:
                sent = bool(self._apprise.notify(body, title, kind, NotifyFormat.TEXT))
            finally:
                outcome.set_result(sent)

        threading.Thread(target=send, name="notify", daemon=True).start()
        try:
            sent = await asyncio.wait_for(asyncio.wrap_future(outcome), _SEND_SECONDS)
        except TimeoutError:
            sent = False
        self._counts[self._place, "sent" if sent else "failed"] += 1
        return sent


def receivers(urls: SecretStr, counts: Counter[tuple[int, str]]) -> list[Receiver]:
    for name in ("apprise", "urllib3"):  # Their warnings quote URLs.
        logging.getLogger(name).propagate = False
    unique = dict.fromkeys(urls.get_secret_value().split())
    return [Receiver(place, url, counts) for place, url in enumerate(unique, 1)]
