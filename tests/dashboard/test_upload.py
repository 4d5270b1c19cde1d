import re

from playwright.sync_api import expect

from tests.dashboard.rig import card, expect_toast, export, press, undo


def choose(page, client, name, content):
    page.goto(f"{client.url}/#/upload")
    page.get_by_label("Drop an export").set_input_files({"name": name, "mimeType": "", "buffer": content})


def test_a_new_user_gets_from_an_export_to_a_labelled_fault(page, client, model):
    choose(page, client, "pump 7.csv", export())
    expect(page.get_by_text(re.compile(r"of up to \d+ MiB"))).to_be_visible()
    reading = card(page, "How it was read")
    expect(reading).to_contain_text("8,000 samples")
    expect(reading.get_by_role("row", name="Flow")).to_contain_text(re.compile(r"1 Hz5\.\d+ to 9\.\d+ l/min"))
    page.get_by_label("Model name").fill(model)
    press(page, "Load it")
    page.get_by_role("link", name="See what is unusual").click()
    press(card(page, "Alarms").get_by_role("listitem").first, "Name it")
    page.keyboard.type("leak\n")
    expect_toast(page, "Labelled pump 7 “leak”")
    quiet, leak = client.labels(model, "pump 7")
    assert (quiet["label"], leak["label"]) == ("normal", "leak")
    assert quiet["end"] <= leak["start"] and 150 <= leak["end"] - leak["start"] <= 260
    undo(page)
    assert list(client.labels(model, "pump 7")) == []


def test_an_ambiguous_file_is_settled_on_the_page(page, client):
    choose(page, client, "rig.csv", export(60, date="03/04/2025"))
    reading = card(page, "How it was read")
    reading.get_by_role("button", name="Day before month").first.click()
    page.keyboard.type("y")
    expect(reading).to_contain_text("3 Apr 2025")


def test_a_file_past_the_limit_is_refused_before_it_is_sent(page, client, http, tmp_path):
    with open(tmp_path / "big.csv", "wb") as file:
        file.truncate(http.get("/v1/uploads").json()["max_bytes"] + 2**20)
    page.goto(f"{client.url}/#/upload")
    page.get_by_label("Drop an export").set_input_files(tmp_path / "big.csv")
    expect(card(page, "How it was read")).to_contain_text("past the limit")
    expect(card(page, "Load it into a model")).to_be_hidden()


def test_uploading_twice_changes_nothing(http, client, model):
    for _ in range(2):
        reply = http.post(f"/v1/models/{model}/upload", params={"name": "a.csv"}, content=export(300))
        assert reply.json()["streams"] == ["a"]
    assert any("0 accepted" in line for line in reply.json()["lines"])


def test_a_file_that_cannot_be_read_makes_no_model_and_names_no_path(http, model):
    reply = http.post(f"/v1/models/{model}/upload", params={"name": "../notes.csv"}, content=b"\x00\x01 no")
    assert reply.status_code == 422
    assert "stream-fmm-upload" not in reply.text
    assert http.get(f"/v1/models/{model}").status_code == 404
