"""The order of commits and replies, with a real store whose writes the test can hold back or fail."""

import asyncio
import json
import pickle
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from service.messages import commands
from service.messages.errors import NotFound, StoreError, Unavailable
from service.messages.plant import ListAlarms
from service.messages.samples import Samples
from service.runtime import housekeeping, timers
from service.runtime.hub import Hub
from service.settings import Settings
from service.store.sqlite import SQLiteDatabase
from stream_fmm import Model
from stream_fmm.errors import LimitError
from stream_fmm.fit import Fit
from stream_fmm.inputs import MAX_CLASSES
from stream_fmm.rows import RowLearner

LEARN = commands.Learn([{"a": 1.0}], ["ok"])


class Gated(SQLiteDatabase):
    def __init__(self, folder):
        self.failing_reads = 0
        super().__init__(folder)
        self.open, self.entered = threading.Event(), threading.Event()
        self.open.set()
        self.fail_once = None
        self.writes = 0

    def read(self, sql, parameters=()):
        if self.failing_reads and threading.current_thread().name.startswith("fit"):
            self.failing_reads -= 1
            raise StoreError("the connection was lost")
        return super().read(sql, parameters)

    def write(self, statements):
        self.entered.set()
        self.open.wait()
        self.writes += 1
        failure, self.fail_once = self.fail_once, None
        if failure != "before":
            super().write(statements)
        if failure:
            raise StoreError("the disk is on fire")

    async def hold(self, call):
        """Start a call, and return once its commit is being held back."""
        self.open.clear()
        self.entered.clear()
        task = asyncio.ensure_future(call)
        await asyncio.to_thread(self.entered.wait)
        return task


@pytest.fixture
def with_hub(tmp_path):
    async def run(scenario, **settings):
        database = Gated(tmp_path)
        hub = await Hub.open(Settings(**settings), database)
        try:
            for model in ("m", "other"):
                await hub.call(model, commands.Configure({"sensors": {"flow": {"period": 1.0}}}))
            await scenario(hub, database)
        finally:
            database.open.set()
            await hub.close()

    return lambda scenario, **settings: asyncio.run(run(scenario, **settings))


async def learned(hub):
    return json.loads(await hub.call("m", commands.GetModel()))["learned"]


async def started(*calls):
    tasks = [asyncio.ensure_future(call) for call in calls]
    await asyncio.sleep(0.05)
    return tasks


async def when_available(call):
    while True:
        try:
            return await call()
        except Unavailable:
            await asyncio.sleep(0.05)


def test_nothing_is_shown_before_it_is_synced_and_waiting_changes_share_a_commit(with_hub, monkeypatch):
    monkeypatch.setattr(RowLearner, "refit_due", lambda *arguments: False)

    async def scenario(hub, database):
        first, before = await database.hold(hub.call("m", LEARN)), database.writes
        waiting = await started(*(hub.call("m", LEARN) for _ in range(20)), learned(hub))
        await hub.call("other", commands.GetModel())
        assert not any(task.done() for task in (first, *waiting))
        database.open.set()
        assert (await asyncio.gather(first, *waiting))[-1] == 21
        assert database.writes == before + 2

    with_hub(scenario, journal_seconds=1e9)


def test_rows_that_arrive_together_each_get_their_own_reply(with_hub):
    async def scenario(hub, database):
        rows = [{"a": float(n)} for n in range(300)]
        lessons = (hub.call("m", commands.Learn([row], [n])) for n, row in enumerate(rows))
        replies = await asyncio.gather(*lessons, return_exceptions=True)
        assert Counter(reply if isinstance(reply, bytes) else type(reply) for reply in replies) == {
            b'{"learned":1}': MAX_CLASSES,
            LimitError: 300 - MAX_CLASSES,
        }
        assert await learned(hub) == MAX_CLASSES
        questions = [commands.Predict([row], single=True, explain=False) for row in rows[::3]]
        together = await asyncio.gather(*(hub.call("m", question) for question in questions))
        assert together == [await hub.call("m", question) for question in questions]
        assert len(set(together)) > 50

    with_hub(scenario)


def test_a_good_row_is_learned_though_one_beside_it_is_refused(with_hub):
    async def scenario(hub, database):
        await hub.call("m", commands.Learn([{"a": 1.0}] * MAX_CLASSES, list(range(MAX_CLASSES))))
        lessons = (hub.call("m", commands.Learn([{"a": 2.0}], [label])) for label in (0, "one too many", 1))
        replies = await asyncio.gather(*lessons, return_exceptions=True)
        assert list(map(type, replies)) == [bytes, LimitError, bytes]
        assert await learned(hub) == MAX_CLASSES + 2

    with_hub(scenario)


