from tests.service.rig import Rig, readings, refused


def write(rig, lines, **query):
    query = {"bucket": rig.name, "org": "any", "precision": "ms"} | query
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
    assert "precision" in refused(write(rig, ["rig flow=1 0"], precision="h"), 422)


def test_a_stream_past_a_limit_costs_the_others_nothing(http, model):
    rig = Rig(http, model).create({"sensors": {"flow": {"period": 1}}})
    lines = [f"rig,stream=big flow=1 {second}" for second in range(30_000)] + ["rig,stream=small flow=1 0"]
    assert "'big'" in refused(write(rig, lines, precision="s"), 413)
    assert [stream["name"] for stream in rig.get("/streams")["streams"]] == ["small"]
