import os
import re
import signal
import subprocess

from playwright.sync_api import expect

from tests.dashboard.rig import Rig, card, press


def names(page):
    return card(page, "Streams").get_by_role("rowheader")


def test_a_device_that_stops_is_offline_since_its_last_window(page, client, model):
    Rig(client, model, max_wait=1).teach().run(20).open(page, "fleet")
    row = page.get_by_role("row", name="rig")
    expect(row.locator(".chip")).to_have_text("offline")
    expect(row.locator('[data-name="Since"]')).to_have_text("140 s")
    expect(row).not_to_contain_text("normal")


def test_in_alarm_lists_a_fault_and_a_silent_sensor(page, client, model):
    leaking = Rig(client, model, "leaking").teach()
    for name in ("deaf", "well"):
        Rig(client, model, name).teach().run(20).run(60, temperature=50 if name == "well" else None)
    leaking.run(20, flow=6).open(page, "fleet")
    expect(names(page)).to_have_count(3)
    press(page, "In alarm")
    expect(names(page)).to_have_text(["leaking", "deaf"])
    expect(page.get_by_role("row", name="deaf")).to_contain_text("temperature is silent")
    page.get_by_label("Class").select_option("leak")
    expect(names(page)).to_have_text(["leaking"])
    expect(page.get_by_role("row", name="leaking")).to_contain_text("fault: leak120 s")


def test_a_thousand_streams_are_counted_sorted_paged_and_searched(page, rig, http):
    rig.teach().run(20, flow=6)
    lines = "\n".join(f"m,stream=pump-{number} flow=9,temperature=50 1" for number in range(1, 1000))
    http.post(
        "/api/v2/write", params={"bucket": rig.model, "precision": "s"}, content=lines
    ).raise_for_status()
    rig.open(page, "fleet")
    expect(page.locator(".counts strong")).to_have_text(["1,000", "1", "1", "0", "0", "999", "0"])
    expect(names(page).first).to_have_text("rig")
    press(page, "learning")
    press(page, "Next")
    expect(card(page, "Streams")).to_contain_text("51 to 100 of 999")
    expect(names(page).first).to_have_text("pump-51")
    press(page, "Stream")
    press(page, "Stream")
    expect(names(page).first).to_have_text("pump-999")

    page.get_by_label("Find a stream").fill("Pump-77 ")
    expect(names(page)).to_have_count(11)
    page.reload()
    expect(names(page)).to_have_count(11)
    expect(page.get_by_label("Find a stream")).to_have_value("Pump-77")


def test_the_empty_pages_commands_give_a_prediction_and_a_stale_page_says_so(page, start_server):
    server = start_server()
    page.goto(server.url)
    expect(page.get_by_role("link", name="Read the API")).to_have_attribute("href", "docs")
    script = 'curl() { command curl --fail --noproxy "*" "$@"; echo; }\n' + page.locator("pre").inner_text()
    output = subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True).stdout
    assert re.search(r'"predictions":\[\{"start"', output.splitlines()[-1]), output
    page.get_by_role("link", name="Fleet").click()
    expect(names(page)).to_have_text(["pump-1"])

    os.kill(server.pid, signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("not answering. This page is stale")
    finally:
        os.kill(server.pid, signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0)
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached. This page is stale")


def test_a_model_with_no_streams_gives_a_command_that_closes_a_window(page, client, model):
    client.create_model(model, {"speed": 0.5, "load": 1}, window=6, hop=2)
    page.goto(f"{client.url}/#/stream?model={model}&stream=gone")
    page.get_by_role("link", name="Back to the fleet").click()
    command = page.locator("pre").inner_text()
    subprocess.run(["sh", "-c", f"{command} --fail --noproxy '*'"], check=True, capture_output=True)
    expect(names(page)).to_have_text(["example"])
    assert client.stream(model, "example")["prediction"]