@pytest.mark.parametrize(("failure", "kept"), [("before", 0), ("after", 1)])
def test_a_failed_commit_fails_what_built_on_it_and_memory_follows_the_disk(with_hub, failure, kept):
    async def scenario(hub, database):
        retry = commands.Retry(b"key", b"request")
        first = await database.hold(hub.call("m", LEARN, retry))
        later = await started(hub.call("m", LEARN), learned(hub))
        database.fail_once = failure
        database.open.set()
        outcomes = await asyncio.gather(first, *later, return_exceptions=True)
        assert [type(outcome) for outcome in outcomes] == [StoreError] * 3
        assert await learned(hub) == kept
        await when_available(lambda: hub.call("m", LEARN, retry))
        assert await learned(hub) == 1

    with_hub(scenario)


def test_a_first_healthy_row_does_not_change_how_recovery_watches_earlier_windows(with_hub):
    async def scenario(hub, database):
        async def send(model, start):
            samples = Samples.pack({"flow": (start, [5 + n % 3 / 10 for n in range(20)])})
            await hub.call(model, commands.Ingest("pump", samples, start + 20))

        async def alarms(model, reloaded):
            await hub.call(
                model, commands.Learn([{"flow mean": 5 + n / 50} for n in range(10)], ["leak"] * 10)
            )
            await send(model, 0.0)
            await send(model, 20.0)  # Unlike a stream's first samples, these go in the journal.
            await hub.call(
                model, commands.Learn([{"flow mean": 9 + n / 50} for n in range(10)], ["normal"] * 10)
            )
            if reloaded:
                database.fail_once = "before"
                with pytest.raises(StoreError):
                    await hub.call(model, LEARN)
            await when_available(lambda: send(model, 40.0))
            everything = ListAlarms(*[None] * 7, order="newest", offset=0, limit=100, format="json")
            page = json.loads((await hub.call(model, everything)).body)
            return [(alarm["severity"], alarm["label"], alarm["active"]) for alarm in page["alarms"]]

        undisturbed = await alarms("other", reloaded=False)
        assert ("high", "leak", True) in undisturbed
        assert await alarms("m", reloaded=True) == undisturbed

    with_hub(scenario, journal_seconds=1e9, fit_wait_seconds=1e4)


def test_sensors_do_not_time_out_while_their_samples_are_refused(with_hub, monkeypatch):
    async def scenario(hub, database):
        await hub.call("m", commands.Ingest("pump", Samples.pack({"flow": (0.0, [1.0])}), None))
        database.fail_once = "before"
        with pytest.raises(StoreError):
            await hub.call("other", LEARN)
        monkeypatch.setattr(timers, "time", later)
        monkeypatch.setattr(housekeeping, "time", later)
        database.open.clear()
        await asyncio.sleep(0.3)
        database.open.set()
        await when_available(lambda: hub.call("other", LEARN))
        await asyncio.sleep(0.6)
        assert json.loads(await hub.call("m", commands.GetStream("pump")))["silent"] == []

    later = SimpleNamespace(monotonic=lambda: time.monotonic() + 3_600, time=time.time)
    with_hub(scenario)


def test_a_command_that_fails_halfway_leaves_no_trace(with_hub, monkeypatch):
    real = RowLearner.learn

    def fail_on_bad(model, rows, labels, *more):
        learned = real(model, rows, labels, *more)
        if "bad" in labels:
            raise MemoryError
        return learned

    async def scenario(hub, database):
        await hub.call("m", LEARN)
        with pytest.raises(MemoryError):
            await hub.call("m", commands.Learn([{"a": 1.0}, {"a": 2.0}], ["ok", "bad"]))
        assert await learned(hub) == 1

    monkeypatch.setattr(RowLearner, "learn", fail_on_bad)
    with_hub(scenario)


def test_a_models_queue_is_bounded(with_hub):
    async def scenario(hub, database):
        tasks = [await database.hold(hub.call("m", LEARN)), *await started(hub.call("m", LEARN))]
        with pytest.raises(Unavailable, match="overloaded"):
            await hub.call("m", LEARN)
        await hub.call("other", commands.GetModel())
        database.open.set()
        await asyncio.gather(*tasks)
        assert await learned(hub) == 2

    with_hub(scenario, max_model_requests=2)


def test_a_big_command_holds_up_only_its_own_model(with_hub, monkeypatch):
    release, real = threading.Event(), Model.predict
    monkeypatch.setattr(Model, "predict", lambda *arguments: release.wait(60) and real(*arguments))

    async def scenario(hub, database):
        [big] = await started(hub.call("m", commands.Predict([{"a": 1.0}] * 1_000, False, False)))
        await hub.call("other", commands.AddLabel("pump", 0.0, None, "ok"))
        assert len(await hub.models()) == 2
        assert not big.done()
        release.set()
        assert len(json.loads(await big)) == 1_000

    with_hub(scenario)


