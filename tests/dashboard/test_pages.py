import subprocess

from playwright.sync_api import expect

from stream_fmm.client import Client
from tests.dashboard.rig import LEAK, Rig, card, drag, point_at, save_label

TOKEN = "correct-horse-battery-staple"


def taught_rig(client, model, normal="normal", leak="leak", **names):
    """Answers the last 40 windows before their labels arrive."""
    rig = Rig(client, model, **names)
    rig.label(0, LEAK[0], normal)
    rig.label(*LEAK, leak)
    rig.send(120, 200)
    rig.label(120, 200, normal)
    return rig


def test_the_fleet_follows_its_streams(page, client, model):
    rig = taught_rig(client, model)
    Rig(client, model, stream="spare")
    rig.open(page, "fleet")
    row = page.get_by_role("row", name="rig")
    expect(row).to_contain_text("normal")
    expect(row).to_contain_text("all ok")
    rig.send(200, 260, with_temperature=False)
    expect(row).to_contain_text("temperature silent")
    page.get_by_role("button", name="Needs attention").click()
    expect(page.get_by_role("link", name="spare", exact=True)).to_have_count(0)
    page.get_by_role("link", name="rig", exact=True).click()
    expect(card(page, "Sensors").get_by_role("row", name="temperature")).to_contain_text("silent")


def test_the_model_page_shows_the_servers_figures(page, client, model):
    taught_rig(client, model).open(page, "model")
    expect(card(page, "Class balance").get_by_role("row", name="normal")).to_contain_text("8089%")
    correct = max(map(max, client.metrics(model)["confusion_matrix"]["counts"]))
    expect(page.locator(".matrix td.good")).to_have_text(str(correct))
    expect(page.locator(".history .js-line")).to_have_count(2)
    page.get_by_role("combobox", name="Class").select_option(label="leak")
    leak_rules = [rule for rule in client.rules(model) if rule["label"] == "leak"]
    expect(page.locator(".rules .chip")).to_have_text(["leak"] * min(len(leak_rules), 9))
    expect(page.locator(".rules")).to_contain_text(leak_rules[0]["conditions"][0]["feature"])


def test_zooming_and_panning_leave_the_live_edge_and_return(page, client, model):
    Rig(client, model).open(page)
    for control, shown in [
        ("Zoom in", "80 s to 120 s"),
        ("Earlier", "60 s to 100 s"),
        ("Live", "80 s to 120 s"),
    ]:
        page.get_by_role("button", name=control).click()
        expect(page.get_by_text(shown)).to_be_visible()
    card(page, "Sensors").get_by_label("flow").uncheck()
    expect(page.locator(".bands .js-fill")).to_have_count(1)


def test_names_that_look_like_markup_stay_text(page, client, model):
    def markup(kind):
        return f'<img src=x onerror="alert(1)"><a href="/x">{kind}</a> &amp; 50% #?/'

    names = {kind: markup(kind) for kind in ("stream", "sensor", "normal", "leak")}
    rig = taught_rig(client, markup(model), unit="<b>u</b>", **names)

    def expect_as_text(*kinds):
        for kind in kinds:
            expect(page.locator("main")).to_contain_text(markup(kind))
        expect(page.locator('img[src="x"], a[href="/x"], main svg a')).to_have_count(0)

    rig.open(page, "fleet")
    expect_as_text("stream", "normal")
    page.get_by_role("link", name=markup("stream")).click()
    expect(page.locator(".bands .js-fill")).to_have_count(2)
    page.mouse.move(*point_at(page, 100))
    expect(page.locator(".readout")).to_contain_text(markup("normal"))
    expect(page.locator(".timeline .sensor").first).to_contain_text("<b>u</b>")
    drag(page, 10, 20)
    save_label(page, markup("typed"))
    expect(page.locator("#toast")).to_contain_text(markup("typed"))
    expect_as_text("stream", "sensor", "leak", "typed")
    page.get_by_role("link", name="Model").click()
    expect(page.locator(".history .js-line")).to_have_count(2)
    expect_as_text(model, "sensor", "normal", "leak")


def test_pages_fit_a_phone(page, client, model):
    rig = taught_rig(client, model, stream="a-stream-with-a-very-long-name-" * 3)
    page.set_viewport_size({"width": 375, "height": 700})
    for name, last_part in [("fleet", ".fleet"), ("stream", ".ranges"), ("model", ".history .js-line")]:
        rig.open(page, name)
        expect(page.locator(last_part).first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_empty_pages_give_commands_that_work_and_a_lost_server_is_reported(page, start_server):
    server = start_server()
    page.goto(server.url)
    for heading in ("No models yet", "No streams yet"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        command = page.locator("pre").inner_text()
        subprocess.run(["sh", "-c", f"{command} --fail --noproxy '*'"], check=True, capture_output=True)
    page.get_by_role("link", name="device-1").click()
    expect(page.get_by_role("heading", name="No window has closed yet")).to_be_visible()
    page.get_by_role("link", name="Model").click()
    expect(page.get_by_role("heading", name="Nothing learned yet")).to_be_visible()
    page.goto(f"{server.url}/#/stream?model=pumps&stream=gone")
    expect(page.get_by_role("heading", name="There is no stream named “gone”")).to_be_visible()

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    server.start()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_token_is_asked_for_once_and_travels_only_in_headers(page, start_server):
    server = start_server(token=TOKEN)
    requests = []
    page.on("request", lambda request: requests.append(request))

    def sign_in(token):
        page.get_by_label("Token", exact=True).fill(token)
        page.get_by_role("button", name="Sign in").click()

    with Client(server.url, TOKEN) as client:
        rig = Rig(client, "pumps")
        page.goto(server.url)
        sign_in("a-wrong-token")
        expect(page.get_by_text("The server refused that token.")).to_be_visible()
        with page.expect_response(lambda response: "/events" in response.url) as events:
            sign_in(TOKEN)
        assert events.value.status == 200
        page.reload()
        rig.open(page)
        drag(page, *LEAK)
        save_label(page, "leak")
        expect(page.locator("#toast")).to_contain_text("10 windows learned")

    assert all(request.url.startswith(server.url) and TOKEN not in request.url for request in requests)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("dialog")).to_be_visible()
