import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.rig import (
    LEAK,
    NOON_IN_BERLIN,
    RIPPLE_HERTZ,
    Rig,
    card,
    drag,
    expect_toast,
    point_at,
    press,
    save_label,
    undo,
)


@pytest.mark.parametrize("origin", [0, NOON_IN_BERLIN])
def test_dragging_labels_a_range_and_undo_unlearns_it(page, client, model, origin):
    rig = Rig(client, model, origin=origin)
    rig.open(page)
    drag(page, 100.4, 79.7)
    save_label(page, "leak")
    expect_toast(page, "10 windows learned")
    expect(page.locator(".strip.labels")).to_have_text("leak")
    assert (rig.labels(), rig.summary()["learned"]) == ([(80, 100, "leak")], 10)
    undo(page)
    expect(page.locator(".strip.labels")).to_be_empty()
    assert (rig.labels(), rig.summary()["learned"]) == ([], 0)


def test_undoing_a_deletion_leaves_all_as_before(page, rig):
    rig.label(0, None, "normal")
    rig.label(60, 110, "wear")
    rig.label(*LEAK, "leak")
    rig.label(110, None, "idle")
    before = list(rig.client.labels(rig.model, rig.stream)), rig.summary()["learned"]
    rig.open(page)
    for label in ("wear", "normal"):
        press(page, f"Delete {label}")
        expect(page.get_by_role("button", name=f"Restore {label}")).to_be_visible()
    for label in ("normal", "wear"):
        page.keyboard.press("u")
        expect(page.get_by_role("button", name=f"Delete {label}")).to_be_visible()
    after = list(rig.client.labels(rig.model, rig.stream))
    fields = ("id", "start", "end", "until", "open", "label")
    assert [[own[f] for f in fields] for own in after] == [[own[f] for f in fields] for own in before[0]]
    assert rig.summary()["learned"] == before[1]
    expect(card(page, "Labels").get_by_role("button", name="Undo")).to_be_disabled()


def test_a_double_click_deletes_one_label(page, rig):
    rig.teach().open(page)
    page.get_by_role("button", name="Delete leak").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.get_by_role("button", name="Restore leak")).to_be_visible()
    expect_toast(page, "Deleted “leak”")
    assert rig.labels() == [(0, 80, "normal")]


def test_a_label_whose_reply_was_lost_is_saved_once(page, rig):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    rig.open(page)
    drag(page, *LEAK)
    page.route(re.compile("/labels$"), lose_the_reply, times=1)
    save_label(page, "leak")
    expect_toast(page, "cannot be reached")
    press(page, "Save label")
    expect_toast(page, "10 windows learned")
    assert rig.labels() == [(*LEAK, "leak")]


def test_an_open_label_goes_on_under_another_and_can_be_ended(page, rig):
    rig.open(page)
    drag(page, 96, 110)
    page.get_by_label("Still going on").check()
    save_label(page, "normal")
    expect(page.locator(".open-label")).to_contain_text("“normal” is open")
    drag(page, *LEAK)
    save_label(page, "leak")
    expect(page.locator(".strip.labels .span")).to_have_text(["normal (open)", "leak"])
    assert rig.summary()["learned"] == 20

    press(page, "End it now")
    expect(page.locator(".open-label")).to_have_count(0)
    assert rig.labels() == [(96, 120, "normal"), (*LEAK, "leak")]
    undo(page)
    page.get_by_role("link", name="Fleet").click()
    expect(card(page, "Streams")).to_contain_text("open label: normal")


def test_typed_times_have_seconds_a_zone_and_a_warning_outside_the_data(page, client, model):
    rig = Rig(client, model, origin=NOON_IN_BERLIN)
    rig.open(page)
    page.keyboard.press("l")
    start, end = (page.get_by_label(f"{name} (Europe/Berlin, GMT+2)") for name in ("From", "To"))
    expect(end).to_have_value("2024-07-03T12:02")
    start.fill("2024-07-03T12:01:10")
    save_label(page, "normal")
    expect(card(page, "Labels")).to_contain_text("12:01:10 to 12:02:00")
    assert rig.labels() == [(70, 120, "normal")]

    page.keyboard.press("l")
    start.fill("2024-07-03T10:00:05")
    end.fill("2024-07-03T10:01:05")
    expect(card(page, "Label this range")).to_contain_text("This range lies outside the data")
    save_label(page, "leak")
    expect(card(page, "Labels").get_by_role("listitem").first).to_contain_text("outside the data")