def test_the_old_fit_answers_while_a_label_and_its_retry_wait_for_the_new(with_hub, monkeypatch):
    release, real = threading.Event(), Fit.derive

    async def answer(hub, start):
        ingest = commands.Ingest("pump", Samples.pack({"flow": (start, [1.0])}), start + 1)
        return json.loads(await hub.call("m", ingest))["predictions"][0]["label"]

    async def scenario(hub, database):
        await answer(hub, 0.0)
        monkeypatch.setattr(Fit, "derive", lambda *arguments: release.wait(60) and real(*arguments))
        label, retry = commands.AddLabel("pump", 0.0, 1.0, "ok"), commands.Retry(b"key", b"request")
        labels = await started(hub.call("m", label, retry), hub.call("m", label, retry))
        assert await answer(hub, 1.0) is None
        assert json.loads(await hub.call("m", commands.GetModel()))["rebuilding"] > 0
        assert not any(task.done() for task in labels)
        release.set()
        assert [json.loads(reply)["id"] for reply in await asyncio.gather(*labels)] == [1, 1]
        assert await answer(hub, 2.0) == "ok"

    with_hub(scenario)


def test_a_label_goes_on_waiting_for_its_fit_while_the_store_cannot_be_read(with_hub):
    async def scenario(hub, database):
        await hub.call("m", commands.Ingest("pump", Samples.pack({"flow": (0.0, [1.0])}), 1.0))
        database.failing_reads = 2
        await hub.call("m", commands.AddLabel("pump", 0.0, 1.0, "ok"))
        assert database.failing_reads == 0
        assert json.loads(await hub.call("m", commands.Predict([{"flow mean": 1.0}], True, False)))["label"]

    with_hub(scenario, fit_wait_seconds=1e3)


def test_a_label_that_waits_behind_a_fit_whose_commit_fails_is_answered(with_hub, monkeypatch):
    release, real = threading.Event(), Fit.derive

    async def scenario(hub, database):
        await hub.call("m", commands.Ingest("pump", Samples.pack({"flow": (0.0, [1.0, 5.0])}), 2.0))
        monkeypatch.setattr(Fit, "derive", lambda *arguments: release.wait(60) and real(*arguments))
        labels = await started(hub.call("m", commands.AddLabel("pump", 0.0, 1.0, "ok")))
        labels += await started(hub.call("m", commands.AddLabel("pump", 1.0, 2.0, "leak")))
        while await learned(hub) < 2:
            await asyncio.sleep(0.01)
        database.fail_once = "before"
        release.set()
        assert [json.loads(reply)["id"] for reply in await asyncio.gather(*labels)] == [1, 2]
        assert json.loads(await hub.call("m", commands.GetModel()))["classes"] == ["ok", "leak"]

    with_hub(scenario, fit_wait_seconds=1e3)


def test_a_run_of_labels_shares_fits_and_the_next_command_waits_for_them(with_hub, monkeypatch):
    release, real = threading.Event(), Fit.derive

    async def scenario(hub, database):
        await hub.call("m", commands.Ingest("pump", Samples.pack({"flow": (0.0, list(range(20)))}), 20.0))
        for start in range(20):
            if start == 3:
                monkeypatch.setattr(Fit, "derive", lambda *arguments: release.wait(60) and real(*arguments))
            await hub.call("m", commands.AddLabel("pump", start, start + 1, "ab"[start // 10]))
        [predict] = await started(hub.call("m", commands.Predict([{"flow mean": 18.0}], True, False)))
        assert not predict.done()
        release.set()
        assert json.loads(await predict)["label"] == "b"

    with_hub(scenario, fit_wait_seconds=1e3)


def test_commands_results_and_errors_can_cross_between_processes(with_hub):
    async def scenario(hub, database):
        async def call(model, command):
            return pickle.loads(pickle.dumps(await hub.call(model, pickle.loads(pickle.dumps(command)))))

        await call("m", commands.Ingest("pump", Samples.pack({"flow": (0.0, [1.0, None, 3.0])}), 3.0))
        page = await call("m", commands.ListPredictions("pump", 0.0, 9.0, 0.0, 1, "csv"))
        assert (page.body.count(b"\n"), page.next) == (2, 1.0)
        assert (
            pickle.loads(pickle.dumps(await hub.survey(commands.GetStatus())))["m"].activity["rejected"] == 1
        )
        with pytest.raises(NotFound) as caught:
            await call("none", commands.GetModel())
        assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)

    with_hub(scenario)
