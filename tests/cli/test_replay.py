from types import SimpleNamespace

import httpx
import pytest

from stream_fmm.client import Client
from stream_fmm.files import replay
from stream_fmm.files.options import FileError
from tests.cli.running import invoke
from tests.files.reading import MARCH_13, write, write_plant


@pytest.fixture
def client(url):
    with Client(url) as client:
        yield client


@pytest.fixture
def send(tmp_path, url, model):
    samples, labels = write_plant(tmp_path)
    return lambda *flags, name=model: invoke(
        "replay", samples, "--labels", labels, "--model", name, "--json", *flags, STREAM_FMM_URL=url
    )


def state(client, model):
    streams = [stream["name"] for stream in client.streams(model)]
    labels = [(one["start"], one["end"], one["label"]) for s in streams for one in client.labels(model, s)]
    answers = [(one["end"], one["label"]) for s in streams for one in client.predictions(model, s)]
    return client.model(model)["learned"], client.metrics(model), labels, answers


def test_the_server_ends_up_as_the_evaluation_did(send, client, model, tmp_path):
    result = send()
    assert (result["accepted"], result["predictions"], result["windows_learned"]) == (1760, 160, 160)
    assert client.model(model)["sensors"]["flow"]["period"] == 0.1
    evaluated = invoke("evaluate", tmp_path / "plant.csv", "--labels", tmp_path / "log.csv", "--json")
    assert client.metrics(model).items() <= evaluated.items()


@pytest.mark.parametrize(("method", "calls"), [("send", 3), ("label", 2), ("label", 8)])
def test_a_rerun_after_an_interruption_ends_as_one_run_does(send, client, model, monkeypatch, method, calls):
    send(name=f"{model} whole")
    real, made = getattr(Client, method), []

    def interrupted(*arguments):
        made.append(real(*arguments))
        if len(made) == calls:
            raise InterruptedError
        return made[-1]

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Client, method, interrupted)
        send()
    send()
    again = send()
    assert (again["accepted"], again["duplicates"], again["labels_sent"], again["labels_present"]) == (
        0,
        1760,
        0,
        8,
    )
    assert state(client, model) == state(client, f"{model} whole")


def test_speed_plays_the_streams_together_at_the_recordings_pace(send, monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(replay, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    assert send("--speed", 20)["windows_learned"] == 160
    assert clock.now == pytest.approx(80 / 20, abs=0.3)
    clock.now = 0.0
    send("--speed", 20)
    assert clock.now == 0


def test_kinds_and_states_reach_the_server(client, model, tmp_path, url):
    rows = [f"{n},{100 + n * n},{'RUN' if n % 20 else 'STOP'}" for n in range(60)]
    path = write(tmp_path / "a.csv", "\n".join(["time,energy (kWh),mode", *rows]))
    assert invoke("replay", path, "--model", model, "--url", url, "--json")["accepted"] == 120
    assert [own["kind"] for own in client.model(model)["sensors"].values()] == ["counter", "state"]
    assert client.stream(model, "a")["sensors"]["mode"]["last_value"] == "RUN"


@pytest.mark.parametrize("sensors", ["auto", {"flow": 1, "inlet": 1}])
def test_line_protocol_is_named_as_when_it_is_written_live(client, model, tmp_path, url, sensors):
    lines = ["pump,id=7,site=n flow={} {}", "inlet,id=7,site=n value={} {}"]
    body = "".join(line.format(n % 3, MARCH_13 + n) + "\n" for n in range(30) for line in lines)
    client.create_model(model, sensors)
    httpx.post(f"{url}/api/v2/write", params={"bucket": model}, content=body).raise_for_status()
    result = invoke("replay", write(tmp_path / "a.line", body), "--model", model, "--url", url, "--json")
    assert (result["accepted"], result["duplicates"]) == (0, 60)
    assert len(client.model(model)["sensors"]) == 2


def test_an_existing_model_keeps_its_settings_and_spelling(send, client, model):
    client.create_model(model, {"FLOW": 0.1}, window=4)
    assert send()["accepted"] == 1760
    assert (list(client.model(model)["sensors"]), client.model(model)["window"]) == (["FLOW", "heat"], 4)
    with pytest.raises(FileError, match="has a window of 4 s"):
        send("--window", 2)
    client.create_model(f"{model} other", {"speed": 1})
    with pytest.raises(FileError, match="other sensors"):
        send(name=f"{model} other")


def test_the_file_names_the_model_and_the_stream_and_a_token_is_sent(start_server, tmp_path):
    server = start_server(token="a-long-enough-test-token")
    path = write(tmp_path / "pump 7.csv", "time,x\n0,1\n1,2\n")
    invoke("replay", path, "--url", server.url, STREAM_FMM_TOKEN="a-long-enough-test-token")
    with Client(server.url, "a-long-enough-test-token") as client:
        assert [stream["name"] for stream in client.streams("pump 7")] == ["pump 7"]
