"""What holds on every page."""

import re

from playwright.sync_api import expect

from stream_fmm.client import Client
from tests.dashboard.rig import Rig, card, drag, expect_toast, export, point_at, press, save_label

TOKEN = "correct-horse-battery-staple"
LAST_PARTS = {"work": "li.work", "fleet": ".fleet", "stream": ".ranges", "model": ".history .js-line"}


def test_names_that_look_like_markup_stay_text(page, client, model):
    def markup(kind):
        return f'<img src=x onerror="alert(1)"><a href="/x">{kind}</a> &amp; 50% #?/'

    def expect_as_text(*kinds):
        for kind in kinds:
            expect(page.locator("main")).to_contain_text(markup(kind))
        expect(page.locator('img[src="x"], a[href="/x"], main svg a')).to_have_count(0)

    rig = Rig(client, markup(model), markup("stream"), markup("sensor"), unit="<b>u</b>")
    rig.teach(leak=markup("leak")).run(20, flow=6).open(page, "work")
    expect_as_text("stream", "sensor", "leak")
    rig.open(page, "fleet")
    expect_as_text("stream", "leak")
    page.get_by_role("link", name=markup("stream")).click()
    expect(page.locator(".bands .js-fill")).to_have_count(2)
    page.mouse.move(*point_at(page, 118))
    expect(page.locator(".readout")).to_contain_text(markup("leak"))
    expect(page.locator(".timeline .overlay")).to_contain_text("<b>u</b>")
    drag(page, 10, 20)
    page.get_by_label("Note").fill(markup("note"))
    save_label(page, markup("typed"))
    expect_toast(page, markup("typed"))
    expect_as_text("stream", "sensor", "leak", "typed", "note")
    page.get_by_role("link", name="Model").click()
    expect(page.locator(".history .js-line")).to_have_count(2)
    expect_as_text(model, "sensor", "leak", "note")


def test_pages_fit_a_phone_and_every_control_has_a_name_and_takes_the_focus(page, client, model):
    rig = Rig(client, model, stream="a-stream-with-a-very-long-name-" * 3).teach().run(20, flow=6)
    page.set_viewport_size({"width": 375, "height": 700})
    for name, last_part in LAST_PARTS.items():
        rig.open(page, name)
        expect(page.locator(last_part).first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        for role in ("button", "link", "combobox", "checkbox", "searchbox"):
            expect(page.get_by_role(role, name=re.compile("^$"))).to_have_count(0)
        ours = "[...document.querySelectorAll(':not(.js-plotly-plot *)')]"
        clickable = f"{ours}.filter((element) => element.onclick || element.onpointerdown)"
        assert page.evaluate(f"{clickable}.every((element) => element.tabIndex >= 0)")


def test_the_token_is_asked_for_once_and_travels_only_in_headers(page, start_server):
    server = start_server(token=TOKEN)
    requests = []
    page.on("request", lambda request: requests.append(request))

    def sign_in(token):
        page.get_by_label("Token", exact=True).fill(token)
        press(page, "Sign in")

    with Client(server.url, TOKEN) as client:
        Rig(client, "pumps")
    page.goto(server.url)
    sign_in("a-wrong-token")
    expect(page.get_by_text("The server refused that token.")).to_be_visible()
    with page.expect_response(lambda response: "/events" in response.url) as events:
        sign_in(TOKEN)
    assert events.value.status == 200
    page.reload()
    page.get_by_role("link", name="Upload").click()
    page.get_by_label("Drop an export").set_input_files(
        {"name": "a.csv", "mimeType": "", "buffer": export(60)}
    )
    press(page, "Load it")
    expect(card(page, "Load it into a model")).to_contain_text("120 accepted")

    assert all(request.url.startswith(server.url) and TOKEN not in request.url for request in requests)
    press(page, "Sign out")
    expect(page.get_by_role("dialog")).to_be_visible()