def test_a_view_can_be_typed_and_shared(page, client, model):
    Rig(client, model, origin=NOON_IN_BERLIN).open(page)
    page.keyboard.press("g")
    page.get_by_label("From").fill("2024-07-03T12:00:10")
    page.get_by_label(re.compile(r"^To \(")).fill("2024-07-03T12:00:50")
    press(page, "Show")
    expect(page).to_have_url(re.compile(f"start={NOON_IN_BERLIN + 10}&end={NOON_IN_BERLIN + 50}"))
    page.reload()
    expect(page.get_by_text("12:00:10 to 12:00:50 · Europe/Berlin")).to_be_visible()


def test_zooming_in_shows_raw_samples_and_a_spectrum(page, rig):
    rig.open(page)
    expect(card(page, "Spectrum")).to_be_hidden()
    for control, shown in [
        ("Zoom in", "80 s to 120 s"),
        ("Earlier", "60 s to 100 s"),
        ("Earlier", "40 s to 80 s"),
    ]:
        press(page, control)
        expect(page.get_by_text(shown).first).to_be_visible()
    expect(page.locator(".timeline .sensor", has_text="flow")).to_contain_text("raw samples")
    expect(card(page, "Spectrum")).to_contain_text(re.compile(rf"40 s to 80 s.* at {RIPPLE_HERTZ} Hz"))
    press(page, "Live")
    expect(page.get_by_text("80 s to 120 s").first).to_be_visible()
    card(page, "Sensors").get_by_label("flow").uncheck()
    expect(page.locator(".timeline .sensor strong")).to_have_text(["Anomaly", "temperature"])


def test_the_anomaly_score_is_shown_against_its_limit_with_the_baseline(page, rig):
    rig.open(page)
    expect(page.locator(".baseline")).to_contain_text("none yet")
    rig.teach(leak=None).run(20).run(20, temperature=70)
    expect(page.locator(".baseline")).to_contain_text("its own")
    expect(page.locator(".timeline .sensor", has_text="flow")).to_contain_text(re.compile(r"usual mean [89]"))
    why = card(page, "Why the newest answer")
    expect(why).to_contain_text("over the limit of 1")
    expect(why.locator(".answer .chip")).to_have_text("unknown")
    expect(why.locator(".blamed")).to_contain_text("Seen in temperature")
    expect(why).not_to_contain_text("100%")


def test_a_windows_reasons_stand_under_the_answer_that_they_fit(page, rig):
    rig.teach().open(page)
    page.mouse.click(*point_at(page, 91))
    why = card(page, "Why this answer")
    expect(why).to_contain_text("90 s to 92 s")
    expect(why).to_contain_text("At the time it saidlearning")
    expect(why.locator(".answer .chip")).to_have_text("fault: leak")
    expect(why.get_by_role("listitem").first).to_contain_text("flow")
    page.keyboard.press("ArrowLeft")
    expect(why).to_contain_text("88 s to 90 s")


def test_typing_a_numeric_class_does_not_start_a_class_of_text(page, rig):
    rig.label(0, 20, 7)
    rig.open(page)
    drag(page, 40, 60)
    save_label(page, "7")
    expect_toast(page, "10 windows learned")
    assert rig.summary()["classes"] == [7]


def test_new_samples_spoil_no_label_being_typed_and_escape_abandons_it(page, rig):
    rig.open(page)
    drag(page, 60, 80)
    page.keyboard.type("oops")
    page.keyboard.press("Escape")
    expect(card(page, "Why the newest answer")).to_be_visible()
    expect(page.locator(".timeline .selection")).to_have_count(0)
    drag(page, 20, 40)
    page.keyboard.type("nor")
    rig.run(20)
    expect(page.get_by_text("0 s to 140 s")).to_be_visible()
    page.keyboard.type("mal\n")
    expect(page.locator(".strip.labels")).to_have_text("normal")
    assert rig.labels() == [(20, 40, "normal")]
