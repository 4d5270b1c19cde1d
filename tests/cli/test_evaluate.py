import numpy as np
import polars as pl
import pytest

from stream_fmm import Model
from stream_fmm.client import Client
from stream_fmm.files.options import FileError
from tests.cli.running import invoke
from tests.files.reading import MARCH_13, write, write_plant


def test_only_classes_taught_by_an_earlier_episode_are_scored(tmp_path):
    samples, labels = write_plant(tmp_path)
    result = invoke("evaluate", samples, "--labels", labels, "--json")
    assert {name: sensor["period"] for name, sensor in result["sensors"].items()} == {"flow": 0.1, "heat": 1}
    assert (result["window"], result["windows"], result["left_out"]) == (1, 160, [])
    assert result["learned"] == {"leak": 80, "normal": 80}
    assert [sum(row) for row in result["confusion_matrix"]["counts"]] == [60, 60]
    assert min(result["recall"].values()) > 0.9


def test_a_label_does_not_reach_the_model_before_its_episode_ends(tmp_path):
    samples, labels = write_plant(tmp_path, streams=["pump"])
    swapped = pl.read_csv(labels).with_columns(label=pl.Series(["normal", "leak", "leak", "other"]))
    swapped.with_columns(pl.col("start") + 1).write_csv(labels)
    # The third episode looks normal. A model that learned it window by window would soon call it a leak.
    assert invoke("evaluate", samples, "--labels", labels, "--json")["recall"]["leak"] < 0.1


def test_only_windows_wholly_inside_an_episode_count(tmp_path):
    samples, labels = write_plant(tmp_path)
    result = invoke("evaluate", samples, "--labels", labels, "--window", 5, "--hop", 2.5, "--json")
    assert result["learned"] == {"leak": 4 * 7, "normal": 4 * 7}


def test_an_episode_that_ends_in_a_long_pause_keeps_its_last_window(tmp_path):
    times = np.r_[0:100, 10**6 : 10**6 + 100]
    samples = write(tmp_path / "a.parquet", pl.DataFrame({"time": times, "x": np.sin(times)}))
    labels = write(tmp_path / "b.csv", "start,end,label\n0,500000,a\n600000,700000,b\n900000,2000000,a")
    result = invoke("evaluate", samples, "--labels", labels, "--window", 10, "--json")
    assert (result["learned"], result["scored"], result["episodes_without_windows"]) == ({"a": 20}, 10, 1)
    assert result["left_out"] == []


def test_a_label_column_scores_as_a_label_file_does(tmp_path):
    samples, labels = write_plant(tmp_path)
    expected = invoke("evaluate", samples, "--labels", labels, "--json")
    leaking = (pl.col("time") - MARCH_13) // 20 % 2 == 1
    rows = pl.read_csv(samples).with_columns(
        Fault=pl.when(leaking).then(pl.lit("leak")).otherwise(pl.lit("normal"))
    )
    rows.pivot("sensor", values="value").write_csv(samples, separator=";", decimal_comma=True)
    result = invoke("evaluate", samples, "--json")
    assert result | {"inferred": None} == expected | {"inferred": None}


def test_the_text_the_report_and_the_saved_model(tmp_path, url, model):
    samples, labels = write_plant(tmp_path, labels=("normal", "<script>[red]"))
    report, saved = tmp_path / "out.html", tmp_path / "model"
    text = invoke("evaluate", samples, "--labels", labels, "--report", report, "--save", saved)
    for part in ("Inferred", "0.1 s", "Precision", "alarms a day", "Confusion matrix", "Main rules"):
        assert part in text
        assert part in report.read_text("utf-8")
    assert "<script>[red]" in text
    assert "<script" not in report.read_text("utf-8")
    with Client(url) as client:
        assert client.import_model(model, saved.read_bytes())["learned"] == 160
        flow = np.random.default_rng(1).normal(30, 1, 10)
        reply = client.send(model, "new", {"flow": (0, flow), "heat": (0, [30.0])}, complete_until=1)
    assert [prediction["label"] for prediction in reply["predictions"]] == ["<script>[red]"]


def test_nothing_to_learn_is_an_error_that_names_the_fix(tmp_path):
    samples, labels = write_plant(tmp_path)
    with pytest.raises(FileError, match="shorten --window"):
        invoke("evaluate", samples, "--labels", labels, "--window", 60)


def test_without_healthy_time_there_is_no_headline_until_a_class_is_named_normal(tmp_path):
    samples, labels = write_plant(tmp_path, labels=("quiet", "leak"))
    result = invoke("evaluate", samples, "--labels", labels, "--json")
    assert (result["headline"], result["false_alarms"]) == (None, None)
    assert "--normal" in invoke("evaluate", samples, "--labels", labels)
    flags = ["--normal", "Quiet", "--false-alarms", 0.01, "--save", tmp_path / "model"]
    result = invoke("evaluate", samples, "--labels", labels, "--json", *flags)
    assert "false alarms" in result["headline"]
    assert (result["healthy_windows"], result["episodes_found"]) == (60, 4)
    assert Model.load(tmp_path / "model").false_alarms == 0.01


def test_without_labels_the_unusual_stretches_are_listed(tmp_path):
    times = np.arange(8000)
    flow, heat = np.random.default_rng(0).normal(10, 1, (2, len(times)))
    flow[6000:6500] += 10
    samples = write(tmp_path / "a.parquet", pl.DataFrame({"time": times, "flow": flow, "heat": heat}))
    result = invoke("evaluate", samples, "--json")
    [stretch] = result["unusual"]
    assert (stretch["start"], stretch["end"]) == pytest.approx((6000, 6500), abs=200)
    assert (stretch["sensors"][0], result["headline"]) == ("flow", None)
    assert "seen in flow" in invoke("evaluate", samples)
    assert "too short to learn a baseline" in invoke("evaluate", samples, "--window", 2000)
