"""A front end's line to one owner.

The link asks for the owner's heartbeat all the time. While there is none, requests are refused at once. Those
already sent are given up once the last heartbeat is older than the deadline, and their tickets have run out by
then. So a long job on a sound owner takes as long as it needs, and nobody waits long for a lost one.
"""

import asyncio
import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from ray.exceptions import RayError, RayTaskError

from service.cluster.messages import Heartbeat, Request, Ticket, profile
from service.messages.commands import Command
from service.messages.errors import Unavailable
from service.settings import Settings
from stream_fmm.errors import InputError

_log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.5
_SEARCH_SECONDS = 0.1
_OUTCOME_UNKNOWN = (
    "the model's owner or its database was lost, and the request may have taken effect: "
    "send it again, with the same Idempotency-Key"
)


class Link:
    """`find` blocks, and returns the handle of the slot's actor, which it makes if Ray has none."""

    def __init__(self, settings: Settings, slot: int, find: Callable[[], Any]) -> None:
        self.up = asyncio.Event()
        self._slot = slot
        self._find = find
        self._profile = profile(settings)
        self._deadline = settings.deadline_seconds
        self._loop = asyncio.get_running_loop()
        self._actor: Any = None
        self._heartbeat: Heartbeat | None = None
        self._trouble: str | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._gathered: dict[str, list[tuple[Request, asyncio.Future[Any]]]] = {}
        self._waiting: set[asyncio.Future[Any]] = set()
        self._watcher = asyncio.create_task(self._watch())

    async def call(self, model: str, request: Request) -> Any:
        """A model's requests from one turn of the loop share a call, which costs more than most of them."""
        self._ticket()
        if model not in self._gathered:
            self._gathered[model] = []
            self._loop.call_soon(self._send_gathered, model)
        answer = self._loop.create_future()
        self._gathered[model].append((request, answer))
        return await self._wait(answer)

    async def survey(self, command: Command[Any]) -> Any:
        answer = self._loop.create_future()
        self._send([answer], lambda results: [results], "survey", command)
        return await self._wait(answer)

    def check(self) -> None:
        self._ticket()
        if self._heartbeat is not None and not self._heartbeat.can_write:
            raise Unavailable(f"owner {self._slot} cannot write to the database just now")

    def close(self) -> None:
        self._watcher.cancel()
        if self._timer is not None:
            self._timer.cancel()

    def _ticket(self) -> Ticket:
        if self._heartbeat is None:
            raise Unavailable(f"owner {self._slot} or its database is away: send the request again later")
        return Ticket(self._heartbeat.epoch, self._heartbeat.clock + self._deadline)

    async def _wait(self, answer: asyncio.Future[Any]) -> Any:
        self._waiting.add(answer)
        try:
            return await answer
        finally:
            self._waiting.discard(answer)

    def _send_gathered(self, model: str) -> None:
        requests, answers = zip(*self._gathered.pop(model), strict=True)
        self._send(list(answers), pickle.loads, "run", model, pickle.dumps(requests, pickle.HIGHEST_PROTOCOL))

    def _send(
        self, answers: list[asyncio.Future[Any]], split: Callable[[Any], list[Any]], method: str, *values: Any
    ) -> None:
        """Call the actor, and `split` its reply into an outcome for each of the answers."""
        try:
            ticket = self._ticket()
            reply = getattr(self._actor, method).remote(ticket, *values).future()
        except Exception as error:
            _settle(answers, [_as_refusal(error)] * len(answers))
        else:
            asyncio.wrap_future(reply).add_done_callback(partial(_deliver, answers, split))

    async def _watch(self) -> None:
        while True:
            try:
                sign = await self._ask_for_heartbeat()
            except Exception as error:
                self._actor = None
                sign = " ".join(str(error).split()) or type(error).__name__
            if isinstance(sign, Heartbeat):
                self._note_heartbeat(sign)
            else:
                self._note_trouble(sign)
            await asyncio.sleep(_HEARTBEAT_SECONDS if self._heartbeat else _SEARCH_SECONDS)

    async def _ask_for_heartbeat(self) -> Heartbeat | str:
        if self._actor is None:
            actor = await asyncio.to_thread(self._find)
            check_profile(self._profile, await actor.profile.remote())
            self._actor = actor
        sign: Heartbeat | str = await self._actor.heartbeat.remote()
        return sign

    def _note_heartbeat(self, heartbeat: Heartbeat) -> None:
        if self._heartbeat is None:
            _log.info("Owner %d is serving, in epoch %d", self._slot, heartbeat.epoch)
        self._heartbeat, self._trouble = heartbeat, None
        self.up.set()
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._loop.call_later(self._deadline, self._give_up)

    def _note_trouble(self, trouble: str) -> None:
        if trouble != self._trouble:
            _log.warning("Owner %d is not serving: %s", self._slot, trouble)
        self._heartbeat, self._trouble = None, trouble
        self.up.clear()

    def _give_up(self) -> None:
        self._note_trouble(self._trouble or f"it has been silent for {self._deadline:g} s")
        answers = list(self._waiting)
        _settle(answers, [Unavailable(_OUTCOME_UNKNOWN) for _ in answers])


def check_profile(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Owners keep the settings of the front end that made them, so another's would silently do nothing."""
    for name, value in ours.items():
        if theirs.get(name) != value:
            raise InputError(
                f"{name} is {value} here, but {theirs.get(name)} in the running owners: use the same, "
                "or stop every front end and run `stream-fmm stop-owners`"
            )


def _deliver(
    answers: list[asyncio.Future[Any]], split: Callable[[Any], list[Any]], reply: asyncio.Future[Any]
) -> None:
    try:
        outcomes = split(reply.result())
    except Exception as error:
        outcomes = [_as_refusal(error)] * len(answers)
    _settle(answers, outcomes)


def _as_refusal(error: Exception) -> Exception:
    """What the actor raised stays as it is, and any failure of Ray's means that the owner is away."""
    if isinstance(error, RayTaskError) and not isinstance(error.cause, RayError):
        return error.cause if isinstance(error.cause, Unavailable) else error
    return Unavailable(_OUTCOME_UNKNOWN) if isinstance(error, RayError) else error


def _settle(answers: list[asyncio.Future[Any]], outcomes: list[Any]) -> None:
    for answer, outcome in zip(answers, outcomes, strict=True):
        if answer.done():
            continue
        if isinstance(outcome, Exception):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)
