import pytest
from playwright.sync_api import expect

from tests.dashboard.rig import LEAK, Rig, card, drag, point_at, save_label

NOON_IN_BERLIN = 1_720_000_800


@pytest.fixture
def rig(client, model):
    return Rig(client, model)


def undo(page):
    card(page, "Labels in view").get_by_role("button", name="Undo").click()


@pytest.mark.parametrize("origin", [0, NOON_IN_BERLIN])
def test_dragging_labels_a_range_and_undo_unlearns_it(page, client, model, origin):
    rig = Rig(client, model, origin=origin)
    rig.open(page)
    drag(page, 100.4, 79.7)
    save_label(page, "leak")
    expect(page.locator("#toast")).to_contain_text("10 windows learned")
    expect(page.locator(".strip.labels")).to_have_text("leak")
    assert (rig.labels(), rig.learned()) == ([(80, 100, "leak")], 10)

    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".strip.labels")).to_be_empty()
    assert (rig.labels(), rig.learned()) == ([], 0)


def test_typed_times_are_in_the_browsers_zone(page, client, model):
    rig = Rig(client, model, origin=NOON_IN_BERLIN)
    rig.open(page)
    page.get_by_role("button", name="Label…").click()
    expect(page.get_by_label("To", exact=True)).to_have_value("2024-07-03T12:02")
    page.get_by_label("From").fill("2024-07-03T12:01:10")
    save_label(page, "normal")
    expect(card(page, "Labels in view")).to_contain_text("12:01:10 to 12:02:00")
    assert rig.labels() == [(70, 120, "normal")]


def test_undo_walks_back_through_a_deletion(page, rig):
    rig.open(page)
    drag(page, *LEAK)
    save_label(page, "leak")
    page.get_by_role("button", name="Delete leak").click()
    expect(page.locator(".strip.labels")).to_be_empty()
    undo(page)
    expect(page.locator(".strip.labels")).to_have_text("leak")
    assert (rig.labels(), rig.learned()) == ([(*LEAK, "leak")], 10)
    undo(page)
    expect(page.locator(".strip.labels")).to_be_empty()
    expect(card(page, "Labels in view").get_by_role("button", name="Undo")).to_be_disabled()
    assert rig.learned() == 0


def test_an_open_label_is_plain_to_see_and_can_be_ended(page, rig):
    rig.open(page)
    drag(page, 100, 110)
    page.get_by_label("Still going on").check()
    save_label(page, "normal")
    expect(page.locator(".open-label")).to_contain_text("“normal” is open")
    assert rig.labels() == [(100, None, "normal")]

    page.get_by_role("button", name="End it now").click()
    expect(page.locator(".open-label")).to_have_count(0)
    assert rig.labels() == [(100, 120, "normal")]
    undo(page)
    expect(page.locator(".strip.labels")).to_have_text("normal (open)")
    page.get_by_role("link", name="Fleet").click()
    expect(card(page, "Streams")).to_contain_text("open label: normal")


def test_typing_a_numeric_class_does_not_start_a_class_of_text(page, rig):
    rig.label(0, 20, 7)
    rig.open(page)
    drag(page, 40, 60)
    save_label(page, "7")
    expect(page.locator("#toast")).to_contain_text("10 windows learned")
    assert rig.client.model(rig.model)["classes"] == [7]


def test_new_samples_appear_without_spoiling_a_label_being_typed(page, rig):
    rig.open(page)
    drag(page, 20, 40)
    page.keyboard.type("nor")
    rig.send(120, 140)
    expect(page.get_by_text("0 s to 140 s")).to_be_visible()
    page.keyboard.type("mal\n")
    expect(page.locator(".strip.labels")).to_have_text("normal")
    assert rig.labels() == [(20, 40, "normal")]


def test_escape_abandons_a_label(page, rig):
    rig.open(page)
    drag(page, 20, 40)
    page.keyboard.type("oops")
    page.keyboard.press("Escape")
    expect(card(page, "Why the newest answer")).to_be_visible()
    expect(page.locator(".timeline .selection")).to_have_count(0)
    assert rig.labels() == []


def test_clicking_a_window_explains_it_and_arrow_keys_step(page, rig):
    rig.label(0, LEAK[0], "normal")
    rig.label(*LEAK, "leak")
    rig.open(page)
    page.mouse.click(*point_at(page, 91))
    why = card(page, "Why this answer")
    expect(why).to_contain_text("90 s to 92 s")
    expect(why).to_contain_text("Today's rules sayleak")
    expect(why).to_contain_text("l/min")
    page.keyboard.press("ArrowLeft")
    expect(why).to_contain_text("88 s to 90 s")
