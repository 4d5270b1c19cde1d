import pytest

from tests.servers import connect
from tests.service.rig import Rig, ok, readings, refused

NOW = 1_700_000_000


def write(rig, lines, **query):
    query = {"bucket": rig.name, "org": "any", "precision": "ms"} | query
    query = {name: value for name, value in query.items() if value is not None}
    return rig.http.post("/api/v2/write", params=query, content="\n".join(lines))


def test_lines_give_the_same_predictions_as_columns_despite_bad_ones(rig):
    columns = readings(0, 11, "leak")
    lines = [
        f"rig,stream=pump\\ 7 {name}={v} {round(t * 1000)}"
        for name, column in columns.items()
        for t, v in zip(column["t"], column["v"], strict=True)
    ]
    response = write(rig.teach(), ["not a line", *lines, "rig,stream=pump\\ 7 flwo=1 5"])
    assert response.status_code == 204
    assert (response.headers["X-Samples-Accepted"], response.headers["X-Samples-Rejected"]) == ("121", "2")
    assert "line 1" in response.headers["X-Samples-Message"]
    assert rig.get_stream("/predictions", "pump 7")["predictions"] == rig.post(columns)["predictions"]


def test_the_query_can_set_both_mappings(rig):
    assert write(
        rig, ["flow,device=a,site=b value=1 0"], stream_tag="device", sensor="{measurement}"
    ).is_success
    assert rig.get_stream("", "a")["sensors"]["flow"]["accepted"] == 1


def test_an_unknown_bucket_or_precision_is_refused(rig):
    assert "no model" in refused(write(rig, ["rig flow=1 0"], bucket="no such model"), 404)
    assert "precision" in refused(write(rig, ["rig flow=1 0"], precision="days"), 422)


def test_a_stream_past_a_limit_costs_the_others_nothing(http, model):
    rig = Rig(http, model).create({"sensors": {"flow": {"period": 1}}})
    lines = [f"rig,stream=big flow=1 {second}" for second in range(30_000)] + ["rig,stream=small flow=1 0"]
    assert "'big'" in refused(write(rig, lines, precision="s"), 413)
    assert [stream["name"] for stream in rig.get("/streams")["streams"]] == ["small"]


def test_a_limit_that_no_smaller_batch_would_clear_is_no_413(start_server):
    with connect(start_server(max_streams=1, max_samples=3).url) as http:
        rig = Rig(http).create()
        mixed = write(rig, ["rig,stream=a flow=1 0", "rig,stream=b flow=1 0"])
        assert (mixed.status_code, mixed.headers["X-Samples-Rejected"]) == (204, "1")
        assert "streams" in refused(write(rig, ["rig,stream=b flow=1 0"]), 422)
        refused(write(rig, ["rig,stream=a a=1,b=2,c=3,d=4 0"]), 422)
        refused(write(rig, ["rig,stream=a a=1,b=2 0", "rig,stream=a c=3,d=4 0"]), 413)


def test_measurements_and_text_become_sensors_of_an_auto_model(http, model):
    rig = Rig(http, model).create({"sensors": "auto"})
    for second in range(NOW, NOW + 40):
        mode = "RUN" if second % 10 < 5 else "STOP"
        lines = [
            f"inlet value=1.{second % 7} {second}",
            f'outlet value=2.{second % 3},mode="{mode}" {second}',
        ]
        assert write(rig, lines, precision=None).status_code == 204
    kinds = {name: sensor["kind"] for name, sensor in rig.get()["sensors"].items()}
    assert kinds == {"inlet": "level", "outlet": "level", "outlet.mode": "state"}
    kept = rig.get_stream("/samples", "default")["sensors"]
    assert kept["inlet"]["t"] == kept["outlet"]["t"] == list(range(NOW, NOW + 40))
    assert kept["outlet.mode"]["v"][4:6] == ["RUN", "STOP"]


def test_a_conflicting_value_is_never_a_silent_duplicate(rig):
    both = write(rig, ["rig flow=1 100", "rig flow=2 100"])
    assert (both.headers["X-Samples-Duplicates"], both.headers["X-Samples-Rejected"]) == ("0", "1")
    assert "flow" in refused(write(rig, ["other flow=3 100"]), 422)
    assert write(rig, ["rig flow=1 100"]).headers["X-Samples-Duplicates"] == "1"


def test_a_write_of_which_nothing_was_taken_fails(rig):
    assert "line 1" in refused(write(rig, ["not a line"]), 400)
    assert "precision" in refused(write(rig, ["rig flow=1 5"], precision=None), 400)
    assert "flwo" in refused(write(rig, ["rig flwo=1 5"]), 422)
    assert write(rig, ["# nothing to write"]).status_code == 204


@pytest.mark.parametrize(("path", "precision"), [("/write", "u"), ("/api/v3/write_lp", "microsecond")])
def test_versions_1_and_3(rig, path, precision):
    def post(text, **query):
        return rig.http.post(path, params={"db": rig.name, "precision": precision} | query, content=text)

    assert "line 2" in post("rig flow=1 1000000\nbad", accept_partial="false").json()["error"]
    assert post("rig flow=2 2000000\nbad").status_code == 204
    assert rig.get_stream("/samples", "default")["sensors"] == {"flow": {"t": [2], "v": [2]}}
    assert "db" in rig.http.post(path, content="rig flow=1").json()["error"]
    assert ok(rig.http.get("/health"))["status"] == "pass"
